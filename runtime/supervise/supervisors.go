package supervise

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

// maxSupervisors bounds those that a status names. A heartbeat past it still counts.
const maxSupervisors = 16

// HeartbeatFrom is Heartbeat, and names its sender in the status for as long as
// it counts, so that each supervisor can tell whether it is the only one.
func (s *Supervisor) HeartbeatFrom(name string) {
	s.Heartbeat()
	name = fmt.Sprintf("%.32s", cmp.Or(name, "unnamed"))
	s.mu.Lock()
	defer s.mu.Unlock()
	if expiry := s.supervisors[name]; expiry != nil {
		expiry.Reset(s.config.Heartbeat)
	} else if s.config.Heartbeat > 0 && len(s.supervisors) < maxSupervisors {
		s.supervisors[name] = time.AfterFunc(s.config.Heartbeat, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			delete(s.supervisors, name)
			s.listSupervisors()
		})
		s.listSupervisors()
	}
}

func (s *Supervisor) listSupervisors() {
	s.status.Supervisors = slices.Sorted(maps.Keys(s.supervisors))
	s.announce()
}
