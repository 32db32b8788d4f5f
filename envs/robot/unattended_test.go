package robot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/gpio/gpiosim"
	"s1edge/runtime/ending"
	"s1edge/runtime/loop"
	"s1edge/runtime/stop"
	"s1edge/runtime/supervise"
	"s1edge/runtime/trace"
)

const siteTasks = `
tasks:
  water: {goal: Water., done: not dry, rules: [{do: water}]}
  light: {goal: Light., done: lit, rules: [{do: light}]}
  both: {goal: Both., done: lit and not dry, rules: [{when: not lit, do: light}, {do: water}]}
triggers:
  first: `

var (
	giveStop  = supervise.Command{Command: supervise.Stop}
	giveReset = supervise.Command{Command: supervise.Reset}
	autoOn    = supervise.Command{Command: supervise.Auto, On: true}
	autoOff   = supervise.Command{Command: supervise.Auto}
)

func (s *site) blipGate() { s.gate.set(true); s.gate.set(false) }

// stoppers are the ways in which a site is stopped, by their reasons.
var stoppers = map[string]func(*site){
	"operator":     func(s *site) { s.Stop(ending.Because(ending.Operator, "")) },
	"interlock":    (*site).blipGate,
	"device_error": func(s *site) { s.gate.host.Fault(errors.New("loose")) },
}

func withEachStopper(t *testing.T, trigger string, test func(s *site, reason string, stop func())) {
	for reason, stop := range stoppers {
		t.Run(reason, func(t *testing.T) {
			withSite(t, siteTasks+trigger, func(s *site) { test(s, reason, func() { stop(s) }) })
		})
	}
}

func TestOnlyAutoOnUndoesAStop(t *testing.T) {
	withEachStopper(t, "{every: 10s, task: water, retry: {after: 1s, times: 9, midway: true}}", func(s *site, reason string, stop func()) {
		s.setSoil(30)
		s.serve()
		s.until(11 * time.Second)
		stop()
		s.until(25 * time.Second)
		s.wantState("stopped " + reason)
		s.give(giveReset)
		s.until(35 * time.Second)
		s.wantState("idle")
		s.wantSkipped("automatic mode is off")
		s.end(ending.Signal)
		s.serve()
		s.until(50 * time.Second)
		s.wantState("stopped auto_withdrawn")
		s.give(giveReset)
		s.give(autoOn)
		s.until(time.Minute)
		s.wantLog("10s start water, 10s pump on, 11s pump off, 55s start water, 55s pump on, 57s pump off")
	})
}

func TestWhatARestartResumes(t *testing.T) {
	const resumes, stays = "idle auto", "stopped auto_withdrawn"
	for name, c := range map[string]struct {
		end  func(*site)
		want string
	}{
		"a signal while idle":    {func(s *site) { s.end(ending.Signal) }, resumes},
		"a crash while idle":     {(*site).crash, resumes},
		"a crash after a task":   {func(s *site) { s.until(15 * time.Second); s.crash() }, resumes},
		"a crash in a task":      {func(s *site) { s.until(11 * time.Second); s.crash() }, stays},
		"a signal in a task":     {func(s *site) { s.until(11 * time.Second); s.end(ending.Signal) }, stays},
		"a crash after a stop":   {func(s *site) { s.give(giveStop); s.crash() }, stays},
		"a crash after auto off": {func(s *site) { s.give(autoOff); s.crash() }, stays},
		"a crash before a retry": {func(s *site) { s.with(func() { s.failures = 1 }); s.until(15 * time.Second); s.crash() }, stays},
		"a crash without --auto": {func(s *site) {
			s.end(ending.Signal)
			s.manual = true
			s.serve()
			s.crash()
			s.manual = false
		}, stays},
		"a lost sentinel": {func(s *site) { s.end(ending.InternalError) }, stays},
		"an unanswered stop": {func(s *site) {
			s.with(func() { s.pump.deaf = true })
			s.end(ending.Signal)
			s.with(func() { s.pump.deaf = false })
		}, stays},
		"a stop as it hands over": {func(s *site) {
			s.with(func() { s.pump.afterStop = func() { stoppers["operator"](s) } })
			s.end(ending.Signal)
		}, stays},
	} {
		t.Run(name, func(t *testing.T) {
			withSite(t, siteTasks+"{every: 10s, task: water, retry: {after: 1m, times: 1}}", func(s *site) {
				s.setSoil(30)
				s.serve()
				c.end(s)
				s.serve()
				s.wantState(c.want)
			})
		})
	}
}

func TestNothingRunsIfThePermissionCannotBeWithdrawn(t *testing.T) {
	withSite(t, siteTasks+"{every: 10s, task: light}", func(s *site) {
		s.serve()
		if err := os.MkdirAll(filepath.Join(s.state, "auto", "site.withdrawn", "in the way"), 0o750); err != nil {
			t.Fatal(err)
		}
		s.until(time.Minute)
		s.wantState("stopped environment_error")
		s.wantLog("10s start light")
	})
}

func TestAWithdrawalThatFailsIsShownAndTriedAgain(t *testing.T) {
	withSite(t, siteTasks+"{every: 1h, task: light}", func(s *site) {
		s.serve()
		for range 2 { // the second fails as soon as the first has been saved
			blocked := filepath.Join(s.state, "auto", "site.withdrawn")
			if err := os.MkdirAll(filepath.Join(blocked, "in the way"), 0o750); err != nil {
				t.Fatal(err)
			}
			s.give(giveStop)
			before, _ := s.Status()
			if err := os.RemoveAll(blocked); err != nil {
				t.Fatal(err)
			}
			time.Sleep(6 * time.Second)
			after, _ := s.Status()
			if _, err := os.Stat(blocked); err != nil || !strings.Contains(before.Detail, "WOULD RESUME") || strings.Contains(after.Detail, "WOULD RESUME") {
				t.Errorf("it said %q, and then %q; the permission: %v", before.Detail, after.Detail, err)
			}
			s.give(giveReset)
			s.give(autoOn)
		}
	})
}

func TestAPauseThatIsTooLateForItsTaskEndsAutomaticMode(t *testing.T) {
	withSite(t, siteTasks+"{every: 10s, task: water}", func(s *site) {
		s.with(func() { s.soil = 30 })
		s.serve()
		s.until(11 * time.Second)
		s.with(func() {
			s.gate.afterStop = func() {
				status, _ := s.Status()
				if err := s.Do(supervise.Command{Command: supervise.Pause, Token: status.Token}); err != nil {
					t.Error(err)
				}
			}
		})
		s.until(time.Minute)
		s.wantState("idle")
	})
}

func TestAPauseThatIsTooLateForItsTaskStopsWhatIsKept(t *testing.T) {
	withSite(t, "on_stop: [wait: 1s]\n"+siteTasks+"{every: 10s, task: light}", func(s *site) {
		s.serve()
		s.until(10500 * time.Millisecond)
		s.give(supervise.Command{Command: supervise.Pause})
		s.until(time.Minute)
		s.wantState("stopped operator")
		s.wantLog("10s start light, 10s lamp on, 11s lamp off")
	})
}

func TestAPersonsStopDoesNotWaitForAnotherThatIsFailing(t *testing.T) {
	withSite(t, "on_stop: [wait: 1s, lamp.on, wait: 1900ms]\n"+siteTasks+"{every: 10s, task: light}", func(s *site) {
		s.serve()
		s.until(10500 * time.Millisecond)
		s.with(func() { s.pump.deaf = true })
		s.pump.host.Fault(errors.New("unplugged"))
		s.until(12 * time.Second)
		stoppers["operator"](s)
		s.until(30 * time.Second)
		s.with(func() { s.pump.deaf = false })
		s.wantLog("10s start light, 10s lamp on, 10s lamp off, 11s lamp on, 12s lamp off")
	})
}

func TestTheTraceDoesNotSayKeptOfWhatWasStopped(t *testing.T) {
	withSite(t, "on_stop: [wait: 1s]\n"+siteTasks+"{every: 10s, task: light}", func(s *site) {
		var lamp trace.DeviceStop
		s.ended = func(outcome loop.Outcome) { s.with(func() { lamp = outcome.Stop.Devices[1] }) }
		s.serve()
		s.until(10510 * time.Millisecond)
		s.blipGate()
		s.until(15 * time.Second)
		if s.wantState("stopped interlock"); lamp.Outcome != trace.Confirmed {
			t.Errorf("%+v", lamp)
		}
	})
}

func TestAnotherRobotOfTheSameNameDoesNotUndoAStop(t *testing.T) {
	withSite(t, siteTasks+"{every: 1h, task: water}", func(s *site) {
		serve := func(holder, want string) {
			s.holder = holder
			s.serve()
			s.wantState(want)
		}
		serve("", "idle auto")
		s.end(ending.Signal)
		serve("north.yaml", "idle auto") // an empty permission is anyone's
		s.give(giveStop)
		s.end(ending.Signal)
		serve("south.yaml", "stopped auto_withdrawn")
		s.give(giveReset)
		s.give(autoOn)
		s.end(ending.Signal)
		serve("south.yaml", "idle auto")
		s.end(ending.Signal)
		serve("north.yaml", "stopped auto_withdrawn")
	})
}

func TestAGateThatOpensBetweenTasksEndsAutomaticMode(t *testing.T) {
	withSite(t, siteTasks+"{every: 10s, task: light}", func(s *site) {
		s.serve()
		s.blipGate()
		s.until(time.Minute)
		s.wantState("stopped interlock")
		s.give(giveReset)
		s.blipGate()
		s.wantState("idle")
		s.wantLog("")
	})
}

// The instant is that of the pump's stop, when the run has its first cause already.
func TestAStopAsATaskEndsStands(t *testing.T) {
	for failures, log := range []string{"10s start both, 10s lamp on, 10s pump on, 12s pump off, 12s lamp off", "10s start both"} {
		withEachStopper(t, "{every: 10s, task: both, retry: {after: 1s, times: 9}}", func(s *site, _ string, stop func()) {
			s.with(func() { s.soil, s.failures, s.modelHangs = 30, failures, true })
			s.serve()
			s.until(11 * time.Second)
			s.with(func() { s.gate.afterStop = stop })
			s.until(time.Minute)
			if status, _ := s.Status(); status.State != supervise.Stopped || status.Auto {
				s.Errorf("it is %+v", status)
			}
			s.wantLog(log)
		})
	}
}

func TestAKeptLampIsMadeSafeByAnyStop(t *testing.T) {
	withEachStopper(t, "{every: 10s, task: light}", func(s *site, reason string, stop func()) {
		s.serve()
		s.until(25 * time.Second)
		s.give(autoOff)
		stop()
		s.until(time.Minute)
		s.wantState("stopped " + reason)
		s.wantLog("10s start light, 10s lamp on, 20s start light, 25s lamp off")
	})
}

func TestAKeptLampThatMissesItsStopIsAFaultAtOnce(t *testing.T) {
	withSite(t, siteTasks+"{on_start: true, task: light}", func(s *site) {
		s.serve()
		s.until(time.Minute)
		s.with(func() { s.lamp.deaf = true })
		s.until(10*time.Hour + 2*time.Second)
		s.wantState("stopped device_error")
		s.with(func() { s.lamp.deaf = false })
		if s.until(10*time.Hour + 3*time.Second); s.lamp.isOn() {
			t.Error("the stop was not tried again")
		}
	})
}

func TestAnOnStopStepStartsNoKeep(t *testing.T) {
	const file = "on_stop: [lamp.off]\ntasks: {ask: {goal: Ask., rules: [{do: escalate}]}}\ntriggers: {first: {every: 10s, task: ask}}"
	withSite(t, file, func(s *site) {
		want := func(state supervise.State) {
			if status, _ := s.Status(); status.State != state || status.Unconfirmed || status.Stopping || status.Devices[1].Kept {
				t.Errorf("%+v", status)
			}
		}
		s.serve()
		s.until(time.Minute)
		want(supervise.Waiting)
		s.give(supervise.Command{Command: supervise.Abort})
		want(supervise.Idle)
	})
}

func TestWhatAnOnStopStepSwitchesOnHasItsTimeAndNoMore(t *testing.T) {
	withSite(t, "on_stop: [wait: 1s, lamp.on]\n"+siteTasks+"{every: 10s, task: water}", func(s *site) {
		s.setSoil(30)
		s.file.contents.Devices[1].Keeps = 10 * time.Minute // a stopped robot is slow to simulate
		s.serve()
		s.until(11 * time.Second)
		s.blipGate()
		s.until(11 * time.Minute)
		s.wantLog("10s start water, 10s pump on, 11s pump off, 12s lamp on, 10m12s lamp off")
	})
}

func TestAnOnStopStepKeepsItsLimitThroughAStopThatWasUnderWay(t *testing.T) {
	withSite(t, "on_stop: [wait: 1s, lamp.on]\n"+siteTasks+"{every: 10s, task: light}", func(s *site) {
		s.file.contents.Devices[1].Keeps = 10 * time.Minute // a stopped robot is slow to simulate
		s.serve()
		s.until(10950 * time.Millisecond)
		s.with(func() { s.lamp.afterStop = func() { time.Sleep(100 * time.Millisecond) } })
		s.blipGate()
		s.until(11 * time.Minute)
		s.wantLog("10s start light, 10s lamp on, 10s lamp off, 11s lamp on, 10m11s lamp off")
	})
}

func TestAnOnStopStepThatFailsEndsAKeep(t *testing.T) {
	withSite(t, "on_stop: [wait: 1s, lamp.off]\n"+siteTasks+"{every: 10s, task: light}", func(s *site) {
		s.serve()
		s.until(10500 * time.Millisecond)
		s.with(func() { s.lamp.deaf = true })
		s.until(12 * time.Second)
		s.with(func() { s.lamp.deaf = false })
		s.until(time.Minute)
		s.wantState("stopped device_error")
		s.wantLog("10s start light, 10s lamp on, 12s lamp off")
	})
}

// A slowRelay does not answer `off`, and is slow to give up on it.
type slowRelay struct{ driver.Device }

func (r slowRelay) Do(ctx context.Context, operation string, args driver.Args) error {
	if operation != "off" {
		return r.Device.Do(ctx, operation, args)
	}
	<-ctx.Done()
	time.Sleep(30 * time.Millisecond)
	return ctx.Err()
}

func TestAnOnStopStepThatTimesOutOnTheOnlyKeptDeviceIsAFault(t *testing.T) {
	withSite(t, "on_stop: [lamp.off]\n"+siteTasks+"{every: 10s, task: light}", func(s *site) {
		lamp := s.file.contents.Devices[1]
		newRelay := lamp.New
		lamp.New = func(host driver.Host) driver.Device { return slowRelay{newRelay(host)} }
		s.serve()
		s.until(21 * time.Second)
		s.wantState("stopped device_error")
	})
}

func TestAClosedRobotConfirmsNoStopOfAKeptLamp(t *testing.T) {
	withSite(t, siteTasks+"{every: 10s, task: light}", func(s *site) {
		robot := New(s.file, Options{Now: s.now, subscribe: s.subscribe})
		task, _ := s.file.Task("light")
		loop.New(loop.Config{Env: robot, Task: task, Model: s.file.Rules(task), Keeps: true}).Run(s.Context())
		robot.Close()
		if report := stop.All(ending.Because(ending.Operator, "STOP"), robot.Safety().Targets); report.Confirmed() || !s.lamp.isOn() {
			s.Errorf("the lamp is on: %t, and its stop is %+v", s.lamp.isOn(), report.Devices[1])
		}
	})
}

func TestTheTimeLimitDoesNotUndoACompletedTask(t *testing.T) {
	withSite(t, "on_stop: [wait: 2s]\nlimits: {time: 1s}\n"+siteTasks+"{every: 10s, task: light}", func(s *site) {
		s.serve()
		s.until(15 * time.Second)
		s.wantState("idle auto")
		s.wantLog("10s start light, 10s lamp on")
	})
}

func TestLaterTasksBuyAKeptLampNoTime(t *testing.T) {
	for deaf, want := range map[bool]string{false: "idle auto", true: "stopped device_error"} {
		withSite(t, siteTasks+"{on_start: true, task: light}", func(s *site) {
			s.file.contents.Devices[1].Keeps = time.Minute
			s.serve()
			s.until(30 * time.Second)
			s.give(supervise.Command{Command: supervise.Start, Task: "both"})
			s.with(func() { s.lamp.deaf = deaf })
			s.until(70 * time.Second)
			s.wantState(want)
			s.with(func() { s.lamp.deaf = false })
			s.until(80 * time.Second)
			if on := s.lamp.longest; s.lamp.isOn() || !deaf && on != time.Minute {
				t.Errorf("the lamp was on for %s", on)
			}
		})
	}
}

func TestATaskThatCannotRecordItsEndKeepsNothing(t *testing.T) {
	withSite(t, siteTasks+"{every: 10s, task: both}", func(s *site) {
		s.setSoil(30)
		s.recorded = func(_ trace.Record, line []byte) {
			s.with(func() { s.diskFull = s.diskFull || strings.Contains(string(line), `"type":"result"`) && s.soil > 50 })
		}
		s.serve()
		s.until(time.Minute)
		s.wantState("stopped trace_error")
		s.wantLog("10s start both, 10s lamp on, 10s pump on, 12s pump off, 12s lamp off")
	})
}

func TestRetriesAreCountedAndHoldOtherTriggersOff(t *testing.T) {
	withSite(t, siteTasks+"{every: 10s, task: light, retry: {after: 15s, times: 2}}", func(s *site) {
		s.failures = 3
		s.serve()
		s.until(21 * time.Second)
		if status, _ := s.Status(); status.RetryInMS != 4000 {
			t.Errorf("the retry is in %v ms", status.RetryInMS)
		}
		s.wantSkipped("a retry of light was due")
		s.until(time.Minute)
		s.wantState("stopped model_error")
		s.wantLog("10s start light, 25s start light, 40s start light")
	})
}

func TestAStopCancelsARetry(t *testing.T) {
	withEachStopper(t, "{every: 10s, task: light, retry: {after: 15s, times: 2}}", func(s *site, reason string, stop func()) {
		s.failures = 1
		s.serve()
		s.until(15 * time.Second)
		stop()
		s.until(time.Minute)
		s.wantState("stopped " + reason)
		s.wantLog("10s start light")
	})
}

func TestWhatIsNotRetried(t *testing.T) {
	for name, c := range map[string]struct {
		midway bool
		during func(*site)
		want   string
	}{
		"nothing, if it may be midway": {true, func(*site) {}, "idle auto"},
		"a run that has acted":         {false, func(*site) {}, "stopped model_timeout"},
		"an unconfirmed stop":          {true, func(s *site) { s.with(func() { s.pump.deaf = true }) }, "stopped model_timeout"},
		"a run that was to pause":      {true, func(s *site) { s.give(supervise.Command{Command: supervise.Pause}) }, "stopped model_timeout"},
		"one after auto off":           {true, func(s *site) { s.give(autoOff) }, "stopped model_timeout"},
	} {
		t.Run(name, func(t *testing.T) {
			withSite(t, siteTasks+fmt.Sprintf("{every: 1m, task: both, retry: {after: 10s, times: 2, midway: %t}}", c.midway), func(s *site) {
				s.setSoil(30)
				s.recorded = func(_ trace.Record, line []byte) {
					if strings.Contains(string(line), `"type":"result"`) && time.Since(s.began) == time.Minute {
						s.with(func() { s.failures, s.modelHangs = 1, true })
					}
				}
				s.serve()
				s.until(61 * time.Second)
				c.during(s)
				s.until(100 * time.Second)
				s.wantState(c.want)
				if watered := s.pump.longest > 0; watered != (c.want == "idle auto") {
					t.Errorf("watered: %t", watered)
				}
			})
		})
	}
}

func TestWhenFiresOnAnEdgeAndNotOnAReturnFromUnknown(t *testing.T) {
	withSite(t, siteTasks+"{when: dry, task: light}", func(s *site) {
		s.serve()
		s.setBroker(false)
		s.setSoil(30)
		s.setBroker(true)
		s.until(10 * time.Second)
		for _, moisture := range []float64{60, 30, 60} { // for an instant
			s.setSoil(moisture)
		}
		s.until(time.Minute)
		s.wantLog("10s start light, 10s lamp on")
	})
}

func TestAfterAPowerCutItWaitsForTheNetworkAndTheClock(t *testing.T) {
	for _, clockFirst := range []bool{true, false} {
		withSite(t, `
tasks: {light: {goal: Light., done: lit and clock.hour == 6, rules: [{do: light}]}}
triggers: {boot: {on_start: true, task: light}}`, func(s *site) {
			s.clockUnset, s.brokerDown = true, true
			s.serve()
			for i, clock := range []bool{clockFirst, !clockFirst} {
				s.until(time.Duration(i+1) * 10 * time.Second)
				s.with(func() { s.clockUnset, s.brokerDown = s.clockUnset && !clock, s.brokerDown && clock })
			}
			s.until(time.Minute)
			s.wantState("idle auto")
			if late := s.lamp.since.Sub(s.began) - 20*time.Second; !s.lamp.isOn() || late < 0 || late > time.Second {
				t.Errorf("what happened is %q", s.log)
			}
		})
	}
}

func TestATriggerIsSkippedWhileItsTaskCouldOnlyFail(t *testing.T) {
	withSite(t, `
tasks: {light: {goal: Light., done: lit and clock.hour == 6, rules: [{do: light}]}}
triggers: {often: {every: 10s, task: light}}`, func(s *site) {
		s.clockUnset, s.pump.deaf = true, true
		s.serve()
		s.until(15 * time.Second)
		s.wantSkipped("had not confirmed its stop")
		s.with(func() { s.pump.deaf = false })
		s.until(25 * time.Second)
		s.wantSkipped("the clock had not been set")
		s.wantLog("")
	})
}

func TestAnHourThatComesTwiceFiresOnceAcrossARestart(t *testing.T) {
	withSite(t, siteTasks+`{cron: "2 6 * * *", task: water}`, func(s *site) {
		s.zone, s.ahead = time.FixedZone("", 3600), s.ahead-time.Hour
		s.serve()
		s.until(3 * time.Minute)
		s.with(func() { s.ahead -= 3 * time.Minute })
		for range 2 {
			s.end(ending.Signal)
			s.serve()
		}
		s.until(6 * time.Minute)
		s.wantSkipped("has come once already")
		s.wantLog("2m0s start water")
	})
}

func TestARobotWithTriggersDoesNotNapBetweenRuns(t *testing.T) {
	const file = "actions: {look: {do: [cart.look]}}\ntasks: {look: {goal: Look.}}\n"
	for text, naps := range map[string]bool{
		"triggers: {t: {every: 1h, task: look}}":                                       true,
		"triggers: {t: {when: cart.bumped, task: look}}":                               false,
		"triggers: {t: {every: 1h, task: look}}\ninterlocks: {clear: not cart.bumped}": false,
	} {
		withRig(t, file+text, func(r rig) {
			if r.Idle(r.Context(), true); r.devices.Rest.On() != naps {
				t.Errorf("%s: naps is not %t", text, naps)
			}
		})
	}
}

func TestMistakesInTriggersAndKeeps(t *testing.T) {
	const file = "actions: {look: {do: [cart.look]}}\ntasks: {look: {goal: Look.}}\ntriggers: {t: {%s}}"
	for trigger, want := range map[string]string{
		"task: look":                                "needs just one of",
		"every: 1h":                                 "has no task",
		"task: lok, every: 1h":                      `did you mean "look"`,
		"task: look, every: 1h, on_start: true":     "needs just one of",
		"task: look, on_start: false":               "needs just one of",
		"task: look, every: 1ms":                    "10ms or more",
		"task: look, every: 1h, for: 1s":            "how long a `when` must hold",
		"task: look, cron: 0 7 * *":                 "is no schedule",
		"task: look, cron: 0 7 31 2 *":              "never comes",
		"task: look, cron: TZ=UTC 0 7 * * *":        "time zone",
		"task: look, when: cart.bumpd":              `did you mean`,
		"task: look, when: clock.weekday == 'mon'":  `monday`,
		"task: look, every: 1h, retry: {after: 1m}": "has no times",
		"task: look, every: 1h, retry: {times: 2}":  "has no after",
	} {
		if _, err := loadText(head + fmt.Sprintf(file, trigger)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", trigger, err, want)
		}
	}
	for device, want := range map[string]string{
		"{driver: output, pin: 11, max_on: 5s, keeps: 1h}":               "is motion",
		"{driver: output, pin: 11, moves: false, keeps: ever}":           "must be a time",
		"{driver: output, pin: 11, moves: false, safe: keep, keeps: 1h}": "nothing would switch it off",
	} {
		if _, err := loadText("devices: {d: " + device + "}\nactions: {a: {do: [d.off]}}"); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", device, err, want)
		}
	}
}

func TestOlderFilesKeepTheNameClock(t *testing.T) {
	const look = "actions: {look: {do: [cart.look]}}\n"
	for _, text := range []string{
		head + look + "facts: {clock: cart.range, late: clock > 5}",
		head + look + "memory: {clock: 0}\nfacts: {late: memory.clock > 5}",
		head + "actions: {clock: {params: {clock: {choices: [a, b]}}, do: [{cart.go: {to: '${clock}'}}]}}",
		"devices: {clock: {driver: mqtt, readings: {hour: {topic: t, max_age: 1s}}}}\nfacts: {late: clock.hour > 5}\nactions: {a: {do: [{wait: 1s}]}}",
	} {
		if file, err := loadText(text); err != nil || len(file.Devices()) != 1 {
			t.Errorf("%v in:\n%s", err, text)
		}
	}
}

func TestTheGreenhouseIsTendedAtAnyHour(t *testing.T) {
	for hour, lit := range map[int]int{0: 0, 6: 0, 7: 1, 12: 1, 20: 1, 21: 0} {
		synctest.Test(t, func(t *testing.T) {
			file, err := Load("../examples/greenhouse.yaml")
			if err != nil {
				t.Fatal(err)
			}
			board, attached := file.EmulatedBoard()
			r := New(file, Options{Hardware: board.NewProcess(), Now: func() (time.Time, bool) { return time.Date(2027, 3, 1, hour, 0, 0, 0, time.UTC), true }})
			defer func() { r.Close(); time.Sleep(time.Second) }()
			task, _ := file.Task("")
			end := loop.New(loop.Config{Env: r, Task: task, Model: file.Rules(task)}).Run(t.Context()).End
			if lamp := attached["lamp"].(*gpiosim.Output); end.Status != ending.Completed || lamp.TimesOn() != lit || lamp.On() {
				t.Errorf("at %d it ended %+v, and the lamp is %s", hour, end, lamp.World())
			}
		})
	}
}
