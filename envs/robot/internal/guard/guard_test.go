package guard

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/claim"
	"s1edge/envs/robot/internal/device"
	"s1edge/envs/robot/internal/robotfile"
	"s1edge/runtime/ending"
	"s1edge/runtime/sentinel"
	"s1edge/runtime/trace"
)

func TestAStopFromOutsideCallsNoBroker(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	path := filepath.Join(t.TempDir(), "eye.yaml")
	text := "devices: {eye: {driver: mqtt, broker: 'mqtt://" + listener.Addr().String() + "', readings: {x: {topic: t, max_age: 1s}}}}"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := robotfile.LoadDevices(path, os.ReadFile, nil)
	if err != nil {
		t.Fatal(err)
	}
	byCommand, err := Stop(path, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	bySentinel, _, release := takeOver(file, &sentinel.Loss{Cause: stopCommand}, false, func() {})
	release()
	for _, stopped := range []*trace.Stop{byCommand, bySentinel} {
		if len(stopped.Devices) != 1 || stopped.Devices[0].Outcome != trace.Confirmed {
			t.Errorf("the stop: %+v", stopped)
		}
	}

	// Calls are accepted in order, so ours is first only if there was no other.
	ours, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer ours.Close()
	first, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer first.Close()
	if first.RemoteAddr().String() != ours.LocalAddr().String() {
		t.Error("a stop called the broker")
	}
}

// The cart's driver is no Listener, as one that was written elsewhere need not be.
func TestAStopThatReturnsNothingIsUnconfirmed(t *testing.T) {
	for _, options := range []Options{{}, {Stop: func(ending.Cause) *trace.Stop { return nil }}} {
		if stopped := options.stop(); stopped.Confirmed || !slices.ContainsFunc(stopped.Devices, inDoubt) {
			t.Errorf("the stop: %+v", stopped)
		}
	}
}

func TestAHolderOfPartOfAFileDoesNotSpeakForTheRest(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cell.yaml")
	held := newClaims(func() claim.Answer {
		return claim.Answer{Partial: true, Stop: trace.Stop{Devices: []trace.DeviceStop{{Device: "arm", Outcome: trace.Confirmed}}}}
	})
	defer held.close()
	for _, broken := range []string{"devices: {arm: {driver: feetech}, cart: {driver: serail}}", "devices: ["} {
		if err := errors.Join(os.WriteFile(path, []byte(broken), 0o600), held.file(path)); err != nil {
			t.Fatal(err)
		}
		if stopped, err := Stop(path, nil, nil); err != nil || stopped.Confirmed || len(stopped.Devices) != 2 {
			t.Errorf("%s: %+v, %v", broken, stopped, err)
		}
	}
}

func TestOneRobotOfAProcessDoesNotSpeakForAnother(t *testing.T) {
	others := &controllers{answers: map[int]func() (claim.Answer, error){}}
	for _, outcome := range []string{trace.Confirmed, trace.Unconfirmed} {
		d, asked := &robotfile.Device{Parts: []string{t.TempDir(), t.TempDir()}}, make(chan struct{}, 2)
		held := newClaims(func() claim.Answer {
			asked <- struct{}{}
			return claim.Answer{Stop: trace.Stop{Devices: []trace.DeviceStop{{Outcome: outcome}}}}
		})
		defer held.close()
		if err := held.parts(d); err != nil {
			t.Fatal(err)
		}
		if stopped := stopDevice(&robotfile.File{}, d, nil, others); stopped.Outcome != outcome || outcome == trace.Confirmed && len(asked) != 1 {
			t.Errorf("its holder was asked %d times and said %s, but the stop is %+v", len(asked), outcome, stopped)
		}
	}
}

func TestEveryHolderOfADevicesPinsIsAsked(t *testing.T) {
	d, asked := &robotfile.Device{Name: "wheels", Parts: []string{t.TempDir(), t.TempDir()}}, make(chan struct{}, 1)
	second := newClaims(func() claim.Answer {
		asked <- struct{}{}
		return claim.Answer{Stop: trace.Stop{Devices: []trace.DeviceStop{{Outcome: trace.Confirmed}}}}
	})
	defer second.close()
	if err := second.parts(&robotfile.Device{Parts: d.Parts[1:]}); err != nil {
		t.Fatal(err)
	}
	// Nobody speaks for its first pin, and it cannot be stopped directly, since it is not valid.
	stopped := stopDevice(&robotfile.File{}, d, errors.New("a mistake"), &controllers{answers: map[int]func() (claim.Answer, error){}})
	if len(asked) != 1 || stopped.Outcome != trace.Unconfirmed {
		t.Errorf("%d holders were asked, and the stop is %+v", len(asked), stopped)
	}
}

func TestWhatAControllerCouldNotStopIsKnown(t *testing.T) {
	for _, c := range []struct {
		answer           trace.DeviceStop
		wrong, unlatched bool
	}{
		{unanswered("it has no Stop"), false, true},
		{trace.DeviceStop{Device: "gantry", Outcome: trace.Unconfirmed, Error: device.NoStopSent + ", since it parks"}, true, false},
		{trace.DeviceStop{Device: "gantry", Outcome: trace.Unconfirmed, Error: "it is silent"}, false, false},
	} {
		d := &robotfile.Device{Parts: []string{t.TempDir()}}
		held := newClaims(func() claim.Answer { return claim.Answer{Stop: trace.Stop{Devices: []trace.DeviceStop{c.answer}}} })
		defer held.close()
		if err := held.parts(d); err != nil {
			t.Fatal(err)
		}
		keys, _ := identity(d)
		said := (&controllers{answers: map[int]func() (claim.Answer, error){}}).askAbout(keys)
		if said.confirmed || (said.wrong != "") != c.wrong || (said.unlatched != "") != c.unlatched {
			t.Errorf("%+v gave %+v", c.answer, said)
		}
	}
}

func TestASlowStopOfOneRobotDoesNotHoldUpAnothers(t *testing.T) {
	var keys []string
	var bothAsked sync.WaitGroup
	bothAsked.Add(2)
	for range 2 {
		d := &robotfile.Device{Parts: []string{t.TempDir()}}
		held := newClaims(func() claim.Answer {
			bothAsked.Done()
			bothAsked.Wait()
			return claim.Answer{Stop: trace.Stop{Devices: []trace.DeviceStop{{Outcome: trace.Confirmed}}}}
		})
		defer held.close()
		if err := held.parts(d); err != nil {
			t.Fatal(err)
		}
		keys = append(keys, partKey(d.Parts[0]))
	}
	if said := (&controllers{answers: map[int]func() (claim.Answer, error){}}).askAbout(keys); !said.confirmed {
		t.Errorf("%+v", said)
	}
}

// heldPin is a device whose pin the runtime has until it exits.
type heldPin struct {
	driver.Device
	free <-chan struct{}
}

func (p heldPin) Stop(context.Context) error {
	select {
	case <-p.free:
		return nil
	default:
		return errors.New("it is in use")
	}
}

func TestTheSentinelStopsAgainOnceAStuckRuntimeHasExited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		free, exited := make(chan struct{}), make(chan time.Time, 1)
		time.AfterFunc(time.Minute, func() { close(free); exited <- time.Now() })
		pin := driver.Driver{Name: "pin", Configure: func(conf.Node) driver.Spec {
			return driver.Spec{Operations: []driver.Operation{{Name: "on", Lasts: time.Second}}, New: func(driver.Host) driver.Device { return heldPin{free: free} }}
		}}
		file, err := robotfile.LoadDevices("r.yaml", func(string) ([]byte, error) { return []byte("devices: {pump: {driver: pin}}"), nil }, []driver.Driver{pin})
		if err != nil {
			t.Fatal(err)
		}
		first, last, release := takeOver(file, &sentinel.Loss{Cause: stopCommand, Exited: exited}, false, func() {})
		defer release()
		if again := <-last; first.Confirmed || !again.Confirmed {
			t.Errorf("%+v, and then %+v", first, again)
		}
	})
}
