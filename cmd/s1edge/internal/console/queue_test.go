package console

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// A slowReader takes one write for each turn that it is given.
type slowReader struct {
	turns chan struct{}
	texts []string
}

func (r *slowReader) Write(text []byte) (int, error) {
	<-r.turns
	r.texts = append(r.texts, string(text))
	return len(text), nil
}

func TestQueueDropsWhatABlockedReaderMissesAndSaysSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, complaints := &slowReader{turns: make(chan struct{})}, new(strings.Builder)
		q := newQueue(reader, complaints)
		q.add("in hand\n")
		synctest.Wait()
		for i := range queueLength + 3 {
			q.add(fmt.Sprintln(i))
		}
		close(reader.turns)
		q.close()
		if written := strings.Count(strings.Join(reader.texts, ""), "\n"); written != 1+queueLength || !strings.Contains(complaints.String(), "lost 3 records") {
			t.Errorf("%d texts were written, with the complaint %q", written, complaints)
		}
	})
}

func TestQueueClosesAfterASlowReaderAndWithoutAStalledOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader := &slowReader{turns: make(chan struct{})}
		defer close(reader.turns)
		q := newQueue(reader, new(strings.Builder))
		for _, text := range []string{"a", "b", "c", "never taken"} {
			q.add(strings.Repeat(text, largestBurst))
		}
		go func() {
			for range 3 {
				time.Sleep(stallLimit - time.Millisecond)
				reader.turns <- struct{}{}
			}
		}()
		q.close()
		if got := len(reader.texts); got != 3 {
			t.Errorf("%d texts had been written at the close, want 3", got)
		}
	})
}
