package feetech_test

import (
	"context"
	"io/fs"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/feetech"
	"s1edge/drivers/feetech/feetechsim"
	"s1edge/drivers/internal/testkit"
	"s1edge/drivers/policy"
	"s1edge/drivers/port"
	"s1edge/drivers/port/porttest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// The fixtures are synthetic: a four-servo arm, of which lift and elbow sag.
const (
	calibration = `{
"pan":     {"id": 1, "drive_mode": 0, "homing_offset": -300, "range_min": 800, "range_max": 3300},
"lift":    {"id": 2, "drive_mode": 0, "homing_offset": 400, "range_min": 900, "range_max": 3200},
"elbow":   {"id": 3, "drive_mode": 0, "homing_offset": 500, "range_min": 900, "range_max": 3100},
"gripper": {"id": 4, "drive_mode": 0, "homing_offset": 0, "range_min": 2000, "range_max": 3400}
}`
	robot = `arm:
  driver: feetech
  port: /dev/arm
  calibration: arm.json
  speed: 90
  poses:
    home: {pan: 0, lift: -45, elbow: 20}
    above_left: {pan: -35, lift: -2, elbow: -2}
    left: {pan: -35, lift: 13, elbow: 9}
    right: {pan: 35, lift: 13, elbow: 9}
    far: {pan: 100, lift: 50, elbow: -60}
  retreat_to: [home, above_left]
sim:
  start: home
  objects: {block: left}
`
	plainJoints = "joints: {pan: 1, lift: 2, elbow: 3, gripper: 4}"
)

// Addresses in the control table, from the data sheet.
const (
	addressModel           = 3
	addressPhase           = 18
	addressOffset          = 31
	addressMode            = 33
	addressAcceleration    = 41
	addressTorqueLimit     = 48
	addressAccelerationCap = 85
)

// load reads the fixtures, with pairs of old and new text replaced in them.
func load(edits ...string) (driver.Spec, *feetechsim.Arm, error) {
	edit := strings.NewReplacer(edits...)
	files := map[string]string{"robot.yaml": edit.Replace(robot), "arm.json": edit.Replace(calibration)}
	doc := conf.Load("robot.yaml", func(path string) ([]byte, error) {
		if text, found := files[path]; found {
			return []byte(text), nil
		}
		return nil, fs.ErrNotExist
	})
	spec := feetech.Driver().Configure(doc.Root().Get("arm"))
	return spec, spec.Emulate(doc.Root().Get("sim")).(*feetechsim.Arm), doc.Err()
}

// A rig is the driver and the emulator joined by a wire, with the host's part
// played by the test.
type rig struct {
	driver.Device
	t      *testing.T
	spec   driver.Spec
	sim    *feetechsim.Arm
	wire   *porttest.Wire
	faults chan error
	pace   driver.Pace
	socket *policy.Socket
	remark string

	mu       sync.Mutex
	readings map[string]driver.Value
	reports  []time.Time
}

// withRig runs a test in virtual time, on an arm that is not yet connected.
func withRig(t *testing.T, test func(*testing.T, *rig), edits ...string) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, edits...)
		r.wire = testkit.Plug(t, r.sim.Serve)
		r.restart()
		test(t, r)
	})
}

// withLiveRig is withRig with the arm connected, watched and enabled.
func withLiveRig(t *testing.T, test func(*testing.T, *rig), edits ...string) {
	t.Helper()
	withRig(t, func(t *testing.T, r *rig) {
		r.start()
		r.pass(200 * time.Millisecond) // the loaded joints take up their sag
		test(t, r)
	}, edits...)
}

func newRig(t *testing.T, edits ...string) *rig {
	t.Helper()
	spec, sim, err := load(edits...)
	testkit.Must(t, err)
	return &rig{t: t, spec: spec, sim: sim, faults: make(chan error, 100), readings: map[string]driver.Value{}}
}

// restart replaces the device with one that knows nothing, as in a new process.
func (r *rig) restart() { r.open(r.wire.Port("/dev/arm")) }

func (r *rig) open(line *port.Port) {
	r.socket = policy.NewSocket("unused")
	r.t.Cleanup(r.socket.Close)
	r.Device = r.spec.New(driver.Host{
		Pace: r.pace, Policy: r.socket, Remark: func(text string) { r.remark = text },
		Port:  line,
		Fault: func(err error) { r.faults <- err },
		Report: func(samples ...driver.Sample) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.reports = append(r.reports, time.Now())
			for _, sample := range samples {
				r.readings[sample.Name] = sample.Value
			}
		},
	})
}

func (r *rig) start() {
	r.t.Helper()
	r.must(r.Connect(r.t.Context()))
	r.watch()
	r.must(r.Enable(r.t.Context()))
}

// watch runs Watch until the test ends. Its result comes on the channel.
func (r *rig) watch() <-chan error {
	result, device := make(chan error, 1), r.Device
	var running sync.WaitGroup
	running.Go(func() { result <- device.Watch(r.t.Context()) })
	r.t.Cleanup(running.Wait)
	return result
}

func (r *rig) must(err error) { r.t.Helper(); testkit.Must(r.t, err) }

// try runs a step, written as "grip" or "move left".
func (r *rig) try(ctx context.Context, step string) error {
	operation, pose, _ := strings.Cut(step, " ")
	return r.Do(ctx, operation, driver.Args{"pose": driver.Text(pose)})
}

func (r *rig) do(steps ...string) {
	r.t.Helper()
	for _, step := range steps {
		r.must(r.try(r.t.Context(), step))
	}
}

// begin starts a step. Its result comes on the channel.
func (r *rig) begin(step string) (context.CancelFunc, <-chan error) {
	ctx, cancel := context.WithCancel(r.t.Context())
	result := make(chan error, 1)
	go func() { result <- r.try(ctx, step) }()
	return cancel, result
}

// atFullSpeed starts a long move, and returns in the middle of it.
func (r *rig) atFullSpeed() (context.CancelFunc, <-chan error) {
	r.t.Helper()
	cancel, result := r.begin("move far")
	_, err := r.sim.Await(r.t.Context(), func(p feetechsim.Packet) bool { return p.Goals["pan"] > 40 })
	r.must(err)
	return cancel, result
}

func (r *rig) stop() error {
	ctx, cancel := context.WithTimeout(r.t.Context(), 500*time.Millisecond)
	defer cancel()
	return r.Stop(ctx)
}

// pass lets virtual time go by.
func (r *rig) pass(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
}

func (r *rig) reading(name string) driver.Value {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.readings[name]
}

// record returns a function that lists the writes received from now on.
func (r *rig) record() func() []feetechsim.Packet {
	synctest.Wait()
	skip := len(r.sim.Packets())
	return func() (writes []feetechsim.Packet) {
		synctest.Wait()
		for _, packet := range r.sim.Packets()[skip:] {
			if packet.Writes {
				writes = append(writes, packet)
			}
		}
		return writes
	}
}

func (r *rig) wantNoFault() {
	r.t.Helper()
	select {
	case err := <-r.faults:
		r.t.Errorf("unexpected fault: %v", err)
	default:
	}
}

func (r *rig) wantFault(within time.Duration, words ...string) {
	r.t.Helper()
	select {
	case err := <-r.faults:
		wantError(r.t, err, words...)
	case <-time.After(within):
		r.t.Errorf("no fault within %v", within)
	}
}

func (r *rig) wantBlock(place string) {
	r.t.Helper()
	if got := r.sim.Where("block"); got != place {
		r.t.Errorf("the block is %q, want %q", got, place)
	}
}

// wantWithin checks that no joint is further than limit from where it was.
func (r *rig) wantWithin(limit feetechsim.Degrees, before map[string]feetechsim.JointState) {
	r.t.Helper()
	for name, now := range r.sim.Joints() {
		if moved := (now.Position - before[name].Position).Abs(); moved > limit {
			r.t.Errorf("%s moved %.2f degrees, want at most %g", name, moved, limit)
		}
	}
}

var wantError = testkit.WantError

func wantNoWrites(t *testing.T, writes []feetechsim.Packet) {
	t.Helper()
	if len(writes) > 0 {
		t.Errorf("%d writes, want none; the first is % X with goals %v", len(writes), writes[0].Bytes, writes[0].Goals)
	}
}
