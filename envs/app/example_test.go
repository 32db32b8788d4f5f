package app_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"
	"testing"

	"s1edge/envs/app"
	"s1edge/runtime/env"
)

func TestMain(m *testing.M) {
	app.Init(new(relay).driver()) // the test binary is its own sentinel
	os.Exit(m.Run())
}

func TestASecondRunMovesNothing(t *testing.T) {
	lamp, err := app.Init().LoadRobot("testdata/lamp.yaml")
	if err != nil {
		t.Fatal(err)
	}
	lamp.Simulated = true
	opened, err := app.Open(t.Context(), lamp, app.Options{StateDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer opened.Close()
	opened.Run(t.Context(), env.Task{Goal: "It has no rules, so they escalate."})
	if end := opened.Run(t.Context(), lamp.File.Tasks()[0]).End; end.Executed != 0 || !strings.Contains(end.Detail, "has had its run") {
		t.Errorf("%+v", end)
	}
}

// A simulated lamp blinks under a sentinel, with a trace, and with the task's rules in place of a model.
func Example() {
	program := app.Init()
	lamp, err := program.LoadRobot("testdata/lamp.yaml")
	if err != nil {
		log.Fatal(err)
	}
	task, err := lamp.Task("blink")
	if err != nil {
		log.Fatal(err)
	}
	state, err := os.MkdirTemp("", "lamp")
	if err != nil {
		log.Fatal(err)
	}
	lamp.Simulated = true
	opened, err := app.Open(context.Background(), lamp, app.Options{StateDir: state})
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(state)
	defer opened.Close()

	outcome := opened.Run(context.Background(), task)
	fmt.Println(outcome.End.Status, "and stopped:", outcome.Stop.Confirmed)
	// Output: completed and stopped: true
}
