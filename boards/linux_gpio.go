package boards

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"syscall"

	"github.com/warthog618/go-gpiocdev"
)

// Lines go beneath Gobot, to the library that it uses itself. Gobot's pins cannot
// be taken as they are, become inputs when they are let go, and hide the kernel's errors.

// A gpioChip is an open /dev/gpiochipN. Its lines outlive it.
type gpioChip interface {
	label() string
	take(offset int, mode Mode) (Line, error)
	consumer(offset int) string
	Close() error
}

// Line implements Hardware.
func (l *linux) Line(pin Pin, mode Mode) (Line, error) {
	if err := l.mismatch(); err != nil {
		return nil, err
	}
	if l.board.FixedPulls && (mode == PulledUp || mode == PulledDown) {
		mode = Floating // its kernel refuses or ignores a pull, so the resistor has to be a real one
	}
	chip, err := l.findChip(pin.Chip)
	if err != nil {
		return nil, err
	}
	defer chip.Close()
	line, err := chip.take(pin.Line, mode)
	if errors.Is(err, syscall.EBUSY) {
		holder := cmp.Or(chip.consumer(pin.Line), "the kernel")
		return nil, fmt.Errorf("it is in use by %q; end that program, turn off the overlay that has the pin, or use another pin", holder)
	} else if err != nil {
		return nil, fmt.Errorf("the kernel refuses line %d of %s: %w; check that no overlay has given the pin another function", pin.Line, pin.Chip, err)
	}
	return line, nil
}

func (l *linux) findChip(label string) (gpioChip, error) {
	paths, _ := filepath.Glob(filepath.Join(l.root, "dev/gpiochip*"))
	var unopened error
	for _, path := range paths {
		chip, err := l.openChip(path)
		if err != nil {
			unopened = cmp.Or(unopened, explainAccess(path, "gpio", err))
			continue
		}
		if chip.label() == label {
			return chip, nil
		}
		_ = chip.Close()
	}
	return nil, cmp.Or(unopened, fmt.Errorf("no /dev/gpiochip* is labelled %s; use the board's own kernel, and in a container, pass those devices in", label))
}

type kernelChip struct{ *gpiocdev.Chip }

func openKernelChip(path string) (gpioChip, error) {
	chip, err := gpiocdev.NewChip(path, gpiocdev.WithConsumer("s1edge"))
	return kernelChip{chip}, err
}

func (c kernelChip) label() string { return c.Label }

func (c kernelChip) consumer(offset int) string {
	info, _ := c.LineInfo(offset)
	return info.Consumer
}

// take gives an output its level in the request itself, so that it never has the other one.
func (c kernelChip) take(offset int, mode Mode) (Line, error) {
	options := []gpiocdev.LineReqOption{gpiocdev.AsIs}
	switch mode {
	case Floating:
		// A kernel that has only the first interface may refuse any bias, as the Nano's does.
		if options = append(options, gpiocdev.AsInput); c.UapiAbiVersion() > 1 {
			options = append(options, gpiocdev.WithBiasDisabled)
		}
	case PulledUp:
		options = append(options, gpiocdev.AsInput, gpiocdev.WithPullUp)
	case PulledDown:
		options = append(options, gpiocdev.AsInput, gpiocdev.WithPullDown)
	case DrivenLow, DrivenHigh:
		options = append(options, gpiocdev.AsOutput(mode.level()))
	}
	line, err := c.RequestLine(offset, options...)
	return kernelLine{line}, err
}

type kernelLine struct{ *gpiocdev.Line }

func (l kernelLine) Read() (int, error)    { return l.Value() }
func (l kernelLine) Write(level int) error { return l.SetValue(level) }
func (l kernelLine) drive(level int) error { return l.Reconfigure(gpiocdev.AsOutput(level)) }
