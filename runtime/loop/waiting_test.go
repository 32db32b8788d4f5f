package loop_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/trace"
)

func TestBeginSaysWhatItWaitsFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(sure("step")...)
		var heard []string
		w.Watch = func(record trace.Record, _ []byte) {
			if waiting, isOne := record.(*trace.Waiting); isOne {
				heard = append(heard, waiting.For)
			}
		}
		var begin context.Context
		w.hooks["begin"] = func(ctx context.Context) error {
			begin = ctx
			env.SayWaiting(ctx, "the door")
			return nil
		}
		w.run(t)
		env.SayWaiting(begin, "a run that is over")
		if log := w.log(); !strings.HasPrefix(log, "header begin waiting enable") || !strings.HasSuffix(log, "stop end") || strings.Join(heard, ", ") != "the door" {
			t.Errorf("the run was %q, and the watcher heard %q", log, heard)
		}
	})
}

func TestAWaitThatCannotBeRecordedMakesNothingLive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(sure("step")...)
		w.hooks["waiting"] = failWith(errors.New("the disk is full"))
		w.hooks["begin"] = func(ctx context.Context) error {
			env.SayWaiting(ctx, "the door")
			return nil
		}
		if end := w.run(t).End; end.Reason != ending.TraceError || strings.Contains(w.log(), "enable") {
			t.Errorf("the run was %q, and ended %+v", w.log(), end)
		}
	})
}
