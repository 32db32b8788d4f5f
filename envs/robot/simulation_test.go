package robot

import (
	"fmt"
	"strings"
	"testing"

	"s1edge/runtime/env"
)

func TestASimulationPutsTheRealDriverOnAnEmulator(t *testing.T) {
	file, err := Load("../examples/arm.yaml")
	if err != nil {
		t.Fatal(err)
	}
	simulation, err := Simulate(file)
	if err != nil {
		t.Fatal(err)
	}
	defer simulation.Close()
	r := rig{Robot: New(file, simulation.Options()), T: t}
	defer r.Close()
	if err := r.Begin(t.Context(), env.Task{}); err != nil {
		t.Fatal(err)
	}
	r.wantOffers("pick(pad: left right)")
}

func TestADriverWithNoEmulatorCannotBeSimulated(t *testing.T) {
	file, _ := loadText(sound)
	if _, err := Simulate(file); !strings.Contains(fmt.Sprint(err), "cart cannot be simulated") {
		t.Error(err)
	}
}
