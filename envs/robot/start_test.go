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
	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/loop"
	"s1edge/runtime/supervise"
)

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

func deaf(context.Context) error { return errors.New("no reply") }

// failedStops are so many stops that a cart fails at once.
func failedStops(count int) []func(context.Context) error {
	return slices.Repeat([]func(context.Context) error{deaf}, count)
}

func (c *cart) connectIn(wait time.Duration) {
	c.beforeConnect = func(ctx context.Context) error { time.Sleep(wait); return c.Refresh(ctx) }
}

func TestADeviceThatHasFailedItsStopAtTheStartIsNotDriven(t *testing.T) {
	for want, stop := range map[string]func(rig) func(context.Context) error{
		"no reply":       func(rig) func(context.Context) error { return deaf },
		"did not return": func(r rig) func(context.Context) error { return r.hang },
	} {
		withTwoCarts(t, goOnce, func(r rig, other *cart) {
			other.connectIn(400 * time.Millisecond)
			r.cart.stops = append(r.cart.stops, stop(r), deaf)
			if end := r.wantEnding(ending.DeviceError, want).End; end.Executed > 0 || !strings.HasPrefix(end.Detail, "cart did not confirm") {
				r.Errorf("%+v", end)
			}
		})
	}
}

// newSupervisor has the rig's robot under a supervisor, with a hand in place of the model if one is given.
func (r rig) newSupervisor(config supervise.Config, hand loop.Hand) *supervise.Supervisor {
	config.Env, config.Tasks = r.Robot, r.file.Tasks()
	config.Prepare = func(task env.Task) supervise.Job {
		return supervise.Job{Config: loop.Config{Env: r.Robot, Task: task, Model: r.file.Rules(task), Hand: hand}}
	}
	return supervise.New(config)
}

func (r rig) giveAt(ms time.Duration, s *supervise.Supervisor, verb supervise.Verb) {
	r.at(ms, func() {
		status, _ := s.Status()
		if err := s.Do(supervise.Command{Command: verb, Token: status.Token}); err != nil {
			r.Errorf("%s: %v", verb, err)
		}
	})
}

func TestAStopThatKeepsFailingAtTheStartIsShownAndEndsTheRun(t *testing.T) {
	withRig(t, goOnce, func(r rig) {
		r.cart.stops = failedStops(1000)
		s := r.newSupervisor(supervise.Config{}, func(ctx context.Context, _ error) (action.Call, error) { <-ctx.Done(); return action.Call{}, nil })
		r.at(1000, func() {
			if status, _ := s.Status(); status.State != supervise.Running || !status.Unconfirmed || status.Stopping || !status.Starting {
				r.Errorf("%+v", status)
			}
		})
		outcome := s.RunOnce(r.Context(), env.Task{})
		if outcome.Stop.Confirmed || outcome.End.Reason != ending.DeviceError || time.Since(r.cart.began) > 11*time.Second {
			r.Errorf("%+v after %s", outcome, time.Since(r.cart.began))
		}
	})
}

func TestARobotThatHasMovedIsNeverSaidToBeStarting(t *testing.T) {
	withRig(t, goOnce, func(r rig) {
		s := r.newSupervisor(supervise.Config{}, nil)
		r.at(500, r.unplug)
		time.AfterFunc(500500*time.Microsecond, func() { // its stop has failed, and the loop has yet to tell of it
			if status, _ := s.Status(); !status.Unconfirmed || status.Starting {
				r.Errorf("%+v", status)
			}
		})
		s.RunOnce(r.Context(), r.file.Tasks()[0])
	})
}

func TestADeviceWhoseStopFailedBeforeTheRunMustConfirmOneFirst(t *testing.T) {
	for failures, want := range map[int][]string{1: {"0s stop", "0s go a", "1s stop"}, 2: {"0s stop"}} {
		withRig(t, goOnce, func(r rig) {
			r.cart.stops = failedStops(failures)
			r.Idle(r.Context(), false)
			r.cart.host.Fault(driver.ErrRestarted) // which must not hide that failure
			r.newRun().Run(r.Context())
			r.wantTold(want...)
		})
	}
}

func TestAStopThatAStartCallsOffIsSentAgainBeforeAnythingIsLive(t *testing.T) {
	withRig(t, goOnce, func(r rig) {
		idle, start := context.WithCancel(r.Context())
		r.cart.stops = append(r.cart.stops, func(ctx context.Context) error { start(); return deaf(ctx) })
		r.Idle(idle, false)
		r.newRun().Run(r.Context())
		r.wantTold("0s stop", "0s go a", "1s stop")
	})
}

func TestAStopThatHangsAtTheStartDoesNotOutlastItsRun(t *testing.T) {
	withTwoCarts(t, goOnce, func(r rig, other *cart) {
		other.connectIn(400 * time.Millisecond)
		r.cart.stops = append(r.cart.stops, r.hang)
		run := r.newRun()
		r.at(350, func() { run.Stop(ending.Because(ending.Operator, "STOP")) })
		run.Run(r.Context())
		time.Sleep(time.Second)
		if doubt, _ := r.Safety().Targets[0].State.Get(); doubt != nil {
			r.Errorf("after the run: %v", doubt)
		}
	})
}

func TestAPauseDuringTheLastStopOfTheStartComesBeforeAnythingIsLive(t *testing.T) {
	for _, c := range []struct {
		hand loop.Hand
		want []string
	}{
		{nil, []string{"700ms stop", "2s enable", "2s go a", "3s stop"}},
		{loop.Once(action.Call{Action: "act"}), []string{"700ms stop", "2s stop"}},
	} {
		withTwoCarts(t, goOnce, func(r rig, other *cart) {
			other.connectIn(320 * time.Millisecond)
			r.cart.stops = append(r.cart.stops, func(context.Context) error { time.Sleep(400 * time.Millisecond); return nil })
			r.cart.enable = func(context.Context) error { r.cart.note("enable"); return nil }
			s := r.newSupervisor(supervise.Config{}, c.hand)
			r.giveAt(350, s, supervise.Pause)
			r.giveAt(2000, s, supervise.Resume)
			s.RunOnce(r.Context(), r.file.Tasks()[0])
			r.wantTold(c.want...)
		})
	}
}

func TestAPauseStopsARunByHandThatAwaitsItsNextCall(t *testing.T) {
	withRig(t, "actions: {light: {do: [cart.lamp: {lit: true}]}}", func(r rig) {
		r.cart.enable = func(context.Context) error { r.cart.note("enable"); return nil }
		due := []time.Duration{0, 3 * time.Second}
		s := r.newSupervisor(supervise.Config{}, func(context.Context, error) (action.Call, error) {
			if len(due) == 0 {
				return action.Call{}, ending.Because(ending.ActionDone, "done")
			}
			time.Sleep(due[0])
			due = due[1:]
			return action.Call{Action: "light"}, nil
		})
		r.giveAt(950, s, supervise.Pause)
		r.giveAt(2000, s, supervise.Resume)
		s.RunOnce(r.Context(), env.Task{})
		r.wantTold("0s enable", "0s lamp true", "1s stop", "3s enable", "3s lamp true", "3s stop")
	})
}

func TestTheFirstThingToGoWrongAtTheStartIsTheCause(t *testing.T) {
	for want, failsAfter := range map[ending.Reason]time.Duration{ending.DeviceError: 0, ending.Interlock: time.Second} {
		withTwoCarts(t, goOnce+"interlocks: {free: not cart.bumped}", func(r rig, other *cart) {
			r.cart.connectIn(time.Second / 2)
			r.cart.set("bumped", driver.Flag(true))
			other.beforeConnect = func(context.Context) error { time.Sleep(failsAfter); return errors.New("no reply") }
			r.wantEnding(want, "")
		})
	}
}

func TestAFailedEnableStopsWithoutWaitingForAnothers(t *testing.T) {
	withTwoCarts(t, goOnce, func(r rig, other *cart) {
		r.cart.enable = func(context.Context) error { time.Sleep(10 * time.Millisecond); return errors.New("too hot") }
		other.enable = func(context.Context) error { time.Sleep(400 * time.Millisecond); return nil }
		r.wantEnding(ending.DeviceError, "too hot")
		r.wantTold("10ms stop")
	})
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
		end := r.newSupervisor(supervise.Config{Heartbeat: 2 * time.Second}, nil).RunOnce(r.Context(), r.file.Tasks()[0]).End
		if r.wantTold("300ms stop", "5s stop"); end.Reason != ending.SupervisorLost {
			r.Errorf("%+v", end)
		}
	})
}
