package robot

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"strings"
	"sync/atomic"
	"testing"

	"s1edge/drivers/driver"
	"s1edge/drivers/feetech/feetechsim"
	"s1edge/envs/robot/internal/robotfile"
	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/ending"
)

const padsTopic = "sensors/camera/pads"

// A cameraRig is the camera example with an emulated arm and a real broker.
type cameraRig struct {
	rig
	simulation *Simulation
	arm        *feetechsim.Arm
}

// newCameraRig sets the supervisors' broker after the load, as --broker does.
func newCameraRig(t *testing.T, url string, edits ...string) cameraRig {
	t.Helper()
	file, err := loadCamera(edits...)
	if err != nil {
		t.Fatal(err)
	}
	simulation, err := Simulate(file)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(simulation.Close)
	r := New(file, Options{Dial: simulation.Options().Dial})
	t.Cleanup(r.Close)
	file.Broker.URL = url
	return cameraRig{rig{Robot: r, T: t, file: file}, simulation, simulation.Emulators["arm"].(*feetechsim.Arm)}
}

// film publishes what the emulated camera sees, after edit. It skips a nil frame.
func (r cameraRig) film(url string, edit func(frame []byte) []byte) {
	peer := brokertest.Join(r.T, broker.Config{URL: url})
	leave, _ := r.simulation.Options().subscribe(r.Context(), r.file.contents.Devices[1], func(frame driver.Message) {
		if payload := edit(frame.Payload); payload != nil {
			_ = peer.Publish(r.Context(), broker.Message{Topic: frame.Topic, Payload: payload}) // the broker may be away
		}
	}, nil)
	r.Cleanup(leave)
}

func unedited(frame []byte) []byte { return frame }

// awaitOffers observes until something is offered, or until nothing is, and returns why not.
func (r cameraRig) awaitOffers(some bool) string {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.Context(), brokertest.Patience)
	defer cancel()
	for {
		seen, err := r.Observe(ctx)
		if err != nil {
			r.Fatal(err)
		}
		if len(seen.Offers) > 0 == some {
			why, _ := json.Marshal(seen.Withheld)
			return string(why)
		}
	}
}

// wantNoMove allows the goals that hold the arm at home.
func (r cameraRig) wantNoMove() {
	r.Helper()
	home := feetechsim.Pose{"shoulder_pan": 0, "shoulder_lift": -45, "elbow_flex": 20}
	for _, packet := range r.arm.Packets() {
		for joint, angle := range home {
			if goal, sent := packet.Goals[joint]; sent && math.Abs(float64(goal-angle)) > 4 {
				r.Fatalf("the arm was sent to %v", packet.Goals)
			}
		}
	}
}

func TestTheArmActsOnFreshFramesAfterABrokerRestart(t *testing.T) {
	t.Parallel()
	server := brokertest.Start(t)
	r := newCameraRig(t, server.URL, "{red block: left, blue block: right}", "{red block: right}", "speed: 90", "speed: 180")
	r.film(server.URL, unedited)
	r.wantOffers("pick(pad: right)")

	server.Kill()
	if why := r.awaitOffers(false); !strings.Contains(why, "camera.occupied is unknown: not connected to") {
		t.Errorf("without a broker: %s", why)
	}
	r.wantEnding(ending.NoActionOffered, "")
	r.wantNoMove()

	server.Restart()
	r.awaitOffers(true)
	r.wantEnding(ending.EnvironmentTerminal, "")
	if r.arm.Where("red block") != "middle" {
		t.Error(r.arm.World())
	}
}

func TestASilentOrGarbledCameraMovesNothing(t *testing.T) {
	t.Parallel()
	for want, payload := range map[string][]byte{"is stale": nil, "is not JSON": []byte(`{"at": {"le`), "has no field occupied": []byte("{}")} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			server := brokertest.Start(t)
			r := newCameraRig(t, "", "driver: mqtt", "driver: mqtt\n    broker: "+server.URL)
			var broken atomic.Bool
			r.film(server.URL, func(frame []byte) []byte {
				if broken.Load() {
					return payload
				}
				return frame
			})
			r.wantOffers("pick(pad: left right)")
			broken.Store(true)
			if why := r.awaitOffers(false); !strings.Contains(why, want) {
				t.Errorf("withheld: %s", why)
			}
			r.wantEnding(ending.NoActionOffered, "")
			r.wantNoMove()
			broken.Store(false)
			r.awaitOffers(true)
		})
	}
}

func TestARunDoesNotStartWithoutALiveCamera(t *testing.T) {
	t.Parallel()
	for want, prepare := range map[string]func(*testing.T) (url string){
		"camera: it has no broker to listen to; add `broker:": func(*testing.T) string { return "" },
		"camera: not connected to": func(t *testing.T) string {
			server := brokertest.Start(t)
			server.Freeze()
			return server.URL
		},
		"a retained message does not count": func(t *testing.T) string {
			url := brokertest.Start(t).URL
			peer := brokertest.Join(t, broker.Config{URL: url}, padsTopic)
			if err := peer.Publish(t.Context(), broker.Message{Topic: padsTopic, Retained: true, Payload: []byte(
				`{"at": {"left": "red block", "middle": "nothing", "right": "nothing"}, "held": "nothing", "occupied": ["left"], "free": ["middle"]}`)}); err != nil {
				t.Fatal(err)
			}
			peer.Next(func(broker.Message) bool { return true })
			return url
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			r := newCameraRig(t, prepare(t))
			if outcome := r.wantEnding(ending.DeviceError, want); !outcome.Stop.Confirmed {
				t.Errorf("the stop: %+v", outcome.Stop)
			}
			r.wantNoMove()
		})
	}
}

func TestALostBrokerLeavesNoReadingOfAnyDriverStanding(t *testing.T) {
	withRig(t, guarded, func(r rig) {
		var changed func(error)
		r.devices.Subscribe = func(_ context.Context, _ *robotfile.Device, _ func(driver.Message), tell func(error)) (func(), error) {
			changed = tell
			return func() {}, nil
		}
		r.observe()
		if err := r.cart.host.Subscribe(r.Context(), nil); err != nil {
			r.Fatal(err)
		}
		changed(errors.New("the broker is away"))
		r.wantError(r.Safety().Interlocks.Check(), "cart.range is unknown: the broker is away")
	})
}
