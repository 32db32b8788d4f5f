package robot

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/port"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/loop"
	"s1edge/runtime/supervise"
)

// delayRange has the cart say, as it connects, that its range has yet to come.
func (r rig) delayRange() {
	r.cart.mute("range")
	r.cart.connecting = []driver.Sample{{Name: "range", Unknown: "it is warming up", Awaited: true}}
}

func TestTheStartWaitsOnlyForAReadingThatTheRunNeeds(t *testing.T) {
	const look = "look: {do: [cart.look]}"
	for file, want := range map[string]time.Duration{
		"facts: {far: cart.range > 5}\ninterlocks: {clear: far}\nactions: {" + look + "}":           60,
		"actions: {go: {when: cart.range > 5, do: [cart.look]}}":                                    60,
		"actions: {go: {do: [{cart.drive: {speed: 1}, until: cart.range < 5}]}}":                    60,
		"actions: {go: {when: cart.range > 5, do: [cart.look]}, " + look + "}":                      0,
		"facts: {range: cart.range}\ninterlocks: {clear: not cart.bumped}\nactions: {" + look + "}": 0,
	} {
		withRig(t, file, func(r rig) {
			r.delayRange()
			r.at(45, func() { r.cart.set("range", driver.Number(100)) }) // the poll at 50 ms finds it
			var said []string
			began := time.Now()
			err := r.Begin(env.OnWaiting(r.Context(), func(what string) { said = append(said, what) }), env.Task{})
			wantSaid := map[bool]string{true: "cart.range, 200ms at most: it is warming up"}[want > 0]
			if took := time.Since(began); err != nil || took != want*time.Millisecond || strings.Join(said, "|") != wantSaid {
				r.Errorf("%s\nbegan after %s with %v, having said %q", file, took, err, said)
			}
			r.wantTold()
		})
	}
}

const guarded = "interlocks: {clear: cart.range > 5}\nactions: {look: {do: [cart.look]}}\ntasks: {t: {goal: Look., rules: [do: look]}}"

func TestTheWaitEndsAtMaxAge(t *testing.T) {
	withRig(t, guarded, func(r rig) {
		r.delayRange()
		r.wantEnding(ending.Interlock, "cart.range is unknown: it is warming up")
		r.wantTold("200ms stop")
	})
}

func TestAnInterlockThatFailsForAnInstantEndsTheWait(t *testing.T) {
	withRig(t, strings.Replace(guarded, "> 5}", "> 5, free: not cart.bumped}", 1), func(r rig) {
		r.delayRange()
		r.at(30, func() { r.cart.blip("bumped", driver.Flag(true)) })
		r.at(45, func() { r.cart.set("range", driver.Number(100)) })
		r.wantEnding(ending.Interlock, "interlock free")
		r.wantTold("40ms stop")
	})
}

func TestALostHeartbeatEndsTheWait(t *testing.T) {
	withRig(t, guarded, func(r rig) {
		r.delayRange()
		began := time.Now()
		end := loop.New(loop.Config{Env: r.Robot, Model: r.file.Rules(env.Task{}), Heartbeat: func() error {
			return map[bool]error{true: ending.Because(ending.SupervisorLost, "gone")}[time.Since(began) > 50*time.Millisecond]
		}}).Run(r.Context()).End
		if r.wantTold("60ms stop"); end.Reason != ending.SupervisorLost {
			r.Errorf("%+v", end)
		}
	})
}

func TestADeviceInDoubtDoesNotWaitForAnothersChecks(t *testing.T) {
	for name, absent := range map[string]error{"that has passed its own": nil, "that has failed its own": errors.New("garbled")} {
		t.Run(name, func(t *testing.T) {
			withTwoCarts(t, goOnce, func(r rig, other *cart) {
				r.cart.absent = absent
				other.beforeConnect = func(context.Context) error { time.Sleep(25 * time.Second); return errors.New("no reply") }
				r.wantEnding(ending.DeviceError, "")
				r.wantTold("300ms stop", "25s stop")
				if !slices.Equal(other.told, []string{"25s stop"}) {
					r.Errorf("the one that was being checked was told %q", other.told)
				}
			})
		})
	}
}

func (c *cart) connectIn(wait time.Duration) {
	c.beforeConnect = func(ctx context.Context) error { time.Sleep(wait); return c.Refresh(ctx) }
}

func TestADeviceThatHasFailedItsStopAtTheStartIsNotDriven(t *testing.T) {
	deaf := func(context.Context) error { return errors.New("no reply") }
	for want, stop := range map[string]func(rig) func(context.Context) error{
		"no reply":       func(rig) func(context.Context) error { return deaf },
		"did not return": func(r rig) func(context.Context) error { return r.hang },
	} {
		withTwoCarts(t, goOnce, func(r rig, other *cart) {
			other.connectIn(400 * time.Millisecond)
			r.cart.stops = append(r.cart.stops, stop(r))
			if end := r.wantEnding(ending.DeviceError, want).End; end.Executed > 0 || !strings.HasPrefix(end.Detail, "cart did not confirm") {
				r.Errorf("%+v", end)
			}
		})
	}
}

func TestAPortThatComesBackDuringASlowStartIsTriedUntilItConfirms(t *testing.T) {
	withTwoCarts(t, goOnce, func(r rig, other *cart) {
		other.connectIn(25 * time.Second)
		r.devices.Connections[0].Port = &port.Address{Path: "/dev/cart"}
		r.devices.Dial = func(string, port.Address) (*port.Port, error) {
			if time.Since(r.cart.began) < time.Second {
				return nil, errors.New("no such port")
			}
			near, _ := net.Pipe()
			return port.New("/dev/cart", near), nil
		}
		r.cart.stops = append(r.cart.stops, func(context.Context) error { return errors.New("it is still starting") })
		r.wantEnding(ending.DeviceError, "no such port")
		r.wantTold("1.2s stop", "25s stop")
	})
}

func TestARunThatAwaitsItsSupervisorStopsWhatIsInDoubt(t *testing.T) {
	withRig(t, goOnce, func(r rig) {
		task, _ := r.file.Task("")
		end := supervise.New(supervise.Config{Env: r.Robot, Heartbeat: 2 * time.Second, Prepare: func(task env.Task) supervise.Job {
			return supervise.Job{Config: loop.Config{Env: r.Robot, Task: task, Model: r.file.Rules(task)}}
		}}).RunOnce(r.Context(), task).End
		if r.wantTold("300ms stop", "5s stop"); end.Reason != ending.SupervisorLost {
			r.Errorf("%+v", end)
		}
	})
}

func TestAPauseDuringTheStartComesBeforeAnythingIsLive(t *testing.T) {
	withRig(t, goOnce, func(r rig) {
		r.cart.enable = func(context.Context) error { r.cart.note("enable"); return nil }
		task, _ := r.file.Task("")
		loop.New(loop.Config{Env: r.Robot, Task: task, Model: r.file.Rules(task), Pause: func() func(context.Context) {
			return map[bool]func(context.Context){true: func(context.Context) { time.Sleep(time.Second) }}[time.Since(r.cart.began) == 0]
		}}).Run(r.Context())
		r.wantTold("0s stop", "1s enable", "1s go a", "2s stop")
	})
}

func TestALostDeviceEndsTheWaitAndLeavesNoReadingStanding(t *testing.T) {
	withRig(t, guarded, func(r rig) {
		r.delayRange()
		r.at(30, func() { r.cart.lost <- errors.New("unplugged") })
		r.wantEnding(ending.DeviceError, "unplugged")
		r.wantTold("40ms stop")
		for _, shown := range r.Readings().Readings {
			if !strings.Contains(shown.Why, "its device is lost") {
				r.Errorf("after the loss: %+v", shown)
			}
		}
	})
}

func TestAReadingDoesNotOutlastItsDevicesRestart(t *testing.T) {
	withRig(t, guarded, func(r rig) {
		r.observe()
		r.cart.mute("range")
		r.cart.host.Fault(errors.New("it has restarted"))
		r.wantEnding(ending.Interlock, "cart.range has not been read")
	})
}
