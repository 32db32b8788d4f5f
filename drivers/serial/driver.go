package serial

import (
	"fmt"
	"time"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/port"
	"s1edge/drivers/serial/internal/protocol"
)

// Driver returns the driver named "serial".
func Driver() driver.Driver { return driver.Driver{Name: "serial", Configure: configure} }

func configure(section conf.Node) driver.Spec {
	p := protocol.Read(section, "driver", "port", "command", "baud", "boot", "log_kb")
	address := port.ConfigureAny(section, 115_200)
	address.Boot = section.Get("boot").Duration(0)
	if stop := section.Get("stop"); !address.IsSerial() && stop.IsMap() && !stop.Get("expect").Exists() {
		stop.Errorf("over a network or to a program, only a reply shows that a stop has arrived; have the device answer it, and add `expect: ^STOPPED`")
	}
	spec := driver.Spec{
		Port:    address,
		Stop:    fmt.Sprintf("Sends %q; the board gives no reply to confirm it.", p.Stop.Send),
		Emulate: func(section conf.Node) driver.Emulator { return emulate(p, address.Boot, section) },
	}
	if p.Stop.Expect != nil {
		spec.Stop = fmt.Sprintf("Sends %q, and waits for a reply that matches %#q.", p.Stop.Send, p.Stop.Expect)
	}
	for _, o := range p.Operations {
		operation := describe(o)
		operation.Timeout = o.Timeout + 6*p.Timeout + time.Second // it may first wait for earlier replies, and for its write
		spec.Operations = append(spec.Operations, operation)
	}
	for _, r := range p.Readings {
		spec.Readings = append(spec.Readings, r.Reading)
	}
	logSize := readLogSize(section.Get("log_kb"), &spec)
	spec.New = func(host driver.Host) driver.Device {
		b := newBoard(p, logSize, host)
		b.buffered = !address.IsSerial()
		return b
	}
	return spec
}

func describe(o *protocol.Operation) driver.Operation {
	operation := driver.Operation{Name: o.Name, Effect: o.Effect, Lasts: o.Lasts, Paced: o.Scales(), Check: func(args driver.Args) error {
		_, err := o.Line(args)
		return err
	}}
	for _, arg := range o.Args {
		operation.Args = append(operation.Args, arg.Arg)
	}
	return operation
}
