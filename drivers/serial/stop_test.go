package serial_test

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/drivers/port"
	"s1edge/drivers/serial/serialsim"
)

const cancelLine = "@\x15"

func TestStopOnARealPort(t *testing.T) {
	r := newRig(t, "max_age: 200ms", "max_age: 1m", "max_age: 300ms", "max_age: 1m", "  banner:", "  timeout: 1m\n  banner:")
	terminal, err := port.ServePTY(r.sim.Serve)
	r.must(err)
	defer terminal.Close()
	p, err := port.Open(port.Address{Path: terminal.Path(), Baud: r.spec.Port.Baud})
	r.must(err)
	defer p.Close()
	r.open(p)
	r.start()
	r.must(r.Do(t.Context(), "drive", speed(100)))
	_, err = r.sim.Await(t.Context(), func(serialsim.Line) bool { return r.sim.Reading("range").Number < 195 })
	r.must(err)
	r.must(r.Stop(t.Context()))
	if r.sim.Moving() {
		t.Error("the board moves after a confirmed stop")
	}
	r.must(terminal.Close())
	if err := <-r.watched; !errors.Is(err, port.ErrGone) {
		t.Errorf("Watch returned %v after the unplug, want ErrGone", err)
	}
}

func TestStopDoesNotWaitForAPendingReply(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		cancel := r.begin("home", nil)
		r.pass(time.Second)
		asked := time.Now()
		wantError(t, cancel(), "canceled")
		r.must(r.stop())
		wantElapsed(t, asked, 0)
		r.wantCommands("STOP", "HOME", "STOP")
	})
}

func TestStopGoesAheadOfHungAndQueuedWrites(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		r.wire.Jam(true)
		r.pass(100 * ms) // a poll hangs
		cancel := r.begin("drive", speed(50))
		before := len(r.sim.Lines())
		wantError(t, cancel(), "canceled")
		stopped := make(chan error)
		go func() { stopped <- r.stop() }()
		synctest.Wait()
		r.wire.Jam(false)
		r.must(<-stopped)
		if first := r.sim.Lines()[before]; first.Kind != serialsim.Stop {
			t.Errorf("%q went ahead of the stop", first.Text)
		}
		r.pass(time.Second)
		r.wantCommands("STOP", "STOP")
		r.wantNoFault()
	})
}

func TestStopOnAHungPortSaysSo(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		r.wire.Jam(true)
		wantError(t, r.stop(), `does not take "STOP"`)
		r.pass(2 * time.Second)
		r.wantFault("has hung")
		r.wire.Jam(false)
		r.must(r.stop())
	})
}

func TestAFreshStopSpoilsHalfACommand(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		_, err := r.port.Write(t.Context(), []byte("DRIVE 20\nRANGE?\nDRIVE 10"))
		r.must(err)
		synctest.Wait()
		asked := time.Now()
		r.must(r.stop())
		wantElapsed(t, asked, 0)
		r.must(r.stop())
		r.wantCommands("DRIVE 20", "DRIVE 10"+cancelLine, "STOP", "STOP")
		if r.sim.Moving() || r.commands()[1].Kind != serialsim.Unknown {
			t.Errorf("half a command was obeyed: %s", r.sim.World())
		}
		r.wantNoFault()
	})
}

// A partialWriteConn interrupts one write part of the way through.
type partialWriteConn struct {
	port.Conn
	tear atomic.Pointer[func()]
}

func (c *partialWriteConn) Write(data []byte) (int, error) {
	if tear := c.tear.Swap(nil); tear != nil {
		n, _ := c.Conn.Write(data[:len(data)-2])
		(*tear)()
		synctest.Wait()
		_, err := c.Conn.Write(data[n:])
		return n, err
	}
	return c.Conn.Write(data)
}

func TestStopSpoilsAnInterruptedWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, noPolls...)
		near, far := net.Pipe()
		defer near.Close()
		go r.sim.Serve(far) //nolint:errcheck // it ends with the close
		conn := &partialWriteConn{Conn: near}
		r.open(port.New("/dev/cart", conn))
		r.start()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		conn.tear.Store(new(func() { cancel() }))
		wantError(t, r.Do(ctx, "drive", speed(100)), "canceled")
		r.must(r.stop())
		r.wantCommands("STOP", "DRIVE 10"+cancelLine, "STOP")
		r.wantNoFault()
	})
}

func TestAFreshStopIgnoresAnUnreadReply(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.sim.Noise([]byte("STOPPED\r\n"))
		synctest.Wait()
		r.sim.Silence(true)
		wantError(t, r.stop(), `does not answer "STOP"`)
	})
}

func TestAFreshStopIsNotConfirmedByTheLastOperationsReply(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.sim.DelayNextReply(100 * ms)
		_, err := r.port.Write(t.Context(), []byte("DRIVE 20\n"))
		r.must(err)
		synctest.Wait()
		r.sim.Silence(true)
		wantError(t, r.stop(), `does not answer "STOP"`)

		r.sim.Silence(false)
		r.open(r.port)
		r.must(r.stop())
	}, "^STOPPED", "^OK", "  error: ^ERR\n", "")
}

func TestAnEarlierStopsReplyDoesNotConfirmANewOne(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		r.sim.DropNextReply()
		r.must(r.stop()) // by its repeat, so one reply is still owed
		r.must(r.do("beep"))
		r.sim.DropNextReply()
		r.sim.DropNextReply()
		r.at("STOP", func() { r.sim.Noise([]byte("STOPPED\n")) })
		wantError(t, r.stop(), `does not answer "STOP"`)
	}, noPolls...)
}

func TestAnOperationsReplyDoesNotConfirmAStop(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		r.sim.DelayNextReply(100 * ms)
		wantError(t, r.begin("drive", speed(50))(), "canceled")
		r.sim.Silence(true)
		wantError(t, r.stop(), `does not answer "STOP"`)
	}, slices.Concat(noPolls, []string{"^STOPPED", "^OK"})...)
}

func TestStopRepeatsWhenItsReplyIsLost(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		r.at("STOP", r.sim.DropNextReply)
		r.must(r.stop())
		r.wantCommands("STOP", "STOP", "STOP")
		r.pass(2 * time.Second)
		r.must(r.do("beep"))
		asked := time.Now()
		r.must(r.stop())
		wantElapsed(t, asked, 0)
	})
}

func TestAStopDuringBootCountsOnlyOnceItIsHeard(t *testing.T) {
	for name, edits := range map[string][]string{"with a reply": booting, "without one": slices.Concat(booting, mute)} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				wantError(t, r.stop(), "still starting")
				for r.stop() != nil {
					if time.Since(r.port.ReadyAt()) > time.Second {
						t.Fatal("the stop was never confirmed")
					}
				}
				synctest.Wait()
				if lines := r.commands(); len(lines) == 0 || lines[len(lines)-1].Kind != serialsim.Stop {
					t.Errorf("the stop was confirmed, but the board received %v", lines)
				}
				if name == "without one" && time.Now().Before(r.port.ReadyAt()) {
					t.Error("the stop was confirmed before the board was ready")
				}
			}, edits...)
		})
	}
}

func TestAStopIsSentEvenDuringBoot(t *testing.T) {
	withRig(t, func(_ *testing.T, r *rig) {
		r.open(r.wire.Port("/dev/cart").Booting(time.Minute)) // but this board was not reset
		r.must(r.stop())
		r.wantCommands(cancelLine, "STOP")
	})
}

func TestEnableRefusesAStopThatDoesNotWork(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.must(r.Connect(t.Context()))
		wantError(t, r.Enable(t.Context()), "does not answer \"STOP\" with `^STOPPED` (its last other line was \"what?\")")
	}, "sim:\n", "sim:\n  stop: {reply: \"what?\"}\n")
}
