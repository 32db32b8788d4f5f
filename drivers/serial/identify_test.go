package serial_test

import (
	"bufio"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/port/porttest"
)

func TestOnlyABoardThatAnswersEveryQueryOddlyIsAnotherDevice(t *testing.T) {
	for name, board := range map[string]struct {
		answers map[string]string
		logs    time.Duration
		wrong   bool
	}{
		"a printer":           {answers: map[string]string{"RANGE?": "echo:what?", "BUMPER?": "echo:what?"}, wrong: true},
		"silence":             {},
		"one good answer":     {answers: map[string]string{"RANGE?": "RANGE 5", "BUMPER?": "what?"}},
		"its own error":       {answers: map[string]string{"RANGE?": "ERR 1", "BUMPER?": "ERR 1"}},
		"one odd answer":      {answers: map[string]string{"RANGE?": "what?"}},
		"a slow log":          {logs: time.Second},
		"a fast log":          {logs: 7 * ms},
		"the wrong baud rate": {answers: map[string]string{"RANGE?": "\xff\xfe", "BUMPER?": "\xff\xfe"}},
	} {
		synctest.Test(t, func(t *testing.T) {
			r, wire := newRig(t), porttest.NewWire()
			defer time.Sleep(3 * time.Second) // for the log to end
			defer wire.Unplug()
			r.open(wire.Port("/dev/cart"))
			go func() {
				for lines := bufio.NewScanner(wire.Device()); lines.Scan(); {
					_, _ = io.WriteString(wire.Device(), board.answers[lines.Text()]+"\n")
				}
			}()
			go func() {
				for err := error(nil); err == nil && board.logs > 0; time.Sleep(board.logs) {
					_, err = io.WriteString(wire.Device(), "[debug] loop\n")
				}
			}()
			err := r.Connect(t.Context())
			if _, wrong := errors.AsType[driver.WrongDeviceError](err); err == nil || wrong != board.wrong {
				t.Errorf("%s: %v, and taken for another device: %t", name, err, wrong)
			}
		})
	}
}
