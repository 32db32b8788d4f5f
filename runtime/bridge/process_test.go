package bridge

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"s1edge/runtime/broker"
	"s1edge/runtime/internal/testkit"
	"s1edge/runtime/model/httpmodel"
)

// processVariable makes the test binary a bridge, so that one can really be killed.
const processVariable = "S1EDGE_TEST_BRIDGE"

func TestMain(m *testing.M) {
	brokerURL, modelURL, isBridge := strings.Cut(os.Getenv(processVariable), " ")
	if !isBridge {
		os.Exit(m.Run())
	}
	b, err := Start(Config{
		Broker: broker.Config{URL: brokerURL}, Model: httpmodel.Config{URL: modelURL, KeyEnv: "KEY"},
		Getenv: os.Getenv, Limits: DefaultLimits(), Log: func(label, text string) { fmt.Println(label, text) },
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
	b.Close(context.Background())
}

// A process is a bridge that runs until its input is closed.
type process struct {
	command *exec.Cmd
	input   io.Closer
}

// startProcess returns once the bridge is ready. The model knows it by its key.
func startProcess(t testing.TB, brokerURL, modelURL, key string) process {
	t.Helper()
	command := exec.Command(os.Args[0])
	command.Env = []string{processVariable + "=" + brokerURL + " " + modelURL, "KEY=" + key, "GORACE=atexit_sleep_ms=0"}
	command.Stderr = os.Stderr
	input, err := command.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	output, err := command.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	p := process{command, input}
	t.Cleanup(p.kill)
	ready := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(output).ReadString('\n')
		ready <- line
	}()
	if line := testkit.Await(t, ready); !strings.HasPrefix(line, "ready") {
		t.Fatalf("the bridge says %q", line)
	}
	return p
}

func (p process) kill() {
	_ = p.command.Process.Kill() // it may have ended already
	_ = p.command.Wait()
}

func (p process) finish() error {
	p.input.Close()
	return p.command.Wait()
}
