package stop

import "testing"

func TestEachDoubtAndConfirmationIsCounted(t *testing.T) {
	var state State
	for want := range 3 {
		if got := state.beginAttempt(); got != (counts{want, want}) {
			t.Errorf("%d of each were counted as %v", want, got)
		}
		state.Doubt(ErrPending)
		_ = state.recordAttempt(nil, state.beginAttempt())
	}
}
