package bus

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/drivers/feetech/internal/sts"
	"s1edge/drivers/port/porttest"
)

// serve returns a bus with one servo, which fills its nth reply with n and
// sends it after the nth delay.
func serve(t *testing.T, delays ...time.Duration) *Bus {
	wire := porttest.NewWire()
	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	t.Cleanup(wire.Unplug)
	serving.Go(func() {
		var scanner sts.Scanner
		device, buffer, served := wire.Device(), make([]byte, 256), 0
		for {
			n, err := device.Read(buffer)
			if err != nil {
				return
			}
			for _, request := range scanner.Scan(buffer[:n]) {
				time.Sleep(delays[served])
				served++
				_, _ = device.Write(sts.Frame{ID: 1, Params: slices.Repeat([]byte{byte(served)}, int(request.Params[1]))}.Bytes())
			}
		}
	})
	return New(wire.Port("wire"), 1_000_000)
}

func TestALateReplyIsNotTakenForAFreshOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		err := serve(t, 50*time.Millisecond, 10*time.Millisecond).Use(t.Context(), func(tx *Transaction) error {
			replies, err := tx.Read(sts.State, []sts.ID{1}, 30*time.Millisecond, time.Second)
			if data := replies[1].Data; len(data) != int(sts.State.Count) || data[0] != 2 {
				t.Errorf("got %v, want the second reply", data)
			}
			return err
		})
		if err != nil {
			t.Error(err)
		}
	})
}

func TestAnUrgentTransactionLetsRepliesFinishThenGoesFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const replyTime = time.Millisecond
		bus, start := serve(t, replyTime, 0), time.Now()
		var (
			order []string
			users sync.WaitGroup
		)
		queue := func(take func(context.Context, func(*Transaction) error) error, name string, work func(*Transaction) error) {
			users.Go(func() {
				if err := take(t.Context(), func(tx *Transaction) error { order = append(order, name); return work(tx) }); err != nil {
					t.Errorf("%s: %v", name, err)
				}
			})
			synctest.Wait()
		}
		queue(bus.Use, "reader", func(tx *Transaction) error {
			_, err := tx.Read(sts.State, []sts.ID{1}, time.Second)
			return err
		})
		queue(bus.Use, "waiter", func(*Transaction) error { return nil })
		queue(bus.Preempt, "stop", func(*Transaction) error {
			if waited := time.Since(start); waited != replyTime {
				t.Errorf("the stop began after %v, want %v", waited, replyTime)
			}
			return nil
		})
		users.Wait()
		if want := []string{"reader", "stop", "waiter", "reader"}; !slices.Equal(order, want) {
			t.Errorf("the order is %v, want %v", order, want)
		}
	})
}

func TestAWaiterCanGiveUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bus := serve(t)
		err := bus.Preempt(t.Context(), func(holder *Transaction) error {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			err := bus.Preempt(ctx, func(*Transaction) error { return errors.New("two turns at once") })
			if holder.Interrupted() {
				t.Error("one stop cut another short")
			}
			return err
		})
		if !errors.Is(err, context.DeadlineExceeded) || len(bus.queue) != 0 {
			t.Errorf("got %v, with %d left in the queue", err, len(bus.queue))
		}
	})
}
