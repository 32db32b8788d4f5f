package grbl

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/port/porttest"
)

// A script is a controller that says its banner, and has one answer to ? and one to $I.
type script struct{ banner, status, build string }

func (s script) play(wire io.ReadWriter) {
	say := func(lines string) { _, _ = io.WriteString(wire, lines+"\r\n") } // the read meets the same failure
	time.Sleep(100 * time.Millisecond)
	say(s.banner)
	for input, line := bufio.NewReader(wire), ""; ; {
		switch b, err := input.ReadByte(); {
		case err != nil:
			return
		case b == '?':
			say(s.status)
		case b != '\n':
			line += string(b)
		default:
			if line == "$I" {
				say(s.build)
			}
			say("ok")
			line = ""
		}
	}
}

func TestConnectNamesOtherFirmware(t *testing.T) {
	const atRest, fluidBuild = "<Idle|MPos:0.000,0.000,0.000|FS:0,0>", "[VER:3.7 FluidNC v3.7.10:]\r\n[OPT:PHS]"
	for _, c := range []struct {
		want string
		script
	}{
		{"it runs FluidNC", script{"Grbl 3.7 [FluidNC v3.7.10 (wifi) '$' for help]", atRest, fluidBuild}},
		{"it runs FluidNC", script{"", atRest, fluidBuild}},                                  // it did not restart
		{"it runs FluidNC", script{"Grbl 3.7 ['$' for help]", atRest, fluidBuild}},           // its owner changed the banner
		{"it runs FluidNC", script{"ets Jun  8 2016\r\n[MSG:INFO: FluidNC v3.4.1]", "", ""}}, // it is still starting
		{"it runs grblHAL", script{"GrblHAL 1.1f ['$' or '$HELP' for help]", "<Alarm:11|MPos:0.000,0.000,0.000|FS:0,0>", ""}},
		{"it runs grblHAL", script{"Grbl 1.1f ['$' for help]", atRest, "[VER:1.1f.20250225:]\r\n[FIRMWARE:grblHAL]"}},
		{"it runs GRBL 0.9j", script{"Grbl 0.9j ['$' for help]", "<Idle,MPos:0.000,0.000,0.000,WPos:0.000,0.000,0.000>", ""}},
		{"it runs Marlin", script{"start\r\necho:Marlin 2.1.2", "", ""}},
		{`something there said "READY"`, script{"READY", "", ""}},
	} {
		synctest.Test(t, func(t *testing.T) {
			spec, _ := configureText(testFile)
			r := &rig{t: t, spec: spec, wire: porttest.NewWire()}
			defer r.wire.Unplug()
			r.open(2 * time.Second)
			go c.play(r.wire.Device())
			err := r.Connect(r.ctx)
			if _, other := errors.AsType[driver.WrongDeviceError](err); !other || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "cable") {
				t.Errorf("%q: got %v, want %q and no word of cables", c.script, err, c.want)
			}
		})
	}
}
