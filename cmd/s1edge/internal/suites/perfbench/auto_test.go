package perfbench

import (
	"bufio"
	"os"
	"strings"
	"testing"
	"time"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/broker/brokertest"
)

// Each task switches a board once, so it has a decision, an action and a stop.
const triggeredFile = `version: 1
devices:
  board:
    driver: serial
    port: /dev/ttyUSB0
    timeout: 1m
    stop: {send: SAFE, expect: ^DARK}
    operations: {light: {effect: switches, send: LIGHT, expect: ^OK}}
    readings: {lit: {send: "LIT?", match: '^LIT (\d)', max_age: 1m}}
actions: {light: {do: [board.light]}}
tasks: {light: {goal: Light it., done: board.lit == 1, rules: [{do: light}]}}
triggers: {often: {every: 10ms, task: light}}
sentinel: {heartbeat: 5s}
sim:
  board: {readings: {lit: 0}, operations: {light: {sets: {lit: 1}}}, stop: {sets: {lit: 0}}}
`

// BenchmarkTriggered compares the last thousand of 5,000 triggered tasks with the second.
func BenchmarkTriggered(b *testing.B) {
	const batch = 1000
	workspace := newWorkspace(b)
	workspace.Write("board.yaml", triggeredFile)
	command := workspace.Command("serve", workspace.Emulate("board.yaml").File, "--auto", "--model", "rules", "--json")
	output, input, err := os.Pipe()
	rig.Check(b, err)
	defer output.Close()
	command.Stdout = input
	pid := workspace.Launch(command).Pid()
	rig.Check(b, input.Close())
	var cpu, memory, descriptors []float64
	for lines, tasks := bufio.NewScanner(output), 0; tasks < 5*batch; {
		if !lines.Scan() {
			b.Fatalf("it ended after %d tasks", tasks)
		} else if !strings.HasPrefix(lines.Text(), `{"type":"end"`) {
			continue
		} else if end := rig.ParseTrace(b, lines.Text()).End; end.Executed != 1 || end.Status != "completed" {
			b.Fatalf("task %d ended %+v", tasks, end)
		}
		if tasks++; tasks%batch == 0 {
			cpu, memory, descriptors = append(cpu, cpuTime(pid).Seconds()*1000/batch), append(memory, rig.MiB(pid, "VmHWM")), append(descriptors, float64(len(rig.OpenFiles(pid))))
		}
	}
	b.Logf("after each thousand: %.1f MiB at the peak, %v descriptors", memory, descriptors)
	b.ReportMetric(cpu[4]-cpu[3], "cpu-ms/task")
	reportMetric(b, "cpu-last/second", (cpu[4]-cpu[3])/(cpu[1]-cpu[0]), 1.2)
	reportMetric(b, "peak-last/second", memory[4]/memory[1], 1.1)
	reportMetric(b, "descriptors-last/second", descriptors[4]/descriptors[1], 1.2)
}

// BenchmarkKept is the greenhouse between two tasks, by day. Its emulators are in the figure too.
func BenchmarkKept(b *testing.B) {
	workspace := newWorkspace(b)
	file := workspace.WriteExample("greenhouse", rig.Edit{Old: "clock.hour >= 7 and clock.hour < 21", New: "clock.hour >= 0"})
	process := workspace.Start("serve", file, "--sim", "--auto", "--broker", brokertest.Start(b).URL, "--listen", "127.0.0.1:0")
	process.AwaitLine("lamp is kept as it is")
	reportIdle(b, process)
}

func reportIdle(b *testing.B, process *rig.Process) {
	const watched = 20 * time.Second
	time.Sleep(3 * time.Second) // past its start
	sentinel := process.Sentinel().Pid
	before := cpuTime(process.Pid()) + cpuTime(sentinel)
	time.Sleep(watched)
	reportMetric(b, "%core", 100*float64(cpuTime(process.Pid())+cpuTime(sentinel)-before)/float64(watched), 2)
}
