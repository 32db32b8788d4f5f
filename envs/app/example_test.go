package app_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"testing"

	"s1edge/envs/app"
)

func TestMain(m *testing.M) {
	app.Init() // the test binary is its own sentinel
	os.Exit(m.Run())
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
