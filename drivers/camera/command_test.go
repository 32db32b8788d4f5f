package camera_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"s1edge/drivers/internal/testkit"
)

func TestACommandsLastWordsAreGivenWithoutSecrets(t *testing.T) {
	t.Setenv("S1EDGE_API_KEY", "secret")
	script := `echo first >&2; printf 'key=$S1EDGE_API_KEY home=$HOME rtsp://me:secret@hub/a?t=secret \033[2J\n\n' >&2; exit 3`
	t.Setenv("HOME", "/home/pi")
	err := newEye(t, fmt.Sprintf("{lag: 0, max_age: 50ms, command: [sh, -c, %q]}", strings.ReplaceAll(script, "'", `"`)), nil).Connect(t.Context())
	testkit.WantError(t, err, "exit status 3", `"key= home=/home/pi rtsp://…hub/a?…  [2J"`)
	testkit.WantError(t, newEye(t, "{lag: 0, max_age: 50ms, command: [/no/such/program]}", nil).Connect(t.Context()), "install it")
}

// stubborn returns a command that gives frames, and has a child which neither writes nor heeds SIGTERM.
// gone returns once none of its processes is left.
func stubborn(t *testing.T) (section string, gone func()) {
	frame, fifo := filepath.Join(t.TempDir(), "frame"), filepath.Join(t.TempDir(), "fifo")
	testkit.Must(t, os.WriteFile(frame, wide(48), 0o600))
	testkit.Must(t, syscall.Mkfifo(fifo, 0o600))
	held, err := os.OpenFile(fifo, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	testkit.Must(t, err)
	script := fmt.Sprintf("trap '' TERM HUP; exec 9>%s; sleep 60 & while cat %s; do sleep 0.02; done", fifo, frame)
	return fmt.Sprintf("{lag: 0, max_age: 20s, command: [sh, -c, %q]}", script), func() {
		defer held.Close()
		testkit.Must(t, held.SetDeadline(time.Now().Add(20*time.Second)))
		if _, err := io.ReadAll(held); err != nil {
			t.Errorf("a process is left: %v", err)
		}
	}
}

func TestACommandEndsWithItsCamera(t *testing.T) {
	section, gone := stubborn(t)
	e := watch(t, section, nil)
	if width := e.capture(t).Bounds().Dx(); width != 48 {
		t.Error(width)
	}
	e.close()
	gone()
}

func TestACommandEndsWhenTheRuntimeIsKilled(t *testing.T) {
	if section := os.Getenv("CAMERA_SECTION"); section != "" {
		watch(t, section, nil)
		testkit.Must(t, syscall.Kill(os.Getpid(), syscall.SIGKILL))
	}
	section, gone := stubborn(t)
	runtime := exec.Command(os.Args[0], "-test.run", t.Name())
	runtime.Env = append(os.Environ(), "CAMERA_SECTION="+section)
	testkit.WantError(t, runtime.Run(), "killed")
	gone()
}
