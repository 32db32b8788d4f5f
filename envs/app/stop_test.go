package app

import (
	"testing"
	"testing/synctest"

	"s1edge/runtime/ending"
)

func TestAStopDoesNotWaitForAnAppThatHangsAsItOpens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &App{wired: make(chan struct{})}
		defer close(a.wired)
		if stopped := a.stop(ending.Cause{}); stopped.Confirmed || len(stopped.Devices) > 0 {
			t.Errorf("%+v", stopped)
		}
	})
}
