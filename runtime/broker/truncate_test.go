package broker_test

import (
	"strings"
	"testing"

	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
)

func TestALongMessageIsCutAndCostsNoOther(t *testing.T) {
	t.Parallel()
	config, topic := broker.Config{URL: brokertest.Start(t).URL}, strings.Repeat("t", 60_000)
	peer := brokertest.Join(t, config, "+")
	for _, size := range []int{0, 127, broker.MaxPayload, broker.MaxPayload + 1, 2 * broker.MaxPayload, 20 * broker.MaxPayload, 1} {
		peer.Send(topic, strings.Repeat("x", size))
		peer.Send("next", "whole")
		got := len(peer.Next(anything).Payload)
		if cut := got > broker.MaxPayload && got < 2*broker.MaxPayload; size < 2*broker.MaxPayload && got != size || size > broker.MaxPayload && !cut {
			t.Errorf("%d bytes of %d came", got, size)
		}
		if next := peer.Next(anything); string(next.Payload) != "whole" {
			t.Errorf("after %d bytes came %.20q", size, next.Payload)
		}
	}
}
