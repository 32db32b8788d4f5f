package claim_test

import (
	"errors"
	"os"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"s1edge/envs/robot/internal/claim"
	"s1edge/runtime/trace"
)

func answering(detail string, stops *atomic.Int32) claim.Stopper {
	return func() claim.Answer {
		stops.Add(1)
		return claim.Answer{Stop: trace.Stop{Detail: detail, Confirmed: true}}
	}
}

func take(t *testing.T, key string, stop claim.Stopper) *claim.Claim {
	t.Helper()
	taken, err := claim.Take(key, stop)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(taken.Release)
	return taken
}

func TestASecondTakerLearnsThePidAndStopsNothing(t *testing.T) {
	key := t.TempDir()
	var stops atomic.Int32
	first := take(t, key, answering("", &stops))
	if _, err := claim.Take(key, nil); !errors.Is(err, claim.HeldError{PID: os.Getpid()}) {
		t.Errorf("%v", err)
	}
	first.Release()
	if first.Wait(); stops.Load() != 0 {
		t.Error("asking who holds it stopped the robot")
	}
	if _, found := claim.Find(key); found {
		t.Error("it is held after its release")
	}
	take(t, key, nil)
}

func TestAnHeirKeepsTheClaimAndAnswersForIt(t *testing.T) {
	key := t.TempDir()
	var stops atomic.Int32
	first := take(t, key, answering("first", &stops))
	ask := func(want string) {
		t.Helper()
		holder, found := claim.Find(key)
		if !found {
			t.Fatal("nobody holds it")
		}
		if answer, err := holder.Stop(); err != nil || answer.Stop.Detail != want || !answer.Stop.Confirmed {
			t.Errorf("%+v, %v; want an answer from %s", answer, err, want)
		}
	}
	ask("first")

	raw, _ := first.SyscallConn()
	var copied int
	if err := raw.Control(func(fd uintptr) { copied, _ = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) }); err != nil {
		t.Fatal(err)
	}
	first.Release()
	heir, err := claim.Inherit(os.NewFile(uintptr(copied), "claim"), answering("heir", &stops))
	if err != nil {
		t.Fatal(err)
	}
	defer heir.Release()
	if ask("heir"); stops.Load() != 2 {
		t.Errorf("%d stops", stops.Load())
	}
}

func TestCallersWhoWaitAreAnsweredByAnHeirThatLeavesAtOnce(t *testing.T) {
	key := t.TempDir()
	var stops atomic.Int32
	first := take(t, key, nil)
	raw, _ := first.SyscallConn()
	var copied int
	if err := raw.Control(func(fd uintptr) { copied, _ = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) }); err != nil {
		t.Fatal(err)
	}
	first.Release()
	holder, found := claim.Find(key)
	if !found {
		t.Fatal("nobody holds it")
	}
	heir, err := claim.Inherit(os.NewFile(uintptr(copied), "claim"), answering("heir", &stops))
	if err != nil {
		t.Fatal(err)
	}
	heir.Release()
	if answer, err := holder.Stop(); err != nil || answer.Stop.Detail != "heir" {
		t.Errorf("%+v, %v; want an answer from the heir", answer, err)
	}
}
