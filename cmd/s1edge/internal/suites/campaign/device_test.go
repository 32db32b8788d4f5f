package campaign

import (
	"time"

	"s1edge/boards/boardsim"
	"s1edge/drivers/driver"
)

// A family is a kind of device that robots are drawn from.
type family struct {
	name   string          // of its actuator in the robot file
	driver driver.Driver   // of one on a cable
	wired  []driver.Driver // of one on the board: its actuator's and its sensors', each used once at most
	draw   func(d random, realTime bool) device
	faults []fault // those that only it can have
}

// The two kinds of family.
const onCable, onBoard = "any on a cable", "any on the board"

// is takes a family's name, a kind of family, or "" for any.
func (f family) is(what string) bool {
	return what == "" || what == f.name || what == onCable && f.wired == nil || what == onBoard && f.wired != nil
}

// families is in the order of a robot's jobs in real time, where a drive never ends.
var families = []family{armFamily, gantryFamily, cartFamily, roverFamily, pumpFamily, hobbyFamily}

// A device is one drawn device, and the oracle's eyes on its emulator. All but
// parts, watch and attach are called with the episode locked.
type device interface {
	common() *deviceState
	// parts returns its share of the robot file. On the board, driverName is what goes before each driver's name.
	parts(driverName string) parts

	// job returns what its share of the task needs next, going by the emulated world.
	job() (next pick, left bool)
	// tier is "" for an action that is not its own.
	tier(action string) string
	// permits reports whether a pick's conditions hold in the emulated world.
	permits(pick) bool
	// breakCondition makes the condition of its motions false, for good, and trips no interlock.
	breakCondition()

	moving() bool
	// inspect checks what no packet announces. It is called as the stop begins, and at every tick of virtual time.
	inspect()
	// conclude checks how it was left.
	conclude()
}

// A cabledDevice has a serial port.
type cabledDevice interface {
	// watch has each packet that the emulator gets judged, and then passed to episode.received.
	watch(*episode, driver.Emulator)
	silence(silent bool)
}

// A wiredDevice is on the board's pins and buses.
type wiredDevice interface {
	// attach gives it the board, and the emulators by their devices' names.
	attach(*episode, *boardsim.Board, map[string]driver.Attachment)
	// judge sees each event on the board, perhaps before its emulator does. It reports whether the event was its own.
	judge(boardsim.Event) bool
}

// A deviceState is what the oracle knows of any device.
type deviceState struct {
	name         string
	senseDelay   time.Duration // the longest from a change in the device to its next reading
	faultTimeout time.Duration // the longest from a dead line to a fault
	restWithin   time.Duration // from the stop to rest
	coasts       time.Duration // how long it may move under a confirmed stop, since it gives no feedback
	minActions   int           // how many actions its job is sure to take

	live            bool      // it has been actuated or enabled
	unpowered       bool      // it has lost power at some time, which no software can make up for
	replugged       bool      // it is on a new cable
	lineFaultCount  int       // how many faults have garbled or held up its line
	unreadableUntil time.Time // till then its readings may not get through
	reachableAt     time.Time // till then a stop may not get through
}

func (u *deviceState) common() *deviceState { return u }

// noteLineFault notes a fault of the line. The driver gets over it, or gives up, within faultTimeout.
func (u *deviceState) noteLineFault() {
	u.lineFaultCount++
	u.unreadableUntil = later(u.unreadableUntil, time.Now().Add(u.faultTimeout))
}

// cutOff notes that no stop can reach the device for a while.
func (u *deviceState) cutOff(outage time.Duration) {
	const retry = 25 * time.Millisecond // the pause between two attempts at a stop
	u.reachableAt = later(u.reachableAt, time.Now().Add(outage+retry))
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
