package servo_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"gobot.io/x/gobot/v2/drivers/i2c"

	"s1edge/boards"
	"s1edge/boards/boardsim"
	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/internal/testkit"
	"s1edge/drivers/servo"
	"s1edge/drivers/servo/servosim"
)

// onChip is an arm on a PCA9685. Its gripper is reversed.
const onChip = `device:
  speed: 90
  joints:
    base: {channel: 0, pulse_us: [500, 2500], degrees: [-90, 90], limits: [-50, 80]}
    gripper: {channel: 15, pulse_us: [1000, 2000], degrees: [100, 0], open: 60, closed: 20}
  poses: {home: {base: -45}, pad: {base: 0}, far: {base: 72}}
  retreat_to: [home, far]
sim: {start: home, objects: {block: pad}}
`

var (
	mixed    = strings.Replace(onChip, "channel: 15", "pin: GPIO19", 1)
	onPins   = strings.Replace(mixed, "channel: 0", "pin: 12", 1)
	backEnds = map[string]string{"chip": onChip, "pins": onPins, "mixed": mixed}
)

var must, wantError = testkit.Must, testkit.WantError

func configure(text string) (driver.Spec, *conf.Document) {
	doc := testkit.Parse(text)
	return servo.Driver().Configure(doc.Root().Get("device")), doc
}

// A rig is an emulated arm, on the clock of a synctest bubble.
type rig struct {
	*testing.T
	spec     driver.Spec
	board    *boardsim.Board
	arm      *servosim.Arm
	readings sync.Map
	asked    int // for a starting pose
}

func withRig(t *testing.T, text string, test func(*rig)) { withRigOn(t, "pi4", text, test) }

func withRigOn(t *testing.T, boardName, text string, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		spec, doc := configure(text)
		r := &rig{T: t, spec: spec, board: testkit.Board(boardName)}
		r.arm = spec.Attach(doc.Root().Get("sim"), r.board, "arm").(*servosim.Arm)
		must(t, doc.Err())
		test(r)
	})
}

func withEachBackEnd(t *testing.T, test func(*rig)) {
	for name, text := range backEnds {
		t.Run(name, func(t *testing.T) { withRig(t, text, test) })
	}
}

// open is a new process, which has been told a starting pose.
func (r *rig) open(pose string) (driver.Device, *boardsim.Process) {
	process := r.board.NewProcess()
	return r.spec.New(driver.Host{
		Header:    boards.NewHeader(r.board.Board, process),
		StartPose: func() (string, error) { r.asked++; return pose, nil },
		Report: func(samples ...driver.Sample) {
			for _, sample := range samples {
				if r.readings.Store(sample.Name, sample.Value.String()); sample.Unknown != "" {
					r.readings.Store(sample.Name, "unknown")
				}
			}
		},
	}), process
}

func (r *rig) start(pose string) driver.Device {
	r.Helper()
	device, _ := r.open(pose)
	must(r.T, device.Connect(r.Context()))
	must(r.T, device.Enable(r.Context()))
	return device
}

func move(ctx context.Context, device driver.Device, pose string) error {
	return device.Do(ctx, "move", driver.Args{"pose": driver.Text(pose)})
}

// writeChip is another program's word to the PCA9685.
func (r *rig) writeChip(writes ...[]byte) {
	r.Helper()
	for _, data := range writes {
		must(r.T, r.bus().WriteBytes(data))
	}
}

func (r *rig) bus() i2c.Connection {
	bus, _ := r.board.NewProcess().I2C(boards.I2CAddress{Bus: 1, Address: 0x40})
	return bus
}

func (r *rig) wantReading(name, want string) {
	r.Helper()
	if got, _ := r.readings.Load(name); got != want {
		r.Errorf("%s is %v, not %s", name, got, want)
	}
}

func (r *rig) wantWorld(want string) {
	r.Helper()
	if got := r.arm.World(); got != want {
		r.Errorf("the world is %q, not %q", got, want)
	}
}

// wantSmooth allows a setpoint at 90 degrees a second, and the chip's rounding.
func (r *rig) wantSmooth() {
	r.Helper()
	if record := r.arm.Record(); record.LargestJump > 2.3 || record.Drops > 0 {
		r.Errorf("the servos have been through %+v", record)
	}
}

// silence returns a check that nothing has been written since.
func (r *rig) silence() (check func()) {
	before := len(r.board.Events())
	return func() {
		r.Helper()
		if written := r.board.Events()[before:]; len(written) > 0 {
			r.Errorf("%d writes, the first of them %+v", len(written), written[0])
		}
	}
}
