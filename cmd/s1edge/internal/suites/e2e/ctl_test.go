package e2e

import (
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/ending"
)

// A ctlClient is ctl in an operator's workspace.
type ctlClient struct {
	*rig.Workspace
	t     *testing.T
	flags []string
}

func newCtl(t *testing.T, url string, flags ...string) *ctlClient {
	t.Helper()
	return &ctlClient{rig.New(t), t, append([]string{"ctl", "--broker", url, "--timeout", brokertest.Patience.String()}, flags...)}
}

func (c *ctlClient) start(args ...string) *rig.Process {
	c.t.Helper()
	return c.Start(append(c.flags[:len(c.flags):len(c.flags)], args...)...)
}

// want runs a command, and returns all that it printed.
func (c *ctlClient) want(code int, command string, text ...string) string {
	c.t.Helper()
	exit := c.start(strings.Fields(command)...).Wait()
	exit.Want(c.t, code)
	rig.WantText(c.t, exit.Stdout+exit.Stderr, text...)
	return exit.Stdout + exit.Stderr
}

// watch returns once the robot is heard to be idle.
func (c *ctlClient) watch(robot string, flags ...string) *rig.Process {
	c.t.Helper()
	watching := c.start(append([]string{"watch", robot}, flags...)...)
	watching.AwaitLine("idle")
	return watching
}

func (a *armFixture) serveOn(url string, flags ...string) *rig.Process {
	a.t.Helper()
	return a.Serve(append([]string{"--broker", url}, flags...)...)
}

// documentedScript returns the shell block of docs/mqtt.md that holds text.
func documentedScript(t *testing.T, text string) string {
	t.Helper()
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(rig.ReadSource(t, "docs/mqtt.md"), -1) {
		if strings.Contains(block[1], text) {
			return block[1]
		}
	}
	t.Fatalf("docs/mqtt.md has no recipe with %q", text)
	return ""
}

// runScript fails the test if any of the script's commands does.
func runScript(t *testing.T, workspace *rig.Workspace, script string, variables ...string) rig.Exit {
	t.Helper()
	shell := exec.Command("sh", "-ec", script)
	shell.Dir, shell.Env = workspace.Dir, append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + workspace.Dir}, variables...)
	exit := workspace.Launch(shell).Wait()
	exit.Want(t, 0)
	return exit
}

func TestCtlTakesARobotThroughAHandoff(t *testing.T) {
	t.Parallel()
	a, url := newArm(t, rig.FastArm, rig.LongDeadline), brokertest.Start(t).URL
	a.serveOn(url, "--model-url", rig.ModelURL(t, rig.AfterPick(rig.Escalate)))
	ctl := newCtl(t, url)
	watch := ctl.watch("arm")
	ctl.want(0, "list", "ROBOT", "arm", "idle")
	ctl.want(1, "start arm swop", "start refused", "move_red, swap")
	ctl.want(1, "pause arm", "pause refused", "idle")
	a.WantNoActuation(0)

	ctl.want(0, "start arm move_red", "start ok")
	watch.AwaitLine("pick(pad=left)")
	watch.AwaitLine("place pad=left|middle")
	ctl.want(0, "resume arm", "resume ok")
	watch.AwaitLine("resumed after a handoff")
	watch.AwaitLine("place pad=left|middle")
	ctl.want(1, "choose arm place pad=right", "not on offer")
	ctl.want(0, "abort arm", "abort ok; it is idle")

	ctl.want(0, "remember arm right=Nothing", `does not know "Nothing" for right`, `"nothing"`)
	ctl.want(0, "remember arm right=nothing", "remember ok")
	ctl.want(0, "list --json", `"live":true`, `"right":"nothing"`)
	watch.Signal(syscall.SIGINT)
	watch.Wait().Want(t, 0)
}

func TestCtlChoosesForARobot(t *testing.T) {
	t.Parallel()
	a, url := newArm(t, rig.FastArm, rig.LongDeadline), brokertest.Start(t).URL
	a.serveOn(url, "--model-url", rig.ModelURL(t, rig.AfterPick(rig.Escalate)))
	ctl := newCtl(t, url)
	watch := ctl.watch("arm", "--json")
	ctl.want(0, "start arm --goal Tidy")
	rig.WantText(t, watch.AwaitLine(`"state":"waiting"`), `{"type":"status","live":true,`, `"goal":"Tidy"`)
	ctl.want(0, "choose arm place pad=middle", "choose ok")
	watch.AwaitLine(`"by":"operator"`)
	watch.AwaitRecord("result")
	a.WantBlock(red, "middle")
}

func TestCtlStopsARunAndHearsOfItBeforeItExits(t *testing.T) {
	t.Parallel()
	a, url := newArm(t, rig.FastArm, rig.LongDeadline), brokertest.Start(t).URL
	run := a.start("--broker", url, "--model-url", rig.ModelURL(t, rig.Hang))
	ctl := newCtl(t, url)
	ctl.start("watch", "arm").AwaitLine("running")
	ctl.want(0, "stop arm", "arm: stop confirmed")
	a.wantEnd(run.Wait(), ending.Operator)
	ctl.want(0, "list", "offline", "an operator stopped the robot")
	ctl.want(1, "start arm", "not sent", "arm is offline")
	ctl.want(0, "stop --all", "arm: it had already stopped")
}

func TestCtlStopsAFleetAndSaysWhoDidNotConfirm(t *testing.T) {
	t.Parallel()
	url := brokertest.Start(t).URL
	ctl := newCtl(t, url)
	ctl.want(3, "stop --all", "no robot has a status")
	one, two := newArm(t), newArm(t, rig.Edit{Old: "name: arm", New: "name: second"})
	one.serveOn(url, "--model", "rules")
	toKill := two.serveOn(url, "--model", "rules")
	ctl.watch("arm")
	watch := ctl.watch("second")
	ctl.want(0, "stop --all", "arm: stop confirmed", "second: stop confirmed", "2 of 2")
	ctl.want(1, "start arm", "the robot is stopped")
	ctl.want(0, "reset arm", "it is idle")

	toKill.Signal(syscall.SIGKILL)
	watch.AwaitLine("offline (connection_lost")
	ctl.want(3, "stop --all --timeout 5s", "second: STOP NOT CONFIRMED: no ack", "POWER SWITCH")
}

func TestCtlDoesNotTakeAStoredStatusForARobot(t *testing.T) {
	t.Parallel()
	url := brokertest.Start(t).URL
	ghost := brokertest.Join(t, broker.Config{URL: url}, broker.Status.Of("ghost"))
	rig.Check(t, ghost.Publish(t.Context(), broker.Message{Topic: broker.Status.Of("ghost"), Payload: []byte(`{"state":"running"}`), Retained: true}))
	ghost.Next(func(broker.Message) bool { return true })
	newCtl(t, url).want(0, "list", "ghost  unheard")
}

func TestCtlWithNoBroker(t *testing.T) {
	t.Parallel()
	mosquitto := brokertest.Start(t)
	mosquitto.Freeze() // and not killed, so that no other test's broker gets its port
	ctl := newCtl(t, mosquitto.URL, "--timeout", "200ms")
	ctl.want(1, "list", "not connected to "+mosquitto.URL)
	ctl.want(1, "start arm", "not connected")
	ctl.want(3, "stop arm", "STOP NOT CONFIRMED: not connected", "POWER SWITCH")
	ctl.want(3, "stop --all", "STOP NOT CONFIRMED: not connected", "POWER SWITCH")
}

func TestCtlWatchSuppliesAHeartbeat(t *testing.T) {
	t.Parallel()
	a := newArm(t, rig.Edit{Old: "model: {deadline: 2s}", New: "model: {deadline: 100s}\nsupervisor: {heartbeat: 3s}"})
	url := brokertest.Start(t).URL
	a.serveOn(url, "--model-url", rig.ModelURL(t, rig.Hang))
	ctl := newCtl(t, url)
	watch := ctl.watch("arm")
	ctl.want(1, "start arm", "heartbeat")

	heartbeats := brokertest.Join(t, broker.Config{URL: url}, broker.Heartbeat.Of("arm"))
	beating := ctl.watch("arm", "--heartbeat")
	heartbeats.Next(func(broker.Message) bool { return true })
	ctl.want(0, "start arm")
	ctl.want(0, "pause arm", "pause ok")
	beating.Signal(syscall.SIGINT)
	watch.AwaitLine("stopped (supervisor_lost")
}

func TestCtlUsage(t *testing.T) {
	t.Parallel()
	ctl := newCtl(t, brokertest.Start(t).URL)
	for command, message := range map[string]string{
		"":                           "needs a command",
		"halt arm":                   `no command "halt"`,
		"stop":                       "stop ROBOT | --all",
		"stop arm --all":             "leave out",
		"stop +":                     "cannot name a robot",
		"start arm/model":            "cannot name a robot",
		"watch #":                    "cannot name a robot",
		"start arm swap --goal Tidy": "leave out one",
		"choose arm":                 "choose ROBOT ACTION",
		"choose arm pick left":       "NAME=VALUE",
		"start":                      "needs a robot's name",
		"list --timeout 30d":         "days in hours",
		"list --timeout 0s":          "above zero",
		"list --broker hub":          "mqtt://",
	} {
		ctl.want(2, command, message)
	}
	rig.WantText(t, ctl.start("start", "arm", "").Wait().Stderr, "the task is empty")
	rig.WantText(t, ctl.Run("ctl", "list").Stderr, "add --broker")
}

func TestTheShellClientInTheDocs(t *testing.T) {
	t.Parallel()
	rig.Need(t, "mosquitto_sub")
	a, mosquitto := newArm(t, rig.FastArm), brokertest.Start(t)
	a.serveOn(mosquitto.URL, "--model", "rules")
	newCtl(t, mosquitto.URL).watch("arm")
	exit := runScript(t, a.Workspace, documentedScript(t, "send()"), "MQTT=-h 127.0.0.1 -p "+strconv.Itoa(mosquitto.Port))
	if strings.Count(exit.Stdout, `"ok":true`) != 3 {
		t.Error("the three commands were not all carried out")
	}
	rig.WantText(t, exit.Stdout, `"reason":"environment_terminal"`)
	a.WantBlock(red, "middle")
}

func TestCtlKeepsARobotThatTheBrokerHasForgotten(t *testing.T) {
	t.Parallel()
	mosquitto := brokertest.Start(t)
	toKill := newArm(t).serveOn(mosquitto.URL, "--model", "rules")
	ctl := newCtl(t, mosquitto.URL)
	watch := ctl.watch("arm")
	ctl.want(1, "dismiss arm", "arm is live")
	mosquitto.Kill()
	watch.AwaitLine("unheard")
	toKill.Signal(syscall.SIGKILL)
	toKill.Wait()
	mosquitto.Restart()
	ctl.want(0, "list", "arm", "offline", "may still be running")
	ctl.want(3, "stop --all --timeout 3s", "arm: STOP NOT CONFIRMED")
	ctl.want(0, "dismiss arm", "arm: dismissed")
	ctl.want(0, "list", "no robot has a status")
}
