package port

import (
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"s1edge/drivers/conf"
)

const tcpScheme = "tcp://"

// An Address says where a device is: on a serial port at 8N1, across a network, or behind a program.
type Address struct {
	Path    string // of a serial port, or tcp://HOST:PORT; with a Command it only names that in messages
	Baud    int
	Boot    time.Duration // how long the device takes to start, if opening the port resets it
	Command *Command      // nil unless the device is a program
}

// Configure reads the `port` and `baud` keys of a device that must be on a serial port.
func Configure(section conf.Node, defaultBaud int) *Address {
	node := section.Need("port", "/dev/ttyACM0")
	if strings.Contains(node.Text(), "://") {
		node.Errorf("this driver needs a serial port; write it like /dev/ttyACM0")
	}
	return &Address{Path: node.Path(), Baud: section.Get("baud").IntIn(300, 12_000_000, defaultBaud)}
}

// ConfigureNetwork is Configure for a device whose `port` may also be tcp://HOST:PORT.
func ConfigureNetwork(section conf.Node, defaultBaud int) *Address {
	node := section.Get("port")
	if !strings.Contains(node.Text(), "://") {
		return Configure(section, defaultBaud)
	}
	host, service, err := net.SplitHostPort(strings.TrimPrefix(strings.ToLower(node.Text()), tcpScheme))
	number, _ := strconv.ParseUint(service, 10, 64)
	if err != nil || host == "" || strings.ContainsAny(host, "/@ ") || number == 0 || number > 65535 {
		node.Errorf("port is neither a path nor a TCP address; write it like tcp://192.168.1.40:23")
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		host = ip.Unmap().String()
	}
	refuseBaud(section)
	return &Address{Path: tcpScheme + net.JoinHostPort(host, strconv.FormatUint(number, 10)), Baud: defaultBaud}
}

// ConfigureAny is ConfigureNetwork for a device that may have a `command` in place of its `port`.
func ConfigureAny(section conf.Node, defaultBaud int) *Address {
	node := section.Get("command")
	if !node.Exists() {
		return ConfigureNetwork(section, defaultBaud)
	}
	if section.Get("port").Exists() {
		node.Errorf("a device has a `port` or a `command`; remove one of them")
	}
	refuseBaud(section)
	command := &Command{Dir: node.Folder()}
	if node.IsList() {
		for _, argument := range node.Items() {
			command.Args = append(command.Args, argument.Text())
		}
	}
	if len(command.Args) == 0 || command.Args[0] == "" {
		node.Errorf("command must be a list, since no shell reads it; write it like [python3, device.py]")
		command.Args = []string{""}
	}
	// Its arguments stay out of messages, since they may hold a password.
	return &Address{Path: "the link to " + filepath.Base(command.Args[0]), Baud: defaultBaud, Command: command}
}

func refuseBaud(section conf.Node) {
	if baud := section.Get("baud"); baud.Exists() {
		baud.Errorf("only a serial port has a baud rate; remove `baud`")
	}
}

// IsNetwork reports whether the device is reached over TCP.
func (a Address) IsNetwork() bool { return strings.HasPrefix(a.Path, tcpScheme) }

// IsSerial reports whether the device is on a serial port. On no other does a write show that it has left.
func (a Address) IsSerial() bool { return a.Command == nil && !a.IsNetwork() }

// Identity names the device for a claim, and says whether it may be there. It
// is empty for a serial port that is not plugged in. It asks no name server.
func (a Address) Identity() (identity string, present bool) {
	switch {
	case a.Command != nil:
		return a.Command.identity(), a.Command.running()
	case a.IsNetwork():
		return a.Path, true
	}
	return Identity(a.Path)
}

// Resolve puts a host's number in place of its name, so that its Identity is the
// same through any of its names. It returns any other address as it is.
func (a Address) Resolve() (Address, error) {
	if !a.IsNetwork() {
		return a, nil
	}
	found, err := net.ResolveTCPAddr("tcp", strings.TrimPrefix(a.Path, tcpScheme))
	if err != nil {
		return a, fmt.Errorf("cannot find %s: %w; check `port:`, or write the host's IP address there", a.Path, err)
	}
	a.Path = tcpScheme + found.String()
	return a, nil
}
