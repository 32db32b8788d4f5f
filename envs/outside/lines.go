package outside

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"s1edge/runtime/jsonlimit"
)

// Send writes a line to the child, unless ctx is done. A write that has begun is
// given a moment more, since half a line would spoil the stop that follows it.
func (c *Child) Send(ctx context.Context, line []byte) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	_ = c.In.SetWriteDeadline(time.Now().Add(grace / 2))
	_, err := c.In.Write(append(line, '\n'))
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return errors.New("its process does not read its input")
	}
	return err
}

// ErrLineTooLong ends Lines, at a line with too many bytes, values or levels.
// Another call reads on from the next line.
var ErrLineTooLong = errors.New("it printed a line")

// Lines calls handle with each line of the child's output that is not blank, and
// returns why they ended.
func (c *Child) Lines(handle func(line []byte) error) error {
	for {
		line, readErr := c.nextLine()
		if errors.Is(readErr, ErrLineTooLong) {
			return readErr
		}
		if line = bytes.TrimSpace(line); len(line) > 0 {
			if err := handle(line); err != nil {
				return err
			}
		}
		if readErr != nil {
			return c.Explain(fmt.Errorf("it has closed its output: %w", io.EOF))
		}
	}
}

// nextLine refuses a line as soon as it passes a limit, and holds no more of it.
func (c *Child) nextLine() ([]byte, error) {
	if c.output == nil {
		c.output = bufio.NewReaderSize(c.Out, 64<<10)
	}
	var pieces [][]byte
	var meter jsonlimit.Meter
	for size := 0; ; {
		piece, err := c.output.ReadSlice('\n')
		inRefused, goesOn := c.inRefused, errors.Is(err, bufio.ErrBufferFull)
		if c.inRefused = inRefused && goesOn; c.inRefused {
			continue
		} else if inRefused {
			return nil, err
		}
		refusal := meter.Add(piece)
		if size += len(piece); size > MaxMessage {
			refusal = fmt.Errorf("of over %d MiB", MaxMessage>>20)
		}
		if refusal != nil {
			c.inRefused = goesOn
			return nil, fmt.Errorf("%w %w; have it say less", ErrLineTooLong, refusal)
		} else if !goesOn {
			return slices.Concat(append(pieces, piece)...), err
		}
		pieces = append(pieces, slices.Clone(piece))
	}
}

// StopByLine is a stop for a sentinel, which does not know what replies are
// still to come. It sends request until judge recognises the reply to it.
func (c *Child) StopByLine(request []byte, judge func(line []byte) (isReply bool, failure error)) func(context.Context) error {
	answers := make(chan error, 1)
	answer := func(err error) {
		select {
		case answers <- err:
		default:
		}
	}
	go func() {
		err := ErrLineTooLong
		for errors.Is(err, ErrLineTooLong) {
			err = c.Lines(func(line []byte) error {
				if isReply, failure := judge(line); isReply {
					answer(failure)
				}
				return nil
			})
		}
		answer(err)
	}()
	awaited := false
	stopping := semaphore.NewWeighted(1)
	return func(ctx context.Context) error {
		if err := stopping.Acquire(ctx, 1); err != nil {
			return err
		}
		defer stopping.Release(1)
		if !awaited {
			if err := c.Send(ctx, request); err != nil {
				return err
			}
		}
		select {
		case err := <-answers:
			awaited = false
			return err
		case <-ctx.Done():
			awaited = true
			return ErrStopUnanswered
		}
	}
}

// ErrStopUnanswered is a stop that was sent, and has had no reply.
var ErrStopUnanswered = errors.New("it has not answered the stop; it must listen for one while it works")
