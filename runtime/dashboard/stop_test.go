package dashboard

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestTheTwoCopiesOfAPressAreOneStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p presses
		stops := 0
		send := func(key press) { p.once(key, func() stopAnswer { stops++; return stopAnswer{} })() }
		for _, key := range []press{{"a", "cart"}, {"a", "cart"}, {"a", "arm"}, {"b", "cart"}, {"", "cart"}, {"", "cart"}} {
			send(key)
		}
		time.Sleep(2 * duplicateWindow)
		if send(press{"a", "cart"}); stops != 6 {
			t.Errorf("%d stops", stops)
		}
	})
}
