package disttest

import (
	"flag"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/driver"
	"s1edge/drivers/serial/serialsim"
)

var (
	roots    = flag.String("roots", "", "the `folder` that .ci/systemd-root wrote")
	versions = flag.String("systemd", "", "the VERSION:SUITE `pairs` that it was given")
)

// A service is the installed unit, serving a cart that is emulated outside its machine.
type service struct {
	machine
	cart *serialsim.Board
}

const (
	unit = " s1edge@cart"
	ctl  = "s1edge ctl --broker mqtt://127.0.0.1 "
	// The line that ends what the unit has for every systemd.
	newerDirectives = "# systemd 237 logs these as unknown"
)

func TestTheUnitUnderSystemd(t *testing.T) {
	if *roots == "" {
		t.Skip("it boots Debian under qemu; run `make test-systemd`")
	}
	for pair := range strings.FieldsSeq(*versions) {
		version, _, _ := strings.Cut(pair, ":")
		t.Run(version, func(t *testing.T) {
			s := install(t, version)
			for _, part := range []struct {
				name string
				test func(service)
			}{
				{"a task completes in the sandbox", service.completesATask},
				{"and without what 237 does not know", service.completesATaskWithoutNewerDirectives},
				{"systemctl stop stops the cart", service.stops},
				{"a crash is restarted", service.survivesACrash},
				{"so is the loss of both processes", service.survivesAKill},
				{"and a hang", service.survivesAHang},
				{"a bad file is not restarted", service.givesUpOnABadFile},
				{"doctor finds an adapter with no port", service.missesItsPort},
			} {
				t.Run(part.name, func(t *testing.T) {
					s.T = t
					defer func() {
						if journal := s.sh("systemctl stop" + unit + "; systemctl reset-failed; " + journal); t.Failed() {
							t.Log(journal)
						}
					}()
					s.sh("journalctl -n 0 --show-cursor | sed -n 's/^-- cursor: //p' >/run/cursor")
					part.test(s)
				})
			}
		})
	}
}

// journal prints the unit's log since the part began, without Go's stack traces.
const journal = `journalctl --sync; journalctl --after-cursor "$(cat /run/cursor)" -o cat -u` + unit + ` | grep -Ev '0x|^goroutine|^$' || true`

func install(t *testing.T, version string) service {
	workspace := rig.New(t)
	robot := workspace.Example("cart", slices.Concat(rig.StationaryCart, rig.CartTimeouts("10s", "30s"), []rig.Edit{rig.Add("sentinel: {heartbeat: 3s}")})...)
	workspace.Edit(robot.File, rig.Edit{Old: robot.Port("base"), New: "/dev/ttyUSB0"})
	workspace.Write("cart.env", "S1EDGE_FLAGS=--listen=8470 --broker mqtt://127.0.0.1 --model rules\n")
	m := boot(t, filepath.Join(*roots, version+".cpio"), robot.Port("base"), released(t, "s1edge_*_amd64.deb"), workspace.Path(robot.File), workspace.Path("cart.env"))
	first, _, _ := strings.Cut(m.sh("systemctl --version", "systemd "+version+" "), "\n")
	t.Log(first)
	m.sh("dpkg -i /test/*.deb && cp /test/cart.yaml /etc/s1edge && install -m 600 /test/cart.env /etc/s1edge")
	m.await("test -c /dev/ttyUSB0")
	m.sh("udevadm trigger --action=add --subsystem-match=usb-serial --subsystem-match=tty && udevadm settle")
	m.sh("udevadm info /dev/ttyUSB0 && test $(cat /sys/bus/usb-serial/devices/ttyUSB0/latency_timer) = 1", "ID_MM_PORT_IGNORE=1")
	if said := m.sh("systemd-analyze verify --man=no" + unit + ".service"); said != "" {
		t.Error(said)
	}
	return service{m, robot.Board("base")}
}

// drive starts the unit, and returns once the cart is under way.
func (s service) drive() {
	s.Helper()
	s.cart.SetReading("range_cm", driver.Number(200))
	driving := rig.NextLine(s, s.cart, serialsim.Operation)
	s.sh("systemctl start" + unit)
	s.await(ctl + "list | grep -q 'cart.*idle'")
	s.sh(ctl + "start cart dock")
	rig.Await(s, "the cart to drive", driving)
}

func (s service) wantStopped() {
	if s.Helper(); s.cart.Moving() {
		s.Error("the cart drives on")
	}
}

// wantRestart does harm to a unit whose cart is driving.
func (s service) wantRestart(fault string, logged ...string) {
	s.Helper()
	s.drive()
	before := len(s.cart.Lines())
	s.sh(fault)
	s.await("test $(systemctl show -p NRestarts -p StatusText" + unit + " | grep -cxE 'NRestarts=1|StatusText=idle') = 2")
	s.sh(journal, logged...)
	s.wantStopped()
	if slices.ContainsFunc(s.cart.Lines()[before:], func(line serialsim.Line) bool { return line.Kind == serialsim.Operation }) {
		s.Error("the restart moved the cart")
	}
}

func (s service) completesATask() {
	s.drive()
	s.sh("cat /proc/$(systemctl show --value -p MainPID"+unit+")/status", "Seccomp:\t2", "NoNewPrivs:\t1", "CapBnd:\t0000000000000000")
	s.cart.SetReading("range_cm", driver.Number(10))
	s.await("XDG_STATE_HOME=/var/lib s1edge trace show last | grep completed")
	s.wantStopped()
}

func (s service) completesATaskWithoutNewerDirectives() {
	const shipped, override = " /lib/systemd/system/s1edge@.service", " /run/systemd/system/s1edge@.service"
	s.sh("rm -r /var/lib/s1edge; sed '/^" + newerDirectives + "/,$d'" + shipped + " >" + override + " && systemctl daemon-reload")
	defer s.sh("rm" + override + " && systemctl daemon-reload")
	s.sh("systemctl show -p ProtectHostname"+unit, "=no")
	s.completesATask()
}

func (s service) stops() {
	s.drive()
	s.sh("systemctl stop"+unit+" && systemctl show -p Result"+unit, "Result=success")
	s.wantStopped()
}

// Go takes a SIGSEGV from outside for a fault of its own.
func (s service) survivesACrash() {
	s.sh("echo '|/bin/touch /run/dumped' >/proc/sys/kernel/core_pattern")
	s.wantRestart("systemctl kill --kill-who=main -s SEGV"+unit, "SIGSEGV", "runtime_lost")
	// With no sentinel to kill it, an idle one goes on to its own end.
	s.sh("systemctl kill --kill-who=main -s SEGV" + unit)
	s.await("systemctl show -p NRestarts" + unit + " | grep -x NRestarts=2")
	s.sh(journal, "status=6/ABRT")
	s.sh("test ! -e /run/dumped")
}

func (s service) survivesAKill() {
	s.wantRestart("systemctl kill -s STOP"+unit+" && systemctl kill -s KILL"+unit, "status=9/KILL", "base confirmed")
}

// The sentinel is frozen too, so only the watchdog is left to notice.
func (s service) survivesAHang() {
	s.wantRestart("systemctl kill -s STOP"+unit, "Watchdog timeout", "base confirmed")
}

func (s service) givesUpOnABadFile() {
	defer s.sh("cp /test/cart.yaml /etc/s1edge")
	s.sh("echo 'devcies: {}' >>/etc/s1edge/cart.yaml && ! systemctl start" + unit)
	// One that is to be restarted is activating, and not failed.
	s.sh("systemctl show -p ActiveState -p NRestarts -p ExecMainStatus"+unit, "ActiveState=failed", "NRestarts=0", "ExecMainStatus=2")
	s.sh(journal, "devcies")
}

func (s service) missesItsPort() {
	const doctor = "! HOME=/root s1edge doctor /etc/s1edge/cart.yaml --model rules"
	if said := s.sh("sed -i s/ttyUSB0/ttyUSB7/ /etc/s1edge/cart.yaml; "+doctor, "does not exist"); strings.Contains(said, "has no port") {
		s.Error(said)
	}
	s.sh("cp /test/cart.yaml /etc/s1edge; cd /sys/bus/usb/drivers/ftdi_sio && echo *:* >unbind")
	s.sh(doctor, "the FT232 adapter at USB", "has no port: this kernel may lack its driver")
}
