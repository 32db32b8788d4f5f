package boardsim

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"s1edge/boards"
)

func newPi() (*Board, *Process, *boards.Header) {
	pi, _ := boards.Named("pi4")
	board := New(pi)
	process := board.NewProcess()
	return board, process, boards.NewHeader(pi, process)
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestOutputsOutliveTheirProcess(t *testing.T) {
	board, process, header := newPi()
	must(t, header.DigitalWrite("11", 1), header.PwmWrite("12", 255))
	process.Kill()
	if header.DigitalWrite("11", 0) == nil || header.PwmWrite("12", 0) == nil {
		t.Error("a dead process could write")
	}
	level, driven := board.Output("11")
	if width, _ := board.Pulse("12"); level != 1 || !driven || width != boards.MotorPeriod {
		t.Errorf("it left level %d (driven: %t) and a pulse of %s", level, driven, width)
	}

	must(t, boards.NewHeader(board.Board, board.NewProcess()).DigitalWrite("11", 0))
	if level, _ := board.Output("11"); level != 0 {
		t.Error("the next process did not take the pin over")
	}
}

func TestAFailureLastsUntilItIsLifted(t *testing.T) {
	board, _, header := newPi()
	board.Fail(syscall.EIO)
	if err := header.DigitalWrite("11", 1); !errors.Is(err, syscall.EIO) || len(board.Events()) > 0 {
		t.Errorf("writing gives %v, and puts out %v", err, board.Events())
	}
	board.Fail(nil)
	must(t, header.DigitalWrite("11", 1))
}

func TestAPulseMustFitItsPeriod(t *testing.T) {
	board, _, header := newPi()
	pwm, err := header.PWM("12")
	must(t, err, pwm.SetPulse(time.Millisecond, 20*time.Millisecond))
	refused := pwm.SetPulse(2*time.Millisecond, time.Millisecond)
	if width, _, _ := pwm.Pulse(); refused == nil || width != time.Millisecond || len(board.Events()) != 1 {
		t.Errorf("the error is %v, and the pulse %s", refused, width)
	}
}

func TestAnObserverSeesTheBoardAfterEachEvent(t *testing.T) {
	board, _, header := newPi()
	must(t, header.DigitalWrite("11", 0))
	var seen []int
	stop := board.Observe(func(Event) {
		level, _ := board.Output("11")
		seen = append(seen, level)
	})
	must(t, header.DigitalWrite("11", 1), header.DigitalWrite("11", 0))
	stop()
	if must(t, header.DigitalWrite("11", 1)); !slices.Equal(seen, []int{1, 0}) {
		t.Errorf("it saw %v", seen)
	}
}

// registers is a chip whose first byte written says where to go on.
type registers struct {
	values [8]byte
	at     byte
}

func (r *registers) Write(data []byte) error {
	r.at = data[0]
	copy(r.values[r.at:], data[1:])
	return nil
}

func (r *registers) Read(into []byte) error {
	copy(into, r.values[r.at:])
	return nil
}

func TestSMBusCallsReachAChipWhileItIsPlugged(t *testing.T) {
	board, _, header := newPi()
	chip := &registers{}
	address := board.Plug(boards.I2CAddress{Bus: -1, Address: 0x48}, chip)
	bus, err := header.GetI2cConnection(0x48, -1)
	must(t, err, bus.WriteByteData(0, 1), bus.WriteWordData(1, 0x0302), bus.WriteBlockData(3, []byte{4, 5}))
	block := make([]byte, 5)
	word, wordErr := bus.ReadWordData(3)
	must(t, wordErr, bus.ReadBlockData(0, block))
	if !slices.Equal(block, []byte{1, 2, 3, 4, 5}) || word != 0x0504 {
		t.Errorf("it read %v and %#x", block, word)
	}
	if events := board.Events(); len(events) != 3 || events[0].I2C != address || address.Bus != 1 {
		t.Errorf("the events are %+v, want the three writes to %s", events, address)
	}

	board.Plug(address, nil)
	if _, err := bus.ReadByte(); !errors.Is(err, syscall.EREMOTEIO) {
		t.Errorf("a missing chip gives %v", err)
	}
}

func TestAQuantityMayBeRequiredBeforeItIsProvided(t *testing.T) {
	board, _, _ := newPi()
	var missed []string
	for _, name := range []string{"base.travel", "base.trvael"} {
		board.Require(name, func(provided []string) { missed = append(missed, fmt.Sprint(name, provided)) })
	}
	board.Provide("base.travel", func() float64 { return 7 })
	board.Complete()
	if travel, _ := board.Quantity("base.travel"); travel != 7 || !slices.Equal(missed, []string{"base.trvael[base.travel]"}) {
		t.Errorf("the quantity is %v, and these were missed: %q", travel, missed)
	}
}
