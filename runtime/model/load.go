package model

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"sync"
	"time"

	"s1edge/runtime/ending"
)

// A Loader is a Model whose server may have to load it before it can answer.
type Loader interface {
	// Load puts [LoadRequest] to the server once, and waits for the reply. It
	// calls delivered, from any goroutine, when the server has the request.
	Load(ctx context.Context, delivered func()) error
}

// LoadID is the ID of the one question in [LoadRequest].
const LoadID = "model_loaded"

// LoadRequest returns the least that makes a server load its model. The answer is not used.
func LoadRequest() Request {
	return Request{
		State:     State{Goal: "Get ready.", History: []string{}},
		Questions: Questions{{ID: LoadID, Type: Noul, Instructions: "Are you ready?"}},
	}
}

const (
	defaultLoadTime = 2 * time.Minute
	// quietLoad is how long a load goes unmentioned.
	quietLoad = time.Second
	// loadPoll is how often a server is asked again that says it is loading.
	loadPoll = 500 * time.Millisecond
)

// stillLoading is llama.cpp's reply until it has its model, directly or through a bridge.
var stillLoading = regexp.MustCompile(`(?i)\bHTTP 503\b.*\bloading\b`)

// Prepare gets a model ready for a decision. Its server has the deadline of one
// to be reached, and then loadTime, or two minutes if that is zero, to load it.
// Nothing hangs up meanwhile, since Ollama would abandon the load. If that takes
// a while, waiting is called once, with words that follow "waiting for".
//
// Prepare fails only if ctx ends or the model is not loaded in time. It leaves
// any other trouble to the decision, which will name it.
func Prepare(ctx context.Context, m Model, deadline, loadTime time.Duration, waiting func(what string)) error {
	work, end := context.WithCancel(ctx)
	defer end()
	delivered := make(chan struct{})
	go func() {
		defer end()
		_ = ending.Catch(func() error { load(work, m, sync.OnceFunc(func() { close(delivered) })); return nil })
	}()
	select {
	case <-delivered:
	case <-work.Done():
		return context.Cause(ctx)
	case <-time.After(deadline):
		return nil
	}
	loadTime = max(cmp.Or(loadTime, defaultLoadTime), deadline)
	for slow, tooLate := time.After(quietLoad), time.After(loadTime); ; {
		select {
		case <-slow:
			waiting(fmt.Sprintf("%s to load, for up to %s", m.Name(), loadTime))
		case <-tooLate:
			return ending.Because(ending.ModelTimeout, "%s did not load within %s; check its server, or raise model.load_time", m.Name(), loadTime)
		case <-work.Done():
			return context.Cause(ctx)
		}
	}
}

func load(ctx context.Context, m Model, delivered func()) {
	switch m := m.(type) {
	case Loader:
		for err := m.Load(ctx, delivered); err != nil && stillLoading.MatchString(err.Error()); err = m.Load(ctx, delivered) {
			select {
			case <-time.After(loadPoll):
			case <-ctx.Done():
				return
			}
		}
	case Warmer:
		m.Warm(ctx)
	}
}
