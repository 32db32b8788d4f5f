// Guest is the first process of the emulated Raspberry Pi. It takes one command
// a line from the console, and says what happens in lines that start with "guest: ".
package main

import (
	"bufio"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"s1edge/boards"
)

type guest struct {
	model   *standIn
	runtime int // its pid
	header  *boards.Header
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("guest: ")
	if os.Getpid() != 1 {
		log.Fatal("this program is only for the emulated board")
	}
	for folder, kind := range map[string]string{"/dev": "devtmpfs", "/proc": "proc", "/sys": "sysfs", "/tmp": "tmpfs"} {
		check(errors.Join(os.MkdirAll(folder, 0o755), unix.Mount(kind, folder, kind, 0, "")))
	}
	g := &guest{model: serveModel()}
	log.Print("ready on ", boards.Detect().Name)
	for console := bufio.NewScanner(os.Stdin); console.Scan(); {
		check(g.execute(strings.Fields(console.Text())))
	}
}

// check ends the machine on an error, since the kernel does not outlive its first process.
func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func (g *guest) execute(words []string) error {
	switch words[0] {
	case "s1edge":
		return g.start(words)
	case "answer":
		g.model.picks <- words[1]
		return nil
	case "freeze":
		return unix.Kill(g.runtime, unix.SIGSTOP)
	case "kill-both":
		return g.killBoth()
	case "hold":
		defer log.Print("holding")
		board := boards.Detect()
		g.header = boards.NewHeader(board, boards.Linux(board))
		_, err := g.header.DigitalRead(words[1])
		return errors.Join(err, g.header.DigitalWrite(words[1], 1))
	case "let-go":
		defer log.Print("let go")
		return g.header.Close()
	}
	return fmt.Errorf("there is no command %q", words[0])
}

// start runs s1edge, and says when both it and its sentinel have gone.
func (g *guest) start(args []string) error {
	process, err := os.StartProcess("/s1edge", args, &os.ProcAttr{Env: []string{"HOME=/tmp"}, Files: []*os.File{nil, os.Stdout, os.Stderr}})
	if err != nil {
		return err
	}
	g.runtime = process.Pid
	go func() {
		state, err := process.Wait()
		check(err)
		for !errors.Is(err, unix.ECHILD) { // an orphaned sentinel becomes our child
			_, err = unix.Wait4(-1, nil, 0, nil)
		}
		log.Print("exit ", state.ExitCode())
	}()
	return nil
}

// killBoth ends the runtime and its sentinel so that neither can stop the robot.
func (g *guest) killBoth() error {
	err := unix.Kill(g.runtime, unix.SIGSTOP)
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", g.runtime))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		if sentinel, parseErr := strconv.Atoi(strings.TrimSpace(string(children))); parseErr == nil {
			return errors.Join(err, unix.Kill(sentinel, unix.SIGKILL), unix.Kill(g.runtime, unix.SIGKILL))
		}
	}
	return errors.New("the runtime has no sentinel")
}
