package feetech

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"s1edge/drivers/feetech/internal/bus"
	"s1edge/drivers/feetech/internal/sts"
)

// absence is silence for an arm that has not been heard from yet. It looks for
// other servos on the bus first: if they answer, the line itself is sound.
func (a *arm) absence(turn *bus.Turn, silent []*servo) error {
	var found []string
	wheels := true
	// One at a time, since a sync read ends at the first ID that nobody has.
	for id := sts.ID(1); id <= maxJoints && !a.connected; id++ {
		if slices.ContainsFunc(a.servos, func(s *servo) bool { return s.id == id }) {
			continue
		}
		replies, err := turn.Read(sts.Mode.Span, []sts.ID{id}, patience[0])
		if err != nil {
			return err
		}
		if reply, answered := replies[id]; answered {
			found, wheels = append(found, strconv.Itoa(int(id))), wheels && reply.Data[0] == sts.WheelMode
		}
	}
	ids, path := strings.Join(found, ", "), a.host.Port.Path()
	switch {
	case len(found) == 0, wheels && len(silent) < len(a.servos): // a LeKiwi has both on one bus
		return a.silence(silent)
	case wheels:
		return fmt.Errorf("%s has wheel servos (id %s), as a LeKiwi's base does, but not %s; "+
			"give the arm's own port as `port:`, or connect the arm to this bus", path, ids, list(silent))
	}
	return fmt.Errorf("%s has servos that the robot file does not list (id %s), but not %s; "+
		"correct `port:` or the joints' ids, or number the servos with lerobot-setup-motors", path, ids, list(silent))
}
