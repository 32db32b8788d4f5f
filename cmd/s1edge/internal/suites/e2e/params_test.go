package e2e

import (
	"strings"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/broker/brokertest"
)

// twoLifts has one action for both of its devices, and a task that says which is to go where.
const twoLifts = `
name: lifts
sentinel: {heartbeat: 5s}
devices:
  front: &lift
    driver: serial
    port: /dev/front
    stop: {send: STOP, expect: ^STOPPED}
    operations: {go: {args: {floor: {min: 0, max: 2, whole: true}}, send: "GO ${floor}", expect: ^THERE, timeout: 20s}}
    readings: {floor: {send: "FLOOR?", match: '^FLOOR (\d+)', max_age: 20s}}
  back: {<<: *lift, port: /dev/back}
actions:
  send:
    params:
      lift: {choices: [front, back]}
      floor: {choices: [0, 1, 2]}
    when: ${lift}.floor != floor
    do:
      - ${lift}.go: {floor: "${floor}"}
    expect: ${lift}.floor == floor
tasks:
  call:
    params:
      which: {choices: [front, back]}
      to: {choices: [0, 1, 2], default: 2}
    goal: Send the ${which} lift to floor ${to}.
    done: ${which}.floor == to
    rules: [{do: send, with: {lift: "${which}", floor: "${to}"}}]
triggers:
  park: {on_start: true, task: call, with: {which: back, to: 1}}
sim:
  front: &emulated {readings: {floor: 0}, operations: {go: {sets: {floor: "${floor}"}}}}
  back: *emulated
`

func TestATasksParametersPickTheDeviceThatIsTold(t *testing.T) {
	t.Parallel()
	w, mosquitto := rig.New(t), brokertest.Start(t)
	w.Write("lifts.yaml", twoLifts)
	lifts := w.Emulate("lifts.yaml")
	wantFloors := func(front, back string) {
		t.Helper()
		if a, b := lifts.Board("front").World(), lifts.Board("back").World(); !strings.Contains(a, front) || !strings.Contains(b, back) {
			t.Fatalf("the front lift: %s; the back one: %s; want floors %s and %s", a, b, front, back)
		}
	}
	run := []string{"run", "lifts.yaml", "--model", "rules"}
	for with, want := range map[string]string{
		"to=1": "needs a value for which", "which=frnt": `did you mean "front"`, "lift=back": `no parameter "lift"`, "which": "NAME=VALUE",
	} {
		w.Run(append(run, "--with", with)...).Want(t, 2, want)
	}
	w.Run(append(run, "--with", "which=front")...).Want(t, 0, "Send the front lift to floor 2.")
	if wantFloors("2", "0"); w.LastTrace().Header.Params.String() != `{"to":2,"which":"front"}` {
		t.Errorf("the header has %s", w.LastTrace().Header.Params)
	}

	served := w.Start("serve", "lifts.yaml", "--model", "rules", "--auto", "--broker", mosquitto.URL)
	served.AwaitLine("completed")
	wantFloors("2", "1")
	start := []string{"ctl", "--broker", mosquitto.URL, "start", "lifts", "call", "--with", "which=front", "--with"}
	w.Run(append(start, "to=7")...).Want(t, 1, `cannot have "7" as its to`)
	w.Run(append(start, "to=0")...).Want(t, 0)
	served.AwaitLine("completed")
	wantFloors("0", "1")
}

func TestEveryChoiceIsCheckedAtLoad(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	for want, edit := range map[string]rig.Edit{
		`no operation "side.go"`:        {Old: "lift: {choices: [front, back]}", New: "lift: {choices: [front, side]}"},
		"whose `choices` are devices":   {Old: "lift: {choices: [front, back]}", New: `lift: {from: '["front"]'}`},
		"which back does not allow":     {Old: "floor: {choices: [0, 1, 2]}", New: "floor: {choices: [0, 3]}"},
		"none of its task's parameters": {Old: "to floor ${to}.", New: "to floor ${too}."},
		`cannot have "5" as its to`:     {Old: "to: 1}}", New: "to: 5}}"},
		`to cannot be "9"`:              {Old: "default: 2", New: "default: 9"},
	} {
		w.Write("lifts.yaml", twoLifts)
		w.Edit("lifts.yaml", edit)
		w.Run("tools", "lifts.yaml").Want(t, 2, want)
	}
}
