package console

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"
	"time"
)

// A Keyboard gives the lines that a person types, less the space around them. It closes when the input ends.
type Keyboard <-chan string

// NewKeyboard starts to read input.
func NewKeyboard(input io.Reader) Keyboard {
	typed := make(chan string)
	go func() {
		defer close(typed)
		for lines := bufio.NewScanner(input); lines.Scan(); {
			typed <- strings.TrimSpace(lines.Text())
		}
	}()
	return typed
}

// Line waits for the next line.
func (k Keyboard) Line(ctx context.Context) (string, error) {
	select {
	case line, more := <-k:
		if !more {
			return "", errors.New("standard input has ended")
		}
		return line, nil
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

// skipEnters drops each Enter alone until none has come for a while, since one that was typed
// before a question is no answer to it. It returns the first line that says something, if any.
func (k Keyboard) skipEnters(ctx context.Context, quiet time.Duration) string {
	for {
		waiting, cancel := context.WithTimeout(ctx, quiet)
		line, err := k.Line(waiting)
		if cancel(); err != nil || line != "" {
			return line
		}
	}
}

// skipToStop is skipEnters for every line but a stop.
func (k Keyboard) skipToStop(ctx context.Context, quiet time.Duration) string {
	for {
		if line := k.skipEnters(ctx, quiet); line == "" || strings.EqualFold(line, "stop") {
			return line
		}
	}
}

// Confirm warns, and reports whether the person then says yes. Enter alone is a no.
func (k Keyboard) Confirm(ctx context.Context, printer *Printer, warning string) bool {
	printer.Tell("WARNING", warning)
	printer.Tell("type", "yes to go on")
	line, _ := k.Line(ctx)
	if strings.EqualFold(line, "yes") || strings.EqualFold(line, "y") {
		return true
	}
	printer.Tell("end", "that was no yes, so nothing was changed")
	return false
}
