package boards_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"gobot.io/x/gobot/v2/drivers/gpio"

	"s1edge/boards"
	"s1edge/boards/boardsim"
)

func newPi() *boardsim.Board {
	pi, _ := boards.Named("pi4")
	return boardsim.New(pi)
}

func headerOn(board *boardsim.Board) *boards.Header {
	return boards.NewHeader(board.Board, board.NewProcess())
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func wantLevels(t *testing.T, board *boardsim.Board, want string) {
	t.Helper()
	var levels []int
	for _, event := range board.Events() {
		levels = append(levels, event.Level)
	}
	if fmt.Sprint(levels) != want {
		t.Errorf("the levels were %v, want %s", levels, want)
	}
}

func TestAnInvertedGobotRelayNeverGlitchesOn(t *testing.T) {
	board := newPi()
	relay := gpio.NewRelayDriver(headerOn(board), "GPIO17", gpio.WithRelayInverted())
	must(t, relay.Start(), relay.Off(), relay.On())
	wantLevels(t, board, "[1 1 0]")
}

func TestReadingAndClosingLeaveAnOutputDriven(t *testing.T) {
	board := newPi()
	first, second := headerOn(board), headerOn(board)
	must(t, first.DigitalWrite("11", 1))
	for _, header := range []*boards.Header{first, second} {
		read, err := header.DigitalRead("GPIO17")
		must(t, err, header.Finalize(), header.Close())
		if level, driven := board.Output("11"); read != 1 || level != 1 || !driven {
			t.Errorf("it read %d, and left the pin at %d, driven: %t", read, level, driven)
		}
	}
}

func TestAPinThatWasReadCanBeWritten(t *testing.T) {
	board := newPi()
	header := headerOn(board)
	_, err := header.DigitalRead("11")
	must(t, err, header.DigitalWrite("11", 255))
	wantLevels(t, board, "[1 1]")
}

func TestAnInputReadsItsPullUntilItIsConnected(t *testing.T) {
	board := newPi()
	header, pressed := headerOn(board), false
	board.Wire("13", func() (int, bool) { return 0, pressed })
	must(t, header.Input("13", boards.PulledUp))
	open, openErr := header.DigitalRead("13")
	pressed = true
	closed, closedErr := header.DigitalRead("13")
	if must(t, openErr, closedErr); open != 1 || closed != 0 {
		t.Errorf("it read %d when open, and %d when closed", open, closed)
	}
}

func TestPwmWriteScalesToTheMotorPeriod(t *testing.T) {
	board := newPi()
	header := headerOn(board)
	for duty, want := range map[byte]time.Duration{0: 0, 51: boards.MotorPeriod / 5, 255: boards.MotorPeriod} {
		must(t, header.PwmWrite("GPIO18", duty))
		if width, period := board.Pulse("12"); width != want || period != boards.MotorPeriod {
			t.Errorf("a duty of %d gives %s in %s", duty, width, period)
		}
	}
	if err := header.PwmWrite("11", 1); err == nil || !strings.Contains(err.Error(), "cannot do PWM") {
		t.Errorf("PWM on a plain pin gives %v", err)
	}
}

func TestABusyPinIsNamedAndTriedAgain(t *testing.T) {
	board := newPi()
	first, second := headerOn(board), headerOn(board)
	must(t, first.DigitalWrite("11", 1))
	if err := second.DigitalWrite("11", 0); err == nil || !strings.Contains(err.Error(), "pin 11 (GPIO17): it is in use") {
		t.Errorf("writing a busy pin gives %v", err)
	}
	must(t, first.Close(), second.DigitalWrite("11", 0))
	wantLevels(t, board, "[1 1 0 0]")
}

func TestAClosedHeaderPutsOutNothing(t *testing.T) {
	board := newPi()
	header := headerOn(board)
	must(t, header.Close(), header.Close())
	_, busErr := header.GetI2cConnection(0x40, -1)
	for i, err := range []error{header.DigitalWrite("11", 1), header.PwmWrite("12", 1), header.Input("13", boards.PulledUp), busErr} {
		if err == nil {
			t.Errorf("call %d worked", i)
		}
	}
	wantLevels(t, board, "[]")
}
