package processtest

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/envs/order"
	"s1edge/envs/outside"
	"s1edge/runtime/action"
)

// asProgram is the first argument that makes the test binary an environment.
const asProgram = "be-the-order-desk"

type request struct {
	Op string `json:"op"`
	action.Call
}

// A program is the order desk as a process. It tells the test each line that it
// receives, and has one quirk.
type program struct {
	desk    *order.Desk
	report  *net.TCPConn
	quirk   string
	working bool // an execute is unanswered
}

func beProgram(reportTo, scenario, quirk string) {
	p := program{desk: rig.Must(order.New(scenario)), report: rig.Must(net.Dial("tcp", reportTo)).(*net.TCPConn), quirk: quirk}
	switch quirk {
	case "inherits":
		fmt.Fprintf(p.report, "descriptors %v\nvariables %q\n", rig.InheritedDescriptors(), os.Environ())
	case "hangs", "exits", "rubbish", "floods", "stop first":
		p.startGrandchild()
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		fmt.Fprintln(p.report, lines.Text())
		var asked request
		if err := json.Unmarshal(lines.Bytes(), &asked); err != nil {
			panic(err)
		}
		p.answer(asked)
	}
}

func (p *program) answer(asked request) {
	switch asked.Op {
	case "reset":
		fmt.Println(`{"ok":true}`)
	case "observe":
		say(rig.Must(p.desk.Observe(context.Background())))
	case "execute":
		p.execute(asked.Call)
	case "stop":
		p.stop()
	}
}

func (p *program) execute(call action.Call) {
	switch p.quirk {
	case "hangs", "stop first", "stop last", "stop named", "cannot stop", "terse":
		p.working = true
	case "exits":
		fmt.Fprintln(os.Stderr, "out of tape")
		os.Exit(7)
	case "rubbish":
		fmt.Println("Picking...")
	case "floods":
		fmt.Println(strings.Repeat("x", outside.MaxMessage+1<<20))
	case "shouts":
		fmt.Fprintln(os.Stderr, "\x1b[2Jall\rclear")
		fallthrough
	default:
		say(rig.Must(p.desk.Execute(context.Background(), call)))
	}
}

func (p *program) stop() {
	const yes, no, cutShort = `{"ok":true}`, `{"ok":false}`, `{"ok":false,"text":"cut short"}`
	replies := []string{yes}
	switch {
	case p.quirk == "cannot stop" && p.working:
		replies = []string{no, `{"ok":true,"text":"done"}`}
	case p.quirk == "terse" && p.working: // the yes is the execute's
		replies = []string{yes, no}
	case p.quirk == "cannot stop", p.quirk == "terse":
		replies = []string{no}
	case !p.working:
	case p.quirk == "stop first":
		replies = []string{yes, cutShort}
	case p.quirk == "stop last":
		replies = []string{cutShort, yes}
	case p.quirk == "stop named":
		replies = []string{`{"op":"stop","ok":true,"text":"still"}`, cutShort}
	}
	p.working = false
	fmt.Println(strings.Join(replies, "\n"))
}

// startGrandchild starts one that only SIGKILL ends. It shares the connection,
// which so stays open for as long as either lives.
func (p *program) startGrandchild() {
	grandchild := exec.Command("/bin/sh", "-c", "trap '' TERM; exec sleep 150")
	grandchild.Stdout, grandchild.ExtraFiles = os.Stdout, []*os.File{rig.Must(p.report.File())}
	if err := grandchild.Start(); err != nil {
		panic(err)
	}
}

func say[T any](reply T) { fmt.Printf("%s\n", rig.Must(json.Marshal(reply))) }
