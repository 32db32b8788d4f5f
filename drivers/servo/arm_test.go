package servo_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	"s1edge/boards/boardsim"
	"s1edge/drivers/driver"
	"s1edge/drivers/drivertest"
	"s1edge/drivers/servo"
	"s1edge/drivers/servo/servosim"
)

func TestConformance(t *testing.T) {
	for name, text := range backEnds {
		t.Run(name, func(t *testing.T) {
			drivertest.Run(t, drivertest.Subject{
				Driver: servo.Driver(), File: text, Operation: "move", Args: driver.Args{"pose": driver.Text("far")},
				AtWork:  func(b *drivertest.Bench) bool { return b.Attachment.(*servosim.Arm).Moving() },
				Coasts:  40 * time.Millisecond,
				Prepare: func(host *driver.Host) { host.StartPose = func() (string, error) { return "home", nil } },
			})
		})
	}
}

func TestThePinsGetTheFilesPulsesAt50Hz(t *testing.T) {
	withRig(t, onPins, func(r *rig) {
		must(r.T, move(r.Context(), r.start("home"), "far"))
		for pin, want := range map[string]time.Duration{"12": 2300 * time.Microsecond, "GPIO19": 1400 * time.Microsecond} {
			if width, period := r.board.Pulse(pin); (width-want).Abs() > time.Nanosecond || period != 20*time.Millisecond {
				r.Errorf("pin %s has %s in %s, not %s", pin, width, period, want)
			}
		}
	})
}

func TestTheChipGetsEachWidthInOneTransferAt50Hz(t *testing.T) {
	withRig(t, onChip, func(r *rig) {
		device := r.start("home")
		before := len(r.board.Events())
		must(r.T, move(r.Context(), device, "far"))
		events := r.board.Events()[before:]
		for _, event := range events {
			if len(event.Bytes) != 5 || event.Bytes[0] != 0x06 {
				r.Fatalf("a move of channel 0 wrote % x", event.Bytes)
			}
		}
		// 2300 µs is 471 steps of 4.88.
		if last := events[len(events)-1].Bytes; !slices.Equal(last, []byte{0x06, 0, 0, 0xD7, 0x01}) {
			r.Errorf("the last write is % x", last)
		}
		if prescale, _ := r.bus().ReadByteData(0xFE); prescale != 121 {
			r.Errorf("the prescale is %d", prescale)
		}
	})
}

func TestItPicksUpAnObjectAndANewProcessKeepsTheGrip(t *testing.T) {
	withEachBackEnd(t, func(r *rig) {
		device := r.start("home")
		must(r.T, move(r.Context(), device, "pad"))
		must(r.T, device.Do(r.Context(), "grip", nil))
		r.wantWorld("arm at pad, block in the gripper")

		check := r.silence()
		device = r.start("far") // a word that running pulses overrule
		if check(); r.asked != 2 {
			r.Error("the word was left for later")
		}
		must(r.T, device.Do(r.Context(), "retreat", nil))
		r.wantWorld("arm at home, block in the gripper")
		r.wantReading("commanded_pose", "home")
		r.wantReading("commanded_grip", "closed")

		must(r.T, device.Do(r.Context(), "release", nil))
		r.wantWorld("arm at home, block dropped")
		r.wantReading("commanded_grip", "open")
		r.wantSmooth()
	})
}

func TestConnectAndStopLeaveALimpArmLimp(t *testing.T) {
	withEachBackEnd(t, func(r *rig) {
		defer r.silence()()
		device, _ := r.open("home")
		must(r.T, device.Stop(r.Context()))
		must(r.T, device.Connect(r.Context()))
		must(r.T, device.Stop(r.Context()))
		wantError(r.T, move(r.Context(), device, "far"), "before it was enabled")
		r.wantReading("commanded_pose", "none")
		r.wantReading("commanded_base_angle", "unknown")
	})
}

func TestAStopHoldsAndAMoveMayFollowIt(t *testing.T) {
	withEachBackEnd(t, func(r *rig) {
		device := r.start("home")
		ctx, cancel := context.WithTimeout(r.Context(), 510*time.Millisecond)
		defer cancel()
		if err := move(ctx, device, "far"); !errors.Is(err, context.DeadlineExceeded) {
			r.Fatal(err)
		}
		check, pulses := r.silence(), r.arm.Pulses()
		must(r.T, device.Stop(r.Context()))
		time.Sleep(time.Minute)
		if check(); pulses["base"] == 0 || !maps.Equal(pulses, r.arm.Pulses()) {
			r.Errorf("the pulses went from %v to %v", pulses, r.arm.Pulses())
		}
		must(r.T, move(r.Context(), device, "far"))
		r.wantWorld("arm at far, block at pad")
		r.wantSmooth()
	})
}

func TestACrashAfterAnyWriteLeavesNoJumpForTheNextProcess(t *testing.T) {
	for writes := 1; writes <= 50; writes++ { // through the set-up, and past the 256th step
		withRig(t, mixed, func(r *rig) {
			device, process := r.open("home")
			r.board.Observe(func(boardsim.Event) {
				if len(r.board.Events()) == writes {
					process.Kill()
				}
			})
			if errors.Join(device.Enable(r.Context()), move(r.Context(), device, "far")) == nil {
				r.Fatalf("it outlived a crash after %d writes", writes)
			}
			time.Sleep(time.Second)
			must(r.T, move(r.Context(), r.start("home"), "far"))
			r.wantWorld("arm at far, block at pad")
			r.wantSmooth()
		})
	}
}

func TestHiccupsMakeAMoveLateAndNotAbrupt(t *testing.T) {
	withEachBackEnd(t, func(r *rig) {
		device := r.start("home")
		r.board.Observe(func(boardsim.Event) {
			if len(r.board.Events())%8 == 0 {
				time.Sleep(200 * time.Millisecond)
			}
		})
		must(r.T, move(r.Context(), device, "far"))
		r.wantWorld("arm at far, block at pad")
		r.wantSmooth()
	})
}

func TestAMoveOnACrawlingBusEnds(t *testing.T) {
	withRig(t, onChip, func(r *rig) {
		device := r.start("home")
		r.board.Observe(func(boardsim.Event) { time.Sleep(time.Second) })
		wantError(r.T, move(r.Context(), device, "far"), "was not sent within 13s")
	})
}

func TestAFaultEndsAMoveAndTheWatchWithNoMoreWrites(t *testing.T) {
	for want, fault := range map[string]func(*rig){
		"has reset":            func(r *rig) { r.arm.ResetChip() },
		"does not answer":      func(r *rig) { r.arm.SetBusConnected(false) },
		"gets no pulses":       func(r *rig) { r.writeChip([]byte{0xFD, 0x10}) },
		"not what it was sent": func(r *rig) { r.writeChip([]byte{0x06, 0, 0, 0x90, 0x01}) },
	} {
		withRig(t, mixed, func(r *rig) {
			device, failures := r.start("home"), make(chan error)
			go func() { failures <- device.Watch(r.Context()) }()
			go func() { failures <- move(r.Context(), device, "far") }()
			time.Sleep(510 * time.Millisecond)
			fault(r)
			defer r.silence()()
			wantError(r.T, <-failures, want)
			wantError(r.T, <-failures, want)
			wantError(r.T, device.Enable(r.Context()), want)
			if err := device.Stop(r.Context()); (err != nil) != (want == "does not answer") {
				r.Errorf("%s: the stop returned %v", want, err)
			}
		})
	}
}

func TestOnlyTheLimpJointsTakeTheStartingPose(t *testing.T) {
	withRig(t, mixed, func(r *rig) {
		must(r.T, r.start("home").Do(r.Context(), "grip", nil))
		r.arm.ResetChip()
		r.arm.PlaceByHand("far")
		r.start("far")
		r.wantReading("commanded_pose", "far")
		r.wantReading("commanded_grip", "closed")
		if record := r.arm.Record(); record.LargestJump > 2.3 || record.Drops != 1 {
			r.Errorf("%+v", record)
		}
	})
}

// These set a chip up as other programs do, without auto-increment.
var (
	at50Hz = [][]byte{{0xFE, 121}, {0x00, 0x01}}
	awake  = [][]byte{{0x00, 0x01}} // at 200 Hz
)

// pulseOn gives a channel 205 steps, after a delay of 16.
func pulseOn(channel byte) [][]byte {
	return [][]byte{{0x06 + 4*channel, 16}, {0x08 + 4*channel, 221}, {0x09 + 4*channel, 0}}
}

func TestAChipThatHoldsSomethingIsNotSetUpAnew(t *testing.T) {
	for _, channel := range []byte{0, 7} { // the base's, and one that the file leaves out
		withRig(t, onChip, func(r *rig) {
			r.writeChip(slices.Concat(at50Hz, pulseOn(channel))...)
			device, kept := r.start("home"), make([]byte, 4)
			if must(r.T, r.bus().ReadBlockData(0x06+4*channel, kept)); !slices.Equal(kept, []byte{16, 0, 221, 0}) {
				r.Errorf("channel %d has % x", channel, kept)
			}
			must(r.T, move(r.Context(), device, "far"))
			r.wantWorld("arm at far, block at pad")
			r.wantSmooth()
		})
	}
}

func TestASleepingChipsOldPulsesDoNotComeBack(t *testing.T) {
	withRig(t, onChip, func(r *rig) {
		r.writeChip(slices.Concat(at50Hz, pulseOn(0), [][]byte{{0x00, 0x11}})...)
		r.arm.PlaceByHand("far")
		r.start("far")
		if jump := r.arm.Record().LargestJump; jump > 0.5 || r.arm.Pulses()["base"] == 0 {
			r.Errorf("a jump of %g, to %v", jump, r.arm.Pulses())
		}
	})
}

func TestPulsesThatMakeNoSenseAreRefusedAndLeftAlone(t *testing.T) {
	for _, test := range []struct {
		want   string
		writes [][]byte
	}{
		{"pulses of 254 µs every 5.1ms", slices.Concat(awake, pulseOn(0))},
		{"pulses of 19988 µs", slices.Concat(at50Hz, pulseOn(0), [][]byte{{0x07, 0x10}})},
		{"would drop what it holds", slices.Concat(awake, pulseOn(7))},
		{"would drop what it holds", slices.Concat(at50Hz, pulseOn(0), [][]byte{{0x01, 0x14}})},               // inverted
		{"would drop what it holds", slices.Concat(at50Hz, pulseOn(0), [][]byte{{0x00, 0x11}, {0x00, 0x01}})}, // not restarted
	} {
		withRig(t, onChip, func(r *rig) {
			r.writeChip(test.writes...)
			defer r.silence()()
			device, _ := r.open("home")
			wantError(r.T, device.Enable(r.Context()), test.want)
		})
	}
}

func TestTheServosOwnPowerCannotBeSeen(t *testing.T) {
	withRig(t, onChip, func(r *rig) {
		device := r.start("home")
		r.arm.SetServoPower(false)
		must(r.T, move(r.Context(), device, "far"))
		r.wantWorld("arm at home, block at pad")
		r.arm.SetServoPower(true)
		time.Sleep(400 * time.Millisecond)
		r.wantWorld("arm at far, block at pad") // at full speed, as the manual warns
	})
}
