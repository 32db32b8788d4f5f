package policy_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"s1edge/drivers/internal/testkit"
	"s1edge/drivers/policy"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func listen(t *testing.T, path string) (*policy.Socket, error) {
	socket := policy.NewSocket(path)
	t.Cleanup(socket.Close)
	return socket, socket.Listen()
}

func TestTheFileIsPrivateAndReplacesOnlyAStaleSocket(t *testing.T) {
	t.Chdir(t.TempDir())
	const path = "@p" // which would be abstract, if it were taken as it is
	stale, err := net.ListenUnix("unix", &net.UnixAddr{Name: "./" + path})
	testkit.Must(t, err)
	stale.SetUnlinkOnClose(false)
	stale.Close()
	socket, err := listen(t, path)
	testkit.Must(t, err)
	if file, err := os.Stat(path); err != nil || file.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v (%v)", file, err)
	}
	_, err = listen(t, path)
	testkit.WantError(t, err, "is in use")

	var clients [2]net.Conn
	for i := range clients {
		clients[i], err = net.Dial("unix", "./"+path)
		testkit.Must(t, err)
		defer clients[i].Close()
	}
	if said, _ := io.ReadAll(clients[1]); string(said) != `{"error":"another policy is connected; end that one first"}`+"\n" {
		t.Errorf("the second client got %q", said)
	}
	socket.Publish(policy.Joints{"pan": 1.5})
	if line, _ := bufio.NewReader(clients[0]).ReadString('\n'); line != `{"seq":1,"following":false,"task":"","joints":{"pan":1.5}}`+"\n" {
		t.Errorf("the first got %q", line)
	}
	socket.Close()
	if _, err := os.Lstat(path); !os.IsNotExist(err) {
		t.Errorf("the file was left: %v", err)
	}

	testkit.Must(t, os.WriteFile("notes", []byte("mine"), 0o600))
	_, err = listen(t, "notes")
	testkit.WantError(t, err, "is no socket")
	if kept, _ := os.ReadFile("notes"); string(kept) != "mine" {
		t.Errorf("the file holds %q", kept)
	}
}

// A pair is a socket and its client, in virtual time.
type pair struct {
	*policy.Socket
	conn  net.Conn
	lines *bufio.Reader
}

func withPair(t *testing.T, test func(*testing.T, pair)) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		p := pair{policy.NewSocket("unused"), far, bufio.NewReader(far)}
		defer p.Close()
		p.Admit(near)
		test(t, p)
	})
}

func (p pair) tick() string {
	p.Publish(policy.Joints{"pan": 0})
	line, _ := p.lines.ReadString('\n')
	return line
}

func (p pair) say(lines ...string) {
	fmt.Fprintln(p.conn, strings.Join(lines, "\n"))
	synctest.Wait()
}

func goal(seq int, pan string) string {
	return fmt.Sprintf(`{"seq": %d, "joints": {"pan": %s}}`, seq, pan)
}

func TestOnlyASoundGoalForAFreshLineOfThisStepCounts(t *testing.T) {
	withPair(t, func(t *testing.T, p pair) {
		p.tick()
		p.say(goal(1, "9"))
		step := p.Begin(t.Context(), "wave", time.Second)
		p.tick()
		p.say(goal(2, "4"), goal(2, "5"), goal(1, "9"), goal(3, "9"), `{"joints": {"pan": 9}}`,
			goal(2, "NaN"), goal(2, "null"), goal(2, `9, "tail": 9`), `{"seq": 2}`, strings.Repeat(" ", 4096)+goal(2, "9"))
		if got, last, err := step.Take(); got.Joints["pan"] != 5 || last || err != nil {
			t.Errorf("took %v, %t, %v", got, last, err)
		}
		time.Sleep(policy.Fresh)
		p.say(goal(2, "9"))
		if got, _, err := step.Take(); got.Joints != nil || err != nil {
			t.Errorf("later it took %v, %v", got, err)
		}
		time.Sleep(time.Second - policy.Fresh)
		_, _, err := step.Take()
		testkit.WantError(t, err, "no goal that counts for 1s")
		if got, want := step.End(), (policy.Tally{Goals: 11, Malformed: 5, Stale: 4, Overtaken: 1, Oldest: policy.Fresh}); got != want {
			t.Errorf("the tally is %+v, want %+v", got, want)
		}
	})
}

func TestDoneEndsOnlyTheStepThatItWasFor(t *testing.T) {
	const done = `{"done": true}`
	withPair(t, func(t *testing.T, p pair) {
		p.say(done)
		step := p.Begin(t.Context(), "first", time.Second)
		want := func(why string, ended bool) {
			if _, last, err := step.Take(); last != ended || err != nil {
				t.Errorf("%s: it has ended: %t (%v)", why, last, err)
			}
		}
		p.say(done)
		p.tick()
		want("before the policy knew of the step", false)
		p.say(goal(1, "1"))
		step.End()
		step = p.Begin(t.Context(), "second", time.Second)
		p.tick()
		p.say(done)
		want("late for the step before", false)
		p.say(done)
		p.conn.Close()
		synctest.Wait()
		want("and then hanging up", true)
	})
}

func TestLinesSayThatTheRobotHasStoppedUntilItIsLive(t *testing.T) {
	withPair(t, func(t *testing.T, p pair) {
		revoked, revoke := context.WithCancel(t.Context())
		revoke()
		p.MarkStopped()
		p.Begin(revoked, "too late", time.Second)
		if line := p.tick(); !strings.Contains(line, `"stopped":true`) || !strings.Contains(line, `"following":false`) {
			t.Error(line)
		}
		if p.MarkLive(t.Context()); strings.Contains(p.tick(), "stopped") {
			t.Error("it is still said to be stopped")
		}
	})
}
