package devicetest

import (
	"bufio"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/grbl/grblsim"
	"s1edge/envs/robot"
	"s1edge/runtime/ending"
)

// listen serves so many clients, and then refuses all others. It returns the device's `port`.
func listen(t *testing.T, clients int, serve func(client int, conn *net.TCPConn)) string {
	listener := rig.Must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client := 1; client <= clients; client++ {
			conn, err := listener.AcceptTCP()
			if client == clients {
				_ = listener.Close()
			}
			if err == nil {
				serve(client, conn)
				_ = conn.Close()
			}
		}
	}()
	return "port: tcp://" + listener.Addr().String()
}

// obey answers as the winch until it has heard a command, and reports whether it did.
func obey(conn *net.TCPConn, lines *bufio.Scanner, until string) bool {
	for lines.Scan() {
		_, _ = io.WriteString(conn, answer(lines.Text()))
		if strings.HasPrefix(lines.Text(), until) {
			return true
		}
	}
	return false
}

// oneClient is a winch that takes a single connection. It tells of the lift, and of the stop after that.
func oneClient(t *testing.T) (port string, heard <-chan bool) {
	events := make(chan bool, 2)
	return listen(t, 1, func(_ int, conn *net.TCPConn) {
		lines := bufio.NewScanner(conn)
		events <- obey(conn, lines, "RAISE")
		events <- obey(conn, lines, "STOP")
		obey(conn, lines, "the end")
	}), events
}

func TestTheStopTakesTheSameConnection(t *testing.T) {
	t.Parallel()
	rig.Each(t, interruptions, func(t *testing.T, how interruption) {
		port, heard := oneClient(t)
		w := newWinch(t, port)
		process := w.Start(run...)
		rig.Await(t, "the lift", heard)
		how.inflict(t, w, process)
		if process.Wait(); !rig.Await(t, "the stop", heard) {
			t.Error("the connection ended without a stop")
		}
		wantEnded(t, w, how.reason, true)
	})
}

func TestAnAddressIsClaimedUnderEachOfItsNames(t *testing.T) {
	t.Parallel()
	port, heard := oneClient(t)
	w := newWinch(t, port)
	process := w.Start(run...)
	rig.Await(t, "the lift", heard)
	newWinch(t, port).Run(run...).Want(t, 2, pidOf(process))
	other := newWinch(t, strings.Replace(port, "127.0.0.1", "LocalHost", 1))
	other.Run("doctor", file, "--model", "rules").Want(t, 1, pidOf(process))
	other.Run("stop", file).Want(t, 0)
	process.Wait()
	wantEnded(t, w, ending.Operator, true)
}

func TestAFailedConnectionLeavesTheStopUnconfirmed(t *testing.T) {
	t.Parallel()
	rig.Each(t, map[string]func(*net.TCPConn){
		"reset, then refused": func(conn *net.TCPConn) { _ = conn.SetLinger(0) },
		"silent":              func(conn *net.TCPConn) { _, _ = io.Copy(io.Discard, conn) },
	}, func(t *testing.T, fail func(*net.TCPConn)) {
		w := newWinch(t, listen(t, 1, func(_ int, conn *net.TCPConn) {
			obey(conn, bufio.NewScanner(conn), "RAISE")
			fail(conn)
		}))
		w.Run(run...).Want(t, 3, "STOP NOT CONFIRMED")
		wantEnded(t, w, ending.DeviceError, false)
	})
	t.Run("refused", func(t *testing.T) {
		t.Parallel()
		port := listen(t, 1, func(int, *net.TCPConn) {})
		_, err := io.ReadAll(rig.Must(net.Dial("tcp", strings.TrimPrefix(port, "port: tcp://")))) // its only client
		rig.Check(t, err)
		w := newWinch(t, port)
		w.Run(run...).Want(t, 3, "connection refused")
		wantEnded(t, w, ending.DeviceError, false)
	})
}

func TestADeviceThatComesBackGetsOnlyItsStop(t *testing.T) {
	t.Parallel()
	rig.Each(t, map[string]bool{"after it hung up": false, "after its connection died in silence": true}, func(t *testing.T, silently bool) {
		second := make(chan string, 1)
		w := newWinch(t, listen(t, 2, func(client int, conn *net.TCPConn) {
			var heard strings.Builder
			if obey(conn, bufio.NewScanner(io.TeeReader(conn, &heard)), "RAISE"); client == 2 {
				second <- heard.String()
			} else if silently {
				dropPackets(t, conn)
			}
		}), rig.Edit{Old: "error: ^ERR", New: "timeout: 1h"}) // so that only the connection can show it
		w.Run(run...).Want(t, 1, "the port is gone")
		wantEnded(t, w, ending.DeviceError, true)
		if heard := rig.Await(t, "the second connection", second); !strings.Contains(heard, "STOP\n") || strings.Contains(heard, "RAISE") {
			t.Errorf("it heard %q", heard)
		}
	})
}

// dropPackets keeps a connection open, and has it acknowledge nothing, as when a host loses its power.
func dropPackets(t *testing.T, conn *net.TCPConn) {
	kept := rig.Must(conn.File())
	t.Cleanup(func() { _ = kept.Close() })
	dropAll := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET}}
	if err := unix.SetsockoptSockFprog(int(kept.Fd()), unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &dropAll); err != nil {
		t.Error(err)
	}
}

func TestAReplyThatWasWaitingDoesNotConfirmTheSentinelsStop(t *testing.T) {
	t.Parallel()
	lifting := make(chan *net.TCPConn, 1)
	w := newWinch(t, listen(t, 1, func(_ int, conn *net.TCPConn) {
		obey(conn, bufio.NewScanner(conn), "RAISE")
		lifting <- conn
		_, _ = io.Copy(io.Discard, conn)
	}))
	w.Edit(file, rig.Edit{Old: "heartbeat: 1s", New: "heartbeat: 5s"})
	process := w.Start(run...)
	conn := rig.Await(t, "the lift", lifting)
	process.Freeze()
	rig.Must(io.WriteString(conn, "STOPPED\n"))
	process.Signal(syscall.SIGKILL)
	process.Wait()
	wantEnded(t, w, ending.RuntimeLost, false)
}

// Its reply could otherwise be on its way when the sentinel takes over, and pass for that of the sentinel's stop.
func TestNothingMovesWhileARepeatedStopIsUnanswered(t *testing.T) {
	t.Parallel()
	owedAtLift := make(chan bool, 1)
	w := newWinch(t, listen(t, 1, func(_ int, conn *net.TCPConn) {
		stops, polls, owed := 0, 0, false
		for lines := bufio.NewScanner(conn); lines.Scan(); {
			switch line := lines.Text(); {
			case line == "STOP":
				if stops++; stops == 1 {
					owed = true
					continue
				}
			case strings.HasPrefix(line, "RAISE"):
				owedAtLift <- owed
			case owed && stops > 1:
				if polls++; polls == 10 {
					owed = false
					_, _ = io.WriteString(conn, "STOPPED\n")
				}
			}
			_, _ = io.WriteString(conn, answer(lines.Text()))
		}
	}), rig.Edit{Old: "error: ^ERR", New: "timeout: 1m"})
	w.Start(run...)
	if rig.Await(t, "the lift", owedAtLift) {
		t.Error("the lift came before the last stop's reply")
	}
}

func TestDoctorWarnsOfMotionOverANetworkAndASimulationStaysOffIt(t *testing.T) {
	t.Parallel()
	const warning = "only a watchdog in the device"
	var clients atomic.Int32
	w := newWinch(t, listen(t, 10, func(_ int, conn *net.TCPConn) {
		clients.Add(1)
		obey(conn, bufio.NewScanner(conn), "the end")
	}))
	w.Run("tools", file).Want(t, 0)
	if w.Run("run", file, "--sim").Want(t, 0); clients.Load() > 0 {
		t.Error("the device was called")
	}
	w.Run("doctor", file, "--model", "rules").Want(t, 0, warning, "reads height_cm 0")
	w.Run("stop", file).Want(t, 0, "winch confirmed")
	w.Edit(file, rig.Edit{Old: "lasts: 1h", New: "lasts: 1h\n        effect: switches"})
	if said := w.Run("doctor", file, "--model", "rules").Want(t, 0).Stdout; strings.Contains(said, warning) {
		t.Errorf("nothing moves, and it said:\n%s", said)
	}
}

func TestTheSentinelStopsGRBLOverTheNetwork(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	name := w.WriteExample("gantry", rig.Add("sentinel: {heartbeat: 5s}"))
	machine := rig.Must(robot.Load(w.Path(name))).Emulators()["gantry"].(*grblsim.Machine)
	spinning := make(chan struct{}, 1)
	port := listen(t, 1, func(_ int, conn *net.TCPConn) { _ = machine.Serve(watched{conn, machine, spinning}) })
	w.Edit(name, rig.Edit{Old: "port: /dev/ttyUSB0", New: port + "\n    timeout: 10s"})
	process := w.Start("run", name, "--model", "rules")
	rig.Await(t, "the spindle", spinning)
	process.Signal(syscall.SIGKILL)
	process.Wait()
	if wantEnded(t, w, ending.RuntimeLost, true); machine.Moving() || machine.Spinning() {
		t.Error(machine.World())
	}
}

// watched tells when a machine comes back for more with its spindle on.
type watched struct {
	*net.TCPConn
	machine  *grblsim.Machine
	spinning chan<- struct{}
}

func (w watched) Read(buffer []byte) (int, error) {
	if w.machine.Spinning() && len(w.spinning) == 0 {
		w.spinning <- struct{}{}
	}
	return w.TCPConn.Read(buffer)
}
