package sensorsim

import (
	"encoding/binary"
	"math"
	"time"

	"s1edge/boards/boardsim"
)

// MPU6050 returns an MPU-6050 at rest, turned by pitch and roll. A tilt adds to
// its pitch. It starts asleep, and reads zero until it has woken.
func MPU6050(world World) boardsim.Chip { return &mpu6050{world: world, registers: mpuAtReset} }

type mpu6050 struct {
	world     World
	pointer   byte
	registers [256]byte
	awake     time.Time
}

const (
	mpuRange, mpuAcceleration, mpuPower, mpuIdentity = 0x1C, 0x3B, 0x6B, 0x75
	mpuReset, mpuAsleep                              = 0x80, 0x40
)

var mpuAtReset = [256]byte{mpuPower: mpuAsleep, mpuIdentity: 0x68}

func (m *mpu6050) Write(data []byte) error {
	wasAsleep := m.registers[mpuPower]&mpuAsleep != 0
	m.pointer = data[0]
	if copy(m.registers[m.pointer:], data[1:]); m.registers[mpuPower]&mpuReset != 0 {
		m.registers = mpuAtReset
	}
	if wasAsleep {
		m.awake = time.Now().Add(30 * time.Millisecond)
	}
	return nil
}

func (m *mpu6050) Read(into []byte) error {
	if m.registers[mpuPower]&mpuAsleep == 0 && !time.Now().Before(m.awake) {
		const radians = math.Pi / 180
		pitch, roll := (m.world("pitch")+m.world("tilt"))*radians, m.world("roll")*radians
		perG := float64(int(16384) >> (m.registers[mpuRange] >> 3 & 3))
		for axis, g := range []float64{math.Sin(pitch), math.Cos(pitch) * math.Sin(roll), math.Cos(pitch) * math.Cos(roll)} {
			binary.BigEndian.PutUint16(m.registers[mpuAcceleration+2*axis:], counts(g*perG))
		}
	}
	m.pointer += byte(copy(into, m.registers[m.pointer:]))
	return nil
}
