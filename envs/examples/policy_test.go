package examples_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/drivers/policy"
	"s1edge/drivers/port"
	"s1edge/drivers/port/porttest"
	"s1edge/envs/examples"
	"s1edge/envs/robot"
	"s1edge/runtime/ending"
	"s1edge/runtime/loop"
)

// A followCase is one way for a step to end.
type followCase struct {
	beside string // the step
	last   string // what the policy says after its tenth goal; with none it goes on
	stop   bool
	result string
}

func TestEveryEndOfAFollowIsAccountedForAndOnlyAStopIsCalledOne(t *testing.T) {
	for name, c := range map[string]followCase{
		"until":   {beside: "until: arm.shoulder_pan_angle > 20", result: "afterwards"},
		"lasts":   {beside: "lasts: 300ms", result: "afterwards"},
		"done":    {last: `{"done": true}` + "\n", result: "afterwards"},
		"silence": {last: " ", result: "interrupted: arm: the policy has sent no goal"},
		"a stop":  {stop: true, result: "interrupted: enough"},
	} {
		t.Run(name, func(t *testing.T) {
			file := loadPolicyExample(t, c.beside)
			synctest.Test(t, func(t *testing.T) {
				phases := "live, Pick up the block, live, stopped, "
				if c.result != "afterwards" { // a line may or may not fall between the step's end and the stop
					phases = "live, Pick up the block, (live, )?stopped, "
				}
				if heard := c.runTwice(t, file); !regexp.MustCompile("^(" + phases + "){2}$").MatchString(heard) {
					t.Errorf("the policy heard: %s", heard)
				}
			})
		})
	}
}

// runTwice keeps one robot and one connection, as `serve` does. It returns what the policy heard.
func (c followCase) runTwice(t *testing.T, file *robot.File) string {
	wire := porttest.NewWire()
	defer wire.Unplug()
	go file.Emulators()["arm"].Serve(wire.Device()) //nolint:errcheck // it ends when the wire is unplugged
	near, far := net.Pipe()
	arm := robot.New(file, robot.Options{
		Simulated:  true,
		Dial:       func(string, port.Address) (*port.Port, error) { return wire.Port("arm"), nil },
		OpenSocket: func(_ string, socket *policy.Socket) error { socket.Admit(near); return nil },
	})
	heard := make(chan string)
	go func() { heard <- c.play(far) }()
	task, _ := file.Task("")
	limits := file.Limits
	limits.Steps = 1
	for range 2 {
		var trace bytes.Buffer
		run := loop.New(loop.Config{Env: arm, Task: task, Model: file.Rules(task), Limits: limits, Trace: &trace})
		if c.stop {
			time.AfterFunc(1500*time.Millisecond, func() { run.Stop(ending.Because(ending.Operator, "enough")) })
		}
		run.Run(t.Context())
		if text := trace.String(); !strings.Contains(text, `"text":"`+c.result) || !strings.Contains(text, " limited [") {
			t.Errorf("the trace is\n%s", text)
		}
		if err := arm.Remember(nil); err != nil { // an interrupted action leaves memory unsure
			t.Error(err)
		}
		time.Sleep(100 * time.Millisecond)
	}
	arm.Close()
	return <-heard
}

func (c followCase) play(conn net.Conn) string {
	var phases []string
	for lines, sent := json.NewDecoder(conn), 0; ; sent++ {
		var line policy.State
		switch {
		case lines.Decode(&line) != nil:
			return strings.Join(slices.Compact(phases), ", ") + ", "
		case line.Stopped:
			phases = append(phases, "stopped")
		case !line.Following:
			phases, sent = append(phases, "live"), 0
		case sent <= 10 || c.last == "":
			phases = append(phases, line.Task)
			fmt.Fprintf(conn, `{"seq": %d, "joints": {"shoulder_pan": 60}}`+"\n", line.Seq)
		default:
			fmt.Fprint(conn, c.last)
		}
	}
}

// loadPolicyExample has `pick` go home first, and puts a key beside its `follow`.
func loadPolicyExample(t *testing.T, beside string) *robot.File {
	t.Chdir(t.TempDir())
	example, _ := examples.Find("policy")
	if _, err := example.Write("."); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile("policy.yaml")
	const step = "- arm.follow: {task: Pick up the block}"
	text = bytes.Replace(text, []byte(step), []byte("- arm.move: {pose: home}\n      "+step+"\n        "+beside), 1)
	if err := os.WriteFile("policy.yaml", text, 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := robot.Load("policy.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return file
}
