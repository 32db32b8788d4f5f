package mcptest

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/feetech/feetechsim"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/ending"
	"s1edge/runtime/model/modeltest"
)

var python = flag.String("python", "", "a Python that has the official MCP client")

// A cell is a served arm on a broker.
type cell struct {
	*rig.ArmExample
	t       *testing.T
	url     string
	serving *rig.Process
}

// fetch is a task with a parameter.
var fetch = rig.Edit{Old: "tasks:\n", New: `tasks:
  fetch:
    params: {from: {choices: [left, right]}}
    goal: Pick up the block on the ${from} pad.
    done: in_gripper != "nothing"
    rules: [{do: pick, with: {pad: "${from}"}}]
`}

func newCell(t *testing.T, model []string, edits ...rig.Edit) *cell {
	c := &cell{ArmExample: rig.NewArmExample(t, append(edits, fetch, rig.LongDeadline)...), t: t, url: brokertest.Start(t).URL}
	c.serving = c.Serve(append(model, "--broker", c.url)...)
	c.ctl("watch", "arm").AwaitLine("idle")
	return c
}

var byRules = []string{"--model", "rules"}

func (c *cell) ctl(args ...string) *rig.Process {
	return c.Start(append([]string{"ctl", "--broker", c.url}, args...)...)
}

// swinging is closed once the arm is on its way to a pad.
func (c *cell) swinging() <-chan struct{} {
	moved := make(chan struct{})
	tell := sync.OnceFunc(func() { close(moved) })
	c.t.Cleanup(c.Emulator.Observe(func(feetechsim.Packet) {
		if c.Emulator.Joint("shoulder_pan").Position < -5 {
			tell()
		}
	}))
	return moved
}

func (c *cell) wantStoppedShort() {
	c.t.Helper()
	c.serving.AwaitLine("stopped (operator)")
	c.WantHeld()
	c.WantBlock("red block", "left")
}

// An agent is the Go SDK's client, with `s1edge mcp` as its server.
type agent struct {
	*sdk.ClientSession
	server   *rig.Process
	input    *os.File
	progress chan string
}

func (c *cell) connect(flags ...string) *agent {
	command := c.Command(append([]string{"mcp", "--broker", c.url}, flags...)...)
	stdin, input, err := os.Pipe()
	rig.Check(c.t, err)
	output, stdout, err := os.Pipe()
	rig.Check(c.t, err)
	command.Stdin, command.Stdout = stdin, stdout
	a := &agent{server: c.Launch(command), input: input, progress: make(chan string, 100)}
	_, _ = stdin.Close(), stdout.Close()
	client := sdk.NewClient(&sdk.Implementation{Name: "agent"}, &sdk.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, r *sdk.ProgressNotificationClientRequest) { a.progress <- r.Params.Message },
	})
	a.ClientSession, err = client.Connect(c.t.Context(), &sdk.IOTransport{Reader: output, Writer: input}, nil)
	rig.Check(c.t, err)
	return a
}

func (a *agent) call(ctx context.Context, tool, arguments string) string {
	params := &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)}
	params.SetProgressToken(arguments)
	result, err := a.CallTool(ctx, params)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("error=%t %s", result.IsError, result.Content[0].(*sdk.TextContent).Text)
}

func (a *agent) begin(ctx context.Context, arguments string) <-chan string {
	result := make(chan string, 1)
	go func() { result <- a.call(ctx, "start_task", arguments) }()
	return result
}

const moveRed = `{"robot":"arm","task":"move_red"}`

func TestAnAgentSeesARobotAndRunsItsTask(t *testing.T) {
	t.Parallel()
	c, ctx := newCell(t, byRules, rig.FastArm), t.Context()
	a := c.connect()
	tools := rig.Must(a.ListTools(ctx, nil)).Tools
	if len(tools) != 3 || !*tools[0].Annotations.DestructiveHint || !tools[1].Annotations.ReadOnlyHint {
		t.Errorf("the tools are %s", rig.Must(json.Marshal(tools)))
	}
	for arguments, want := range map[string]string{
		`{"robot":"arm"}`:                                        "one of its tasks",
		`{"robot":"arm","goal":"Wave."}`:                         "--allow-goals",
		`{"robot":"arm","task":"swap","param":{}}`:               `unknown field "param"`,
		`{"robot":"+","task":"swap"}`:                            "cannot name a robot",
		`{"robot":"arm","task":"fetch","params":{"from":"top"}}`: `cannot have "top"`,
	} {
		rig.WantText(t, a.call(ctx, "start_task", arguments), "error=true Nothing was started", want)
	}
	c.WantNoActuation(0)
	rig.WantText(t, a.call(ctx, "start_task", `{"robot":"arm","task":"fetch","params":{"from":"right"}}`), "error=false arm completed")
	c.WantBlock("blue block", feetechsim.InGripper)
	rig.WantText(t, rig.Await(t, "progress", a.progress)+rig.Await(t, "progress", a.progress), "on the right pad", "pick(pad=right)")
	rig.WantText(t, a.call(ctx, "status", `{}`), `"in_gripper":"blue block"`, `"name":"from"`, "It can take a task")
	rig.WantText(t, a.call(ctx, "stop", `{"all":true}`), "error=false arm has stopped")
	rig.WantText(t, a.call(ctx, "start_task", moveRed), "error=true", "reset it")
}

func TestAnAgentsTaskIsStopped(t *testing.T) {
	t.Parallel()
	stop := func(arguments string) func(*testing.T, *agent, func()) {
		return func(t *testing.T, a *agent, _ func()) {
			rig.WantText(t, a.call(t.Context(), "stop", arguments), "error=false arm has stopped")
		}
	}
	rig.Each(t, map[string]func(*testing.T, *agent, func()){
		"by stop":       stop(`{}`),
		"by its name":   stop(`{"robot":"arm"}`),
		"by cancelling": func(_ *testing.T, _ *agent, cancel func()) { cancel() },
		"at the end of input": func(t *testing.T, a *agent, _ func()) {
			rig.Check(t, a.input.Close())
			a.server.Wait().Want(t, 0)
		},
		"at a signal": func(t *testing.T, a *agent, _ func()) {
			a.server.Signal(syscall.SIGTERM)
			a.server.Wait().Want(t, 0)
		},
	}, func(t *testing.T, interrupt func(*testing.T, *agent, func())) {
		c := newCell(t, byRules)
		a, swinging := c.connect(), c.swinging()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		result := a.begin(ctx, moveRed)
		rig.Await(t, "the arm to move", swinging)
		interrupt(t, a, cancel)
		c.wantStoppedShort()
		if got := rig.Await(t, "the result", result); strings.Contains(got, "error=false") {
			t.Errorf("the result is %s", got)
		}
	})
}

func TestAnAgentIsToldOfAStopThatIsNotConfirmed(t *testing.T) {
	t.Parallel()
	c, ctx := newCell(t, byRules), t.Context()
	a, swinging := c.connect(), c.swinging()
	result := a.begin(ctx, moveRed)
	rig.Await(t, "the arm to move", swinging)
	c.Emulator.Silence(true)
	rig.WantText(t, rig.Await(t, "the result", result), "error=true The stop of arm is NOT CONFIRMED", "power switch", "device_error")
	rig.Check(t, a.input.Close())
	a.server.Wait().Want(t, 3, "STOP NOT CONFIRMED")
}

func TestAnAgentLeavesHandoffsAndOthersRunsToPeople(t *testing.T) {
	t.Parallel()
	c, ctx := newCell(t, []string{"--model-url", rig.ModelURL(t, rig.Escalate)}), t.Context()
	a := c.connect("--allow-goals")
	result := a.begin(ctx, `{"robot":"arm","goal":"Wave."}`)
	for news := ""; !strings.Contains(news, "needs a person"); {
		news = rig.Await(t, "word of the handoff", a.progress)
	}
	c.ctl("abort", "arm").Wait().Want(t, 0)
	rig.WantText(t, rig.Await(t, "the result", result), "error=true", "escalation_requested")

	c.ctl("start", "arm", "swap").Wait().Want(t, 0)
	rig.WantText(t, a.call(ctx, "start_task", moveRed), "Nothing was started")
	rig.WantText(t, a.call(ctx, "stop", `{}`), "No task of yours")
	rig.Check(t, a.input.Close())
	a.server.Wait().Want(t, 0)
	c.ctl("watch", "arm").AwaitLine("on offer")
}

func (c *cell) drive(t *testing.T, picks map[string]string) (*rig.Workspace, *rig.Process) {
	model := modeltest.NewServer(t, func(r modeltest.Request) modeltest.Response {
		picks["next_action"] = []string{"status", "start_task", "finish"}[min(r.Step, 2)]
		return rig.Answer(r, picks, 0.99)
	})
	boss := rig.New(t)
	return boss, boss.Start("run", "--goal", "Fetch a block.", "--model-url", model.URL, "--mcp", fmt.Sprintf("'%s' mcp --broker %s", boss.Program[0], c.url))
}

func TestOneS1edgeDrivesAnother(t *testing.T) {
	t.Parallel()
	c := newCell(t, byRules, rig.FastArm)
	boss, run := c.drive(t, map[string]string{"start_task__task": "fetch", "start_task__params.from": "right"})
	run.Wait().Want(t, 0, "red block", "arm completed the task")
	c.WantBlock("blue block", feetechsim.InGripper)
	if trace := boss.LastTrace(); trace.End.Reason != ending.GoalReached || !trace.Stop.Confirmed {
		t.Errorf("it ended with %+v and %+v", trace.End, trace.Stop)
	}
	c.ctl("watch", "arm").AwaitLine("idle")
}

func TestTheSentinelOfOneS1edgeStopsAnother(t *testing.T) {
	t.Parallel()
	c := newCell(t, byRules)
	swinging := c.swinging()
	_, run := c.drive(t, map[string]string{"start_task__task": "fetch", "start_task__params.from": "left"})
	rig.Await(t, "the arm to move", swinging)
	run.Signal(syscall.SIGKILL)
	c.wantStoppedShort()
}

func TestThePythonClientRunsATaskAndCancelsOne(t *testing.T) {
	if *python == "" {
		t.Skip("`make test-mcp` runs this")
	}
	client := func(c *cell, task string) (*rig.Process, *os.File) {
		command := exec.Command(*python, rig.Must(filepath.Abs("testdata/client.py")), task, c.Program[0], "mcp", "--broker", c.url)
		stdin, input, err := os.Pipe()
		rig.Check(t, err)
		t.Cleanup(func() { _, _ = stdin.Close(), input.Close() })
		command.Stdin, command.Env = stdin, []string{"HOME=" + t.TempDir()}
		return c.Launch(command), input
	}
	c := newCell(t, byRules, rig.FastArm)
	running, _ := client(c, "move_red")
	running.Wait().Want(t, 0, "start_task destructive=True", "progress Step 1: place(pad=middle)", "error=False arm completed", `"middle_pad":"red block"`)
	c.WantBlock("red block", "middle")

	c = newCell(t, byRules)
	swinging := c.swinging()
	running, input := client(c, "swap")
	rig.Await(t, "the arm to move", swinging)
	rig.Must(input.WriteString("cancel\n"))
	running.Wait().Want(t, 0, "cancelled", `"state":"stopped"`) // it saw that before it left
	c.wantStoppedShort()
}
