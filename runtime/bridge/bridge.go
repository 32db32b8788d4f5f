// Package bridge answers the requests that robots publish on a broker from a
// model behind HTTP, so that the key lives on one gateway and on no robot.
package bridge

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"s1edge/runtime/broker"
	"s1edge/runtime/model/httpmodel"
)

const (
	// sharedSubscription makes the broker give each request to just one of its bridges.
	sharedSubscription = "$share/s1edge-bridge/"
	// refusalBacklog is how many refusals may wait to be sent. More are dropped.
	refusalBacklog = 256
	// sendTimeout bounds the wait for a broker that takes nothing.
	sendTimeout = 2 * time.Second
)

// Config is all that a bridge needs.
type Config struct {
	Broker broker.Config
	Model  httpmodel.Config
	Getenv func(string) string // for the model's key
	Limits Limits
	// Log, if set, is given a line now and then: "ready" each time that the bridge
	// has subscribed, "offline", and problems. It must not block.
	Log func(label, text string)
}

// A Bridge answers requests until it is closed. It outlasts its broker's restarts.
type Bridge struct {
	broker   *broker.Client
	upstream *httpmodel.Client
	limiter  *limiter
	log      *throttledLog
	refusals chan broker.Message

	asking  context.Context // the parent of every request
	abandon context.CancelFunc
	workers sync.WaitGroup // one for each request in flight, and one that sends the refusals

	mu      sync.Mutex // held while a request is taken in
	closing bool
}

// Start returns a bridge that connects in the background. It fails only on a bad Config.
func Start(config Config) (*Bridge, error) {
	if err := config.Limits.check(); err != nil {
		return nil, err
	}
	upstream, err := httpmodel.New(config.Model, config.Getenv)
	if err != nil {
		return nil, errors.New(asFlags.Replace(err.Error()))
	}
	b := &Bridge{
		upstream: upstream, limiter: newLimiter(config.Limits), log: newThrottledLog(config.Log),
		refusals: make(chan broker.Message, refusalBacklog),
	}
	b.mu.Lock() // the handlers wait until the bridge is whole
	defer b.mu.Unlock()
	b.broker, err = broker.Connect(config.Broker, broker.Session{
		Role:          "bridge",
		Subscriptions: map[string]func(broker.Message){sharedSubscription + broker.ModelRequest.Of(broker.AnyRobot): b.receive},
		Changed:       b.announce,
	})
	if err != nil {
		return nil, err
	}
	b.asking, b.abandon = context.WithCancel(context.Background())
	b.workers.Go(func() {
		for refusal := range b.refusals {
			b.send(refusal)
		}
	})
	return b, nil
}

func (b *Bridge) announce(offline error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if offline != nil {
		b.log.print("offline", offline.Error())
		return
	}
	b.log.print("ready", fmt.Sprintf("answering robots on %s from %s", b.broker.Address(), b.upstream.Name()))
}

// Close leaves new requests to the other bridges, and finishes those in flight.
// When ctx is done, it refuses what is left. Log is not called once it returns.
func (b *Bridge) Close(ctx context.Context) {
	defer b.abandon()
	defer context.AfterFunc(ctx, b.abandon)()
	_ = b.broker.Unsubscribe(ctx) // if it fails, no requests are arriving either

	b.mu.Lock()
	b.closing = true
	b.mu.Unlock()
	close(b.refusals)
	b.workers.Wait()

	b.log.close()
	b.broker.Close()
	b.upstream.Close()
}
