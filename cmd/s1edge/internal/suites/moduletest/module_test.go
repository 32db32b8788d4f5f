// Package moduletest builds the programs of docs/embedding.md in a module of their own, outside the checkout.
package moduletest

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/port"
)

// namedBlock is a block of code whose first line names its file.
var namedBlock = regexp.MustCompile("(?s)```(?:go|yaml)\n(?://|#) (\\S+)\n(.*?)```")

func TestTheManualsProgramsWorkInAnotherModule(t *testing.T) {
	module := t.TempDir()
	run := func(args ...string) {
		t.Helper()
		command := exec.Command("go", args...)
		// The checkout's dependencies are downloaded already, and are all that the module needs.
		command.Dir, command.Env = module, append(os.Environ(), "GOFLAGS=-mod=mod -buildvcs=false", "GOPROXY=off", "GOWORK=off")
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("go %s: %v\n%s", args[0], err, output)
		}
	}
	files := map[string]string{"go.sum": rig.ReadSource(t, "go.sum")}
	for _, block := range namedBlock.FindAllStringSubmatch(rig.ReadSource(t, "docs/embedding.md"), -1) {
		files[block[1]] = block[2]
	}
	for name, text := range files {
		rig.Check(t, os.MkdirAll(filepath.Dir(filepath.Join(module, name)), 0o700))
		rig.Check(t, os.WriteFile(filepath.Join(module, name), []byte(text), 0o600))
	}
	run("mod", "init", "myrobot")
	run("mod", "edit", "-require", "s1edge@v0.0.0", "-replace", "s1edge="+rig.Must(filepath.Abs(rig.Source("."))))
	run("build", "-o", "bin/", "./...")
	run("test", "-vet=off", ".")

	t.Run("a driver in a simulation", func(t *testing.T) {
		workspace := rig.NewFor(t, module+"/bin/myrobot")
		workspace.Write("fan.yaml", files["fan.yaml"]+rig.LongTimeouts)
		workspace.Run("run", "fan.yaml", "--sim").Want(t, 0, "fan: running: false")
	})
	t.Run("the sentinel and stop know that driver", func(t *testing.T) {
		workspace, switched := rig.NewFor(t, module+"/bin/myrobot"), make(chan byte, 100)
		board := rig.Must(port.ServePTY(func(wire io.ReadWriter) error { return serveFan(wire, switched) }))
		defer board.Close()
		workspace.Write("fan.yaml", files["fan.yaml"]+rig.LongTimeouts)
		workspace.Edit("fan.yaml", rig.Edit{Old: "/dev/ttyUSB0", New: board.Path()}, rig.Edit{Old: "lasts: 1s", New: "lasts: 1m"})
		want := func(command byte) {
			t.Helper()
			if got := rig.Await(t, "a command", switched); got != command {
				t.Fatalf("the fan was sent %q, not %q", got, command)
			}
		}
		process := workspace.Start("run", "fan.yaml", "--model", "rules")
		want('1')
		process.Signal(syscall.SIGKILL)
		want('0')
		process.Wait()
		if trace := workspace.LastTrace(); trace.End.Reason != "runtime_lost" || !trace.Stop.Confirmed {
			t.Errorf("it ended with %+v and %+v", trace.Stop, trace.End)
		}
		workspace.Run("stop", "fan.yaml").Want(t, 0)
		want('0')
	})
	t.Run("a robot in a program", func(t *testing.T) {
		workspace := rig.NewFor(t, module+"/bin/dock")
		workspace.WriteExample("cart", append(rig.CartTimeouts("20s", "20s"), rig.Add(rig.LongTimeouts))...)
		workspace.Run().Want(t, 0, "completed and stopped: true")
	})
}

// serveFan is the fan's board. It passes on each command that switches the fan.
func serveFan(wire io.ReadWriter, switched chan<- byte) error {
	for command := []byte{0}; ; {
		if _, err := io.ReadFull(wire, command); err != nil {
			return err
		}
		if command[0] != '?' {
			switched <- command[0]
		}
		if _, err := io.WriteString(wire, map[byte]string{'1': "Y", '0': "N", '?': "s"}[command[0]]); err != nil {
			return err
		}
	}
}
