package examples_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"os"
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

// Each case runs twice on one robot and one connection, as under `serve`.
func TestEveryEndOfAFollowIsAccountedForAndOnlyAStopIsCalledOne(t *testing.T) {
	const goal = `{"seq": %d, "joints": {"shoulder_pan": %d}}` + "\n"
	for name, c := range map[string]struct {
		beside string // the step
		last   string // what the policy says after its tenth goal; with none it goes on
		stop   bool
		reason ending.Reason
		result string
	}{
		"until":   {beside: "until: arm.shoulder_pan_angle > 20", result: "afterwards"},
		"lasts":   {beside: "lasts: 500ms", result: "afterwards"},
		"done":    {last: `{"done": true}` + "\n", result: "afterwards"},
		"silence": {last: " ", reason: ending.DeviceError, result: "interrupted: arm: the policy has sent no goal"},
		"a stop":  {stop: true, reason: ending.Operator, result: "interrupted: enough"},
	} {
		t.Run(name, func(t *testing.T) {
			file := loadPolicyExample(t, c.beside)
			synctest.Test(t, func(t *testing.T) {
				wire := porttest.NewWire()
				defer wire.Unplug()
				go file.Emulators()["arm"].Serve(wire.Device()) //nolint:errcheck // it ends when the wire is unplugged
				near, far := net.Pipe()
				arm := robot.New(file, robot.Options{
					Simulated:  true,
					Dial:       func(string, port.Address) (*port.Port, error) { return wire.Port("arm"), nil },
					OpenSocket: func(_ string, socket *policy.Socket) error { socket.Admit(near); return nil },
				})
				heard := make(chan []string)
				go func() {
					var phases []string
					for lines, sent := json.NewDecoder(far), 0; ; {
						var line policy.State
						if lines.Decode(&line) != nil {
							heard <- slices.Compact(phases)
							return
						}
						phases = append(phases, map[[2]bool]string{{}: "live", {true, false}: line.Task, {false, true}: "stopped"}[[2]bool{line.Following, line.Stopped}])
						if sent++; !line.Following {
							sent = 0
						} else if sent <= 10 || c.last == "" {
							fmt.Fprintf(far, goal, line.Seq, 60)
						} else {
							fmt.Fprint(far, c.last)
						}
					}
				}()
				for range 2 {
					var trace bytes.Buffer
					task, _ := file.Task("")
					limits := file.Limits
					limits.Steps = 1
					run := loop.New(loop.Config{Env: arm, Task: task, Model: file.Rules(task), Limits: limits, Trace: &trace})
					if c.stop {
						time.AfterFunc(800*time.Millisecond, func() { run.Stop(ending.Because(ending.Operator, "enough")) })
					}
					end := run.Run(t.Context()).End
					if text := trace.String(); c.reason != "" && end.Reason != c.reason || !strings.Contains(text, `"text":"`+c.result) || !strings.Contains(text, " limited [") {
						t.Errorf("it ended %+v, with the trace\n%s", end, text)
					}
					if err := arm.Remember(nil); err != nil { // an interrupted action leaves memory unsure
						t.Error(err)
					}
					time.Sleep(100 * time.Millisecond)
				}
				arm.Close()
				want := []string{"live", "Pick up the block", "live", "stopped"}
				got := <-heard
				if c.reason != "" { // a line may or may not fall between the step's end and the stop
					if got[len(got)-1] != "stopped" || strings.Count(fmt.Sprint(got), want[1]) != 2 {
						t.Errorf("the policy heard %q", got)
					}
				} else if !slices.Equal(got, slices.Repeat(want, 2)) {
					t.Errorf("the policy heard %q", got)
				}
			})
		})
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
