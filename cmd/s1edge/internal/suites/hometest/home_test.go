// Package hometest has a real Home Assistant watch, start and stop the built binary, as docs/home-assistant.md says.
package hometest

import (
	"flag"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
)

var python = flag.String("python", "", "a Python that has Home Assistant, as `make test-home-assistant` installs")

func TestMain(m *testing.M) { rig.Main(m) }

// A home is a running Home Assistant.
type home struct {
	*rig.Process
	t      *testing.T
	input  io.Writer
	states map[string]string // as far as they have been read
}

func startHome(t *testing.T, w *rig.Workspace, port int) *home {
	command := exec.Command(*python, rig.Source("cmd/s1edge/internal/suites/hometest/home.py"), w.Dir, fmt.Sprint(port))
	command.Env = []string{"HOME=" + w.Dir}
	input := rig.Must(command.StdinPipe())
	return &home{Process: w.Launch(command), t: t, input: input, states: map[string]string{}}
}

func (h *home) enter(line string) {
	_, err := fmt.Fprintln(h.input, line)
	rig.Check(h.t, err)
}

func (h *home) read() string {
	h.t.Helper()
	line := strings.TrimSpace(h.AwaitLine(""))
	if entity, state, found := strings.Cut(line, " = "); found {
		h.states[entity] = strings.TrimSuffix(state, ";")
	}
	return line
}

// await takes entities and their states in turn, and returns once all hold together.
func (h *home) await(pairs ...string) {
	h.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if h.states[pairs[i]] != pairs[i+1] {
			h.read()
			i = -2
		}
	}
}

func (h *home) ask(question string) string {
	h.enter(question)
	for {
		if answer, found := strings.CutPrefix(h.read(), question+" "); found {
			return answer
		}
	}
}

// end also checks that nothing that it was sent made it complain.
func (h *home) end() {
	h.enter("end")
	for line := range strings.Lines(h.Wait().Want(h.t, 0).Stderr) {
		if strings.Contains(line, "mqtt.") && !strings.Contains(line, "mqtt.client") || strings.Contains(line, "template") {
			h.t.Errorf("Home Assistant says: %s", line)
		}
	}
}

func TestHomeAssistantDiscoversStartsAndStopsARobot(t *testing.T) {
	if *python == "" {
		t.Skip("`make test-home-assistant` runs it")
	}
	const state, person, doubt = "sensor.arm_state", "binary_sensor.arm_needs_a_person", "binary_sensor.arm_stop_unconfirmed"
	mosquitto := brokertest.Start(t, "allow_anonymous true", "acl_file "+rig.Source("boards/mosquitto/acl"))
	as := func(user string) string { return strings.Replace(mosquitto.URL, "//", "//"+user+"@", 1) }
	a := rig.NewArmExample(t, rig.LongDeadline,
		rig.Add("supervisor: {home_assistant: {buttons: [move_red, swap]}}\nsentinel: {heartbeat: 5s}"),
		rig.Edit{Old: "\nfacts:\n", New: "\nfacts:\n  note: '\"{{ 6 * 7 }}" + strings.Repeat("é", 300) + "\"'\n"})
	serve := func() *rig.Process { return a.Serve("--model", "rules", "--broker", as("arm")) }
	robot, folder := serve(), rig.New(t)
	h := startHome(t, folder, mosquitto.Port)
	h.await(state, "idle", person, "off", doubt, "off", "sensor.arm_left_pad", "red block", "button.arm_start_move_red", "unknown",
		"sensor.arm_note", "{{ 6 * 7 }}"+strings.Repeat("é", 243)+"…")
	if devices := h.ask("devices"); devices != "['arm']" {
		t.Errorf("the devices are %s", devices)
	}

	t.Log("At rest, the recorder writes nothing while the token turns.")
	before := h.ask("rows")
	statuses := brokertest.Join(t, broker.Config{URL: as("viewer")}, broker.Status.Of("arm"))
	for range 8 {
		statuses.Next(func(broker.Message) bool { return true })
	}
	if after := h.ask("rows"); after != before || before == "0" {
		t.Errorf("the recorder went from %s rows to %s", before, after)
	}
	a.WantNoActuation(0)
	h.enter("press button.arm_start_move_red")
	h.await(state, "running", "sensor.arm_task", "move_red", "sensor.arm_last_press", "started move_red")
	h.await(state, "idle", "sensor.arm_reason", "environment_terminal", "sensor.arm_middle_pad", "red block")
	a.WantBlock("red block", "middle")

	t.Log("STOP ends a task.")
	h.enter("press button.arm_start_swap")
	h.await(state, "running", "sensor.arm_task", "swap")
	h.enter("press button.arm_stop")
	h.await(state, "stopped", "sensor.arm_reason", "operator", person, "on", doubt, "off")
	a.Run("ctl", "--broker", as("operator"), "reset", "arm").Want(t, 0) // which waits for the stop's confirmation
	a.WantHeld()
	h.await(state, "idle")

	t.Log("The entities go with a robot that is killed, and return after each restart.")
	robot.KillWithSentinel()
	h.await(state, "unavailable", doubt, "unavailable", "button.arm_stop", "unavailable", "button.arm_start_swap", "unavailable")
	robot = serve()
	h.await(state, "idle")
	mosquitto.Kill()
	h.await(state, "unavailable")
	mosquitto.Restart()
	h.await(state, "idle")
	h.end()
	h = startHome(t, folder, mosquitto.Port)
	h.await(state, "idle", doubt, "off")

	t.Log("A stop that no device confirms is a problem.")
	a.Robot.Unplug("arm")
	h.enter("press button.arm_stop")
	h.await(state, "stopped", doubt, "on")
	robot.Signal(syscall.SIGTERM)
	h.await(state, "unavailable")

	t.Log("A name that no topic could hold is a device too.")
	odd, open := rig.New(t), brokertest.Start(t)
	h.end()
	h = startHome(t, rig.New(t), open.Port)
	file := odd.WriteExample("arm", rig.Edit{Old: "name: arm", New: "name: Küche 1.2"}, rig.Add("supervisor: {home_assistant: true}"))
	odd.Start("serve", file, "--sim", "--broker", open.URL)
	h.await("sensor.kuche_1_2_state", "idle")
	h.enter("press button.kuche_1_2_stop")
	h.await("sensor.kuche_1_2_state", "stopped")
	h.end()
}
