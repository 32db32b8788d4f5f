package sts

import "s1edge/drivers/internal/motion"

// A Register is one field of the control table. Words are little-endian, and
// signed ones are sign and magnitude, not two's complement.
type Register struct {
	Span
	sign int // the sign bit's mask; 0 if unsigned
}

// The registers. Those below Torque are in EEPROM.
var (
	Model             = Register{Span{3, 2}, 0}
	ServoID           = Register{Span{5, 1}, 0}
	MinPosition       = Register{Span{9, 2}, 0}
	MaxPosition       = Register{Span{11, 2}, 0}
	MaxTemperature    = Register{Span{13, 1}, 0} // °C
	MaxVoltage        = Register{Span{14, 1}, 0} // 0.1 V
	MinVoltage        = Register{Span{15, 1}, 0} // 0.1 V
	MaxTorque         = Register{Span{16, 2}, 0} // 0.1 %; becomes TorqueLimit at power-up
	Phase             = Register{Span{18, 1}, 0}
	HomingOffset      = Register{Span{31, 2}, 1 << 11} // the servo applies it to every position
	Mode              = Register{Span{33, 1}, 0}
	OverloadTorque    = Register{Span{34, 1}, 0} // %, left once the protection has tripped
	OverloadTime      = Register{Span{35, 1}, 0} // 10 ms
	OverloadThreshold = Register{Span{36, 1}, 0} // %

	Torque       = Register{Span{40, 1}, 0}
	Acceleration = Register{Span{41, 1}, 0}       // see AccelerationUnit; 0 is no limit
	Goal         = Register{Span{42, 2}, 1 << 15} // writing it turns torque on
	GoalSpeed    = Register{Span{46, 2}, 1 << 15} // see Table.SpeedUnit; 0 is no limit
	TorqueLimit  = Register{Span{48, 2}, 0}       // 0.1 %
	Position     = Register{Span{56, 2}, 1 << 15}
	Speed        = Register{Span{58, 2}, 1 << 15} // see Table.SpeedUnit
	Load         = Register{Span{60, 2}, 1 << 10} // 0.1 % of full drive
	Voltage      = Register{Span{62, 1}, 0}       // 0.1 V
	Temperature  = Register{Span{63, 1}, 0}       // °C
	Status       = Register{Span{65, 1}, 0}       // the alarm bits
	Moving       = Register{Span{66, 1}, 0}

	// AccelerationCap is a factory setting, to which the firmware lowers Acceleration. 0 is no cap.
	AccelerationCap = Register{Span{85, 1}, 0}
)

// The spans that a driver reads.
var (
	// Everything is a servo's set-up and its state.
	Everything = Span{0, 67}
	// State is what changes as a servo runs, from Torque to Moving.
	State = Span{40, 27}
)

// Values of registers.
const (
	STS3215      = 777  // Model
	STS3250      = 2825 // Model
	PositionMode = 0    // Mode
	WheelMode    = 1    // Mode
	TorqueOff    = 0    // Torque
	TorqueOn     = 1    // Torque

	PhaseFineSpeed  = 1 << 2 // speeds are in ticks/s, not in 50 ticks/s
	PhaseZeroIsFast = 1 << 3 // a GoalSpeed of 0 is full speed, not rest
	PhaseMultiTurn  = 1 << 4
)

// The alarms: bits of Status, and of every reply's Code.
const (
	AlarmVoltage     = 0x01
	AlarmEncoder     = 0x02
	AlarmTemperature = 0x04
	AlarmCurrent     = 0x08
	AlarmOverload    = 0x20
)

const (
	// LastTick is the highest position within a turn.
	LastTick = 4095
	// Tick is one step of position. A turn has 4096; LeRobot divides by 4095,
	// and following it lets angles carry over exactly.
	Tick motion.Degrees = 360.0 / LastTick
	// AccelerationUnit is what a 1 in Acceleration stands for, in degrees/s².
	AccelerationUnit = 100 * float64(Tick)
)

// Range is the travel between two position limits.
func Range(low, high int) motion.Range {
	return motion.Range{Min: motion.Ticks(low), Max: motion.Ticks(high), Tick: Tick}
}

func (r Register) encode(value int) []byte {
	if value < 0 {
		value = -value | r.sign
	}
	return []byte{byte(value), byte(value >> 8)}[:r.Count]
}

// A Table is a servo's control table, or a copy of it.
type Table [90]byte

// Get decodes a register.
func (t *Table) Get(r Register) int {
	value := int(t[r.Start])
	if r.Count == 2 {
		value |= int(t[r.Start+1]) << 8
	}
	if value&r.sign != 0 {
		return -(value &^ r.sign)
	}
	return value
}

// Set encodes a register.
func (t *Table) Set(r Register, value int) { copy(t[r.Start:], r.encode(value)) }

// Range is the travel that the servo's own limits allow.
func (t *Table) Range() motion.Range { return Range(t.Get(MinPosition), t.Get(MaxPosition)) }

// SpeedUnit is what a 1 in Speed or GoalSpeed stands for.
func (t *Table) SpeedUnit() motion.Speed {
	if t.Get(Phase)&PhaseFineSpeed != 0 {
		return motion.Speed(Tick)
	}
	return motion.Speed(50 * Tick)
}
