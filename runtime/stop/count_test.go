package stop

import "testing"

func TestEachDoubtIsCounted(t *testing.T) {
	var state State
	for want := range 3 {
		if got := state.count(); got != want {
			t.Errorf("%d doubts were counted as %d", want, got)
		}
		state.Doubt(ErrPending)
	}
}
