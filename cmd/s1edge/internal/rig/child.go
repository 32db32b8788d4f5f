package rig

import (
	"bufio"
	"context"
	"net"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// A ChildLog has the lines that a program reports to the test, such as an MCP server
// that s1edge starts. They come over TCP, since its own streams are s1edge's.
type ChildLog struct {
	Address string // for the program to dial, once

	t     testing.TB
	lines chan string // closed once no process has the connection open
	read  []string
}

// NewChildLog listens until the test ends, and then hangs up.
func NewChildLog(t testing.TB) *ChildLog {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	l := &ChildLog{Address: listener.Addr().String(), t: t, lines: make(chan string, 1024)}
	go func() {
		defer close(l.lines)
		if conn, err := listener.Accept(); err == nil {
			context.AfterFunc(t.Context(), func() { _ = conn.Close() })
			for lines := bufio.NewScanner(conn); lines.Scan(); {
				l.lines <- lines.Text()
			}
		}
	}()
	return l
}

// Await returns the next line that contains text.
func (l *ChildLog) Await(text string) string {
	l.t.Helper()
	return l.await(text, strings.Contains)
}

// AwaitPrefix returns the next line that begins with text.
func (l *ChildLog) AwaitPrefix(text string) string {
	l.t.Helper()
	return l.await(text, strings.HasPrefix)
}

func (l *ChildLog) await(text string, matches func(line, text string) bool) string {
	l.t.Helper()
	for {
		line := l.next("the program to report " + text)
		if line == "" {
			l.t.Fatalf("the program ended without %q, after %q", text, l.read)
		} else if matches(line, text) {
			return line
		}
	}
}

// All waits for the program and its children to end, and returns every line.
func (l *ChildLog) All() []string {
	l.t.Helper()
	for l.next("the program and its children to end") != "" {
		continue
	}
	return slices.Clone(l.read)
}

// next returns "" at the end.
func (l *ChildLog) next(what string) string {
	l.t.Helper()
	line := Await(l.t, what, l.lines)
	if line != "" {
		l.read = append(l.read, line)
	}
	return line
}

// InheritedDescriptors lists those that came through exec: Go marks its own to close there.
func InheritedDescriptors() (inherited []int) {
	for fd := range 1024 {
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
			inherited = append(inherited, fd)
		}
	}
	return inherited
}
