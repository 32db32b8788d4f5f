package grblsim

import (
	"bufio"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// A bench talks to a machine byte by byte.
type bench struct {
	*Machine
	t     *testing.T
	wire  net.Conn
	lines chan reply
}

type reply struct {
	at   time.Time
	text string
}

func (h reply) String() string { return strings.TrimSpace(h.text) }

func onBench(t *testing.T, config Config, test func(*bench)) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		defer near.Close()
		b := &bench{New(config), t, near, make(chan reply, 1000)}
		go b.Serve(far) //nolint:errcheck // it ends with the pipe
		go func() {
			for reader := bufio.NewReader(near); ; {
				line, err := reader.ReadString('\n')
				if err != nil {
					return
				}
				b.lines <- reply{time.Now(), line}
			}
		}()
		test(b)
	})
}

func (b *bench) write(text string) {
	if _, err := b.wire.Write([]byte(text)); err != nil {
		b.t.Fatal(err)
	}
	synctest.Wait()
}

func (b *bench) receive() (lines []reply) {
	for synctest.Wait(); len(b.lines) > 0; {
		lines = append(lines, <-b.lines)
	}
	return lines
}

// send returns what is said in the time that follows, with a space for each line ending.
func (b *bench) send(text string, wait time.Duration) string {
	b.write(text)
	time.Sleep(wait)
	var said []string
	for _, line := range b.receive() {
		said = append(said, line.String())
	}
	return strings.TrimSpace(strings.Join(said, " "))
}
