package mqtt_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/drivertest"
	"s1edge/drivers/internal/testkit"
	"s1edge/drivers/mqtt"
)

const fan = `
device:
  readings:
    level: {topic: fan/state, field: level, retained: true, available: fan/status, ask: {topic: fan/ask}}
  operations:
    spin: {topic: fan/do, payload: '{"level": ${to}}', args: {to: {min: 1, max: 3, whole: true}}, lasts: 5s, confirm: {level: "${to}"}}
    name: {topic: "fan/${side}", payload: '"${text}"', args: {side: {choices: [a, b]}, text: {max_length: 8}}, effect: switches, confirm: {level: 0}}
  stop: {topic: fan/do, payload: halt, confirm: {level: 0}}
`

var atTwo = driver.Args{"to": driver.Number(2)}

func TestAnActuatorsConformance(t *testing.T) {
	drivertest.Run(t, drivertest.Subject{
		Driver: mqtt.Driver(), File: fan, Operation: "spin", Args: atTwo,
		AtWork: func(b *drivertest.Bench) bool { return b.Emulator.World() != "level 0" },
	})
}

func loadFan(old, with string) (driver.Spec, error) {
	doc := testkit.Parse(strings.ReplaceAll(fan, old, with))
	spec := mqtt.Driver().Configure(doc.Root().Get("device"))
	return spec, doc.Err()
}

func TestMistakesInCommands(t *testing.T) {
	for _, c := range [][3]string{
		{"  stop:", "  #", "add `stop: "},
		{"halt, confirm: {level: 0}", "halt", "add `confirm: "},
		{"halt, confirm: {level: 0}", "halt, confirm: {}", "write it like"},
		{"halt, confirm: {level: 0}", "halt, confirm: level == 0", "write it like"},
		{"halt, confirm: {level: 0}", "halt, confirm: {levl: 0}", `did you mean "level"?`},
		{"halt, confirm: {level: 0}", "halt, confirm: {level: low}", "could never confirm"},
		{"payload: halt", "payload: '${to}'", "has no argument"},
		{"fan/do, payload: halt", "fan/state, payload: halt", "would confirm itself"},
		{"fan/do, payload: halt", "'fan/#', payload: halt", "wildcard"},
		{"field: level", "field: level, lag: 100ms", "measured after the command"},
		{"lasts: 5s, ", "", "moves and has no end"},
		{"[a, b]", "[a, b/c]", "more than a value"},
		{"choices: [a, b]", "max_length: 3", "list its `choices`"},
		{"{topic: fan/ask}", "{topic: fan/do, payload: halt}", "would command the device"},
		{"retained: true, available: fan/status, ", "", "would outlive its device"},
		{"fan/do", "zigbee2mqtt/fan/set", "`optimistic: false`"},
		{"fan/do", "fan/state/set", "`optimistic: false`"},
		{"  stop:", "  optimistic: true\n  stop:", "`optimistic: false`"},
	} {
		_, err := loadFan(c[0], c[1])
		wantError(t, err, c[2])
	}
}

// A scriptedLink is the driver's Link, in virtual time. The device says only what the test has it say.
type scriptedLink struct {
	driver.Device
	receive func(driver.Message)
	changed func(error)

	mu     sync.Mutex
	sent   []string
	faults []error
}

func (*scriptedLink) Await(context.Context) error { return nil }

func (l *scriptedLink) Publish(_ context.Context, m driver.Message) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sent = append(l.sent, strings.TrimSpace(m.Topic+" "+string(m.Payload)))
	return nil
}

func (l *scriptedLink) say(after time.Duration, level int, retained bool) {
	time.AfterFunc(after, func() {
		l.receive(driver.Message{Topic: "fan/state", Payload: fmt.Appendf(nil, `{"level": %d}`, level), Retained: retained})
	})
}

func withFan(t *testing.T, test func(*testing.T, *scriptedLink)) {
	synctest.Test(t, func(t *testing.T) {
		spec, err := loadFan("", "")
		testkit.Must(t, err)
		l := &scriptedLink{}
		l.Device = spec.New(driver.Host{
			Report: func(...driver.Sample) {},
			Fault:  func(err error) { l.mu.Lock(); defer l.mu.Unlock(); l.faults = append(l.faults, err) },
			Link: func(receive func(driver.Message), changed func(error)) (driver.Link, error) {
				l.receive, l.changed = receive, changed
				receive(driver.Message{Topic: "fan/status", Payload: []byte("online"), Retained: true})
				l.say(ms, 0, false)
				return l, nil
			},
		})
		testkit.Must(t, l.Connect(t.Context()))
		synctest.Wait()
		l.sent = nil
		test(t, l)
	})
}

func TestOnlyALaterLiveValueConfirms(t *testing.T) {
	withFan(t, func(t *testing.T, l *scriptedLink) {
		wantError(t, l.Stop(t.Context()), "has not reported level") // though it was last heard to be 0
		l.say(ms, 0, true)
		wantError(t, l.Stop(t.Context()), "has not reported level")
		l.say(301*ms, 1, false) // an operation first waits out the ask before it
		wantError(t, l.Do(t.Context(), "spin", atTwo), "level is 1, not 2")
		l.sent = nil
		l.say(301*ms, 2, false)
		testkit.Must(t, l.Do(t.Context(), "spin", atTwo))
		l.say(time.Second, 0, false)
		testkit.Must(t, l.Stop(t.Context()))
		if want := []string{`fan/do {"level": 2}`, "fan/do halt", "fan/ask"}; !slices.Equal(l.sent, want) || l.faults != nil {
			t.Errorf("it sent %q, want %q; faults: %v", l.sent, want, l.faults)
		}
	})
}

func TestWhatPutsAStopInDoubt(t *testing.T) {
	for want, happen := range map[string]func(*scriptedLink){
		"with no command": func(l *scriptedLink) { l.say(0, 3, false) },
		"is not online":   func(l *scriptedLink) { l.receive(driver.Message{Topic: "fan/status", Payload: []byte("offline")}) },
		"the link is cut": func(l *scriptedLink) { l.changed(errors.New("the link is cut")) },
	} {
		withFan(t, func(t *testing.T, l *scriptedLink) {
			happen(l)
			synctest.Wait()
			if len(l.faults) != 1 || !errors.Is(l.faults[0], driver.ErrRestarted) {
				t.Fatalf("%s: the faults are %v", want, l.faults)
			}
			wantError(t, l.faults[0], want)
		})
	}
}

func TestTheAnswerToAnOldAskConfirmsNoLaterStop(t *testing.T) {
	const roundTrip = 200 * ms
	for _, again := range []bool{false, true} {
		withFan(t, func(t *testing.T, l *scriptedLink) {
			l.say(roundTrip, 0, false)        // to the halt
			l.say(150*ms+roundTrip, 0, false) // to its ask
			testkit.Must(t, l.Stop(t.Context()))
			if again { // this one takes the answer to the ask, and leaves its own on the way
				time.Sleep(140 * ms)
				l.say(roundTrip, 0, false)
				testkit.Must(t, l.Stop(t.Context()))
			}
			ctx, cancel := context.WithCancel(t.Context())
			go func() { _ = l.Do(ctx, "spin", atTwo) }()
			for spun := false; !spun; time.Sleep(ms) {
				l.mu.Lock()
				spun = slices.Contains(l.sent, `fan/do {"level": 2}`)
				l.mu.Unlock()
			}
			cancel()
			l.say(roundTrip, 2, false) // and the next halt is lost
			wantError(t, l.Stop(t.Context()), "level is 2, not 0")
		})
	}
}

func TestItsOwnButtonIsAFaultOnceAnOperationHasSwitchedItOff(t *testing.T) {
	withFan(t, func(t *testing.T, l *scriptedLink) {
		l.say(ms, 2, false)
		testkit.Must(t, l.Do(t.Context(), "spin", atTwo))
		l.say(ms, 0, false)
		testkit.Must(t, l.Do(t.Context(), "name", driver.Args{"side": driver.Text("a"), "text": driver.Text("off")}))
		l.say(0, 3, false)
		synctest.Wait()
		wantError(t, errors.Join(l.faults...), "level has become 3 with no command")
	})
}

func TestValuesStayValues(t *testing.T) {
	withFan(t, func(t *testing.T, l *scriptedLink) {
		for _, text := range []string{"", "a/b", "+", "#", `a"`, `a\`, "a,b", "{}", "a b", "a;b", "a\n", "${side}", "ninechars"} {
			if l.Do(t.Context(), "name", driver.Args{"side": driver.Text("a"), "text": driver.Text(text)}) == nil || l.sent != nil {
				t.Fatalf("for %q it sent %q", text, l.sent)
			}
		}
		wantError(t, l.Do(t.Context(), "spin", driver.Args{"to": driver.Number(1.5)}), "whole number")
		l.say(ms, 0, false)
		testkit.Must(t, l.Do(t.Context(), "name", driver.Args{"side": driver.Text("b"), "text": driver.Text("bed-1")}))
		if !slices.Equal(l.sent, []string{`fan/b "bed-1"`}) {
			t.Errorf("it sent %q", l.sent)
		}
	})
}
