// Package readings keeps the latest value of each reading, and works out the facts and
// interlocks that follow from them. It does no I/O.
package readings

import (
	"fmt"
	"maps"
	"sync"
	"time"

	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/formula"
	"s1edge/envs/robot/internal/robotfile"
	"s1edge/runtime/action"
)

// A Store holds the latest of every reading, and the first fault. Its locks are
// never held over I/O, so the monitor can always read it.
type Store struct {
	// changing is held until all have been told of a change, so that the next one cannot
	// hide a reading that lasted only an instant.
	changing  sync.Mutex
	notify    func() // the monitor
	listeners map[*func()]bool

	mu     sync.Mutex
	latest map[formula.Ref]entry // replaced, never changed, so that a snapshot can keep it
	fault  error
}

type entry struct {
	ref     formula.Ref
	kind    driver.Kind
	maxAge  time.Duration
	advice  string
	value   action.Value // null if what was reported is no value of its kind
	awaited bool         // its driver says that the first value may still come
	unknown string       // why the driver gave no value
	at      time.Time    // carries the monotonic clock; zero until it has been read
}

// NotRead takes a reading back to how it began.
var NotRead = driver.Sample{Awaited: true}

// NewStore returns a store in which nothing has been read.
func NewStore(devices []*robotfile.Device) *Store {
	s := &Store{latest: map[formula.Ref]entry{}, notify: func() {}, listeners: map[*func()]bool{}}
	for _, d := range devices {
		for _, reading := range d.Readings {
			ref := formula.Ref{Group: d.Name, Name: reading.Name}
			s.latest[ref] = entry{ref: ref, kind: reading.Kind, maxAge: reading.MaxAge, advice: reading.Advice}
		}
	}
	return s
}

// Report stores a device's samples.
func (s *Store) Report(device string, samples []driver.Sample) {
	s.change(func() {
		s.latest = maps.Clone(s.latest)
		now := time.Now()
		for _, sample := range samples {
			ref := formula.Ref{Group: device, Name: sample.Name}
			r := s.latest[ref]
			if r.at, r.value = now.Add(-sample.Age), formula.FromDriver(sample.Value); sample.Value.Kind != r.kind {
				r.value = action.Value{}
			}
			if r.unknown, r.awaited = sample.Unknown, sample.Awaited && sample.Unknown != ""; sample.Awaited {
				r.at, r.value = time.Time{}, action.Value{}
			}
			s.latest[ref] = r
		}
	})
}

// Raise stores a fault, unless there is one already.
func (s *Store) Raise(fault error) {
	s.change(func() {
		if s.fault == nil {
			s.fault = fault
		}
	})
}

// SetFault replaces the fault.
func (s *Store) SetFault(fault error) { s.change(func() { s.fault = fault }) }

// Notify sets the monitor, which is the first to be told of each change.
func (s *Store) Notify(notify func()) { s.change(func() { s.notify = notify }) }

// Listen calls changed now and after every change, until it is told to leave.
func (s *Store) Listen(changed func()) (leave func()) {
	s.change(func() { s.listeners[&changed] = true })
	return func() { s.change(func() { delete(s.listeners, &changed) }) }
}

func (s *Store) change(apply func()) {
	s.changing.Lock()
	defer s.changing.Unlock()
	s.mu.Lock()
	apply()
	s.mu.Unlock()
	s.notify()
	for changed := range s.listeners {
		(*changed)()
	}
}

// A Snapshot is the store as it stood.
type Snapshot struct {
	latest map[formula.Ref]entry
	Fault  error
	at     time.Time
}

// Snapshot returns the readings as they stand.
func (s *Store) Snapshot() Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Snapshot{s.latest, s.fault, time.Now()}
}

// Value is a formula.Source. A reading that is missing or stale is an error.
func (s Snapshot) Value(ref formula.Ref) (action.Value, error) {
	r := s.latest[ref]
	if r.unknown != "" {
		return action.Value{}, fmt.Errorf("%s is unknown: %s", ref, r.unknown)
	}
	if r.at.IsZero() {
		return r.value, fmt.Errorf("%s has not been read", ref)
	}
	if r.value.IsNull() {
		return r.value, fmt.Errorf("%s was last read as something other than %s", ref, r.kind)
	}
	if age := s.at.Sub(r.at); age > r.maxAge {
		return action.Value{}, fmt.Errorf("%s is stale: it was read %s ago, and lasts %s", ref, age.Round(time.Millisecond), r.maxAge)
	}
	return r.value, nil
}
