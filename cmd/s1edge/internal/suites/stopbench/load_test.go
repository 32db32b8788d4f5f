package stopbench

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/serial/serialsim"
	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/fleet"
	"s1edge/runtime/supervise"
)

// BenchmarkBehindTraffic times a stop that is sent once the broker has taken other
// traffic for the same robot, until the cart's emulator has it. "ctl" stops as ctl
// and the dashboard do, and "command" only repeats it on the command topic.
// x-quiet is the median over that of the same stop with nothing ahead of it.
func BenchmarkBehindTraffic(b *testing.B) {
	mosquitto, workspace := brokertest.Start(b), rig.NewFor(b, rig.CrossBuild(b))
	board := workspace.Example("cart").Board("base")
	peer := brokertest.Join(b, broker.Config{URL: mosquitto.URL}, broker.Ack.Of("cart"))
	robots, err := fleet.Connect(broker.Config{URL: mosquitto.URL}, fleet.Follow{})
	rig.Check(b, err)
	defer robots.Close()
	process := workspace.Start("serve", "cart.yaml", "--model", "rules", "--broker", mosquitto.URL)
	commands, stopped := broker.Command.Of("cart"), make(chan time.Time, 100)
	board.Observe(func(line serialsim.Line) {
		if line.Kind == serialsim.Stop {
			select {
			case stopped <- line.At:
			default:
			}
		}
	})
	routes := map[string]func(context.Context){
		"ctl": func(ctx context.Context) { _ = robots.Send(ctx, "cart", supervise.Command{Command: supervise.Stop}) },
		"command": func(ctx context.Context) {
			for ; ctx.Err() == nil; time.Sleep(250 * time.Millisecond) {
				peer.Send(commands, `{"command":"stop"}`)
			}
		},
	}
	trial := func(traffic []byte, route string) time.Duration {
		rig.Check(b, robots.Send(b.Context(), "cart", supervise.Command{Command: supervise.Stop})) // its ack follows all earlier traffic
		time.Sleep(300 * time.Millisecond)
		for len(stopped) > 0 {
			<-stopped
		}
		defer sendRaw(b, mosquitto.Port, traffic).Close()
		ctx, cancel := context.WithCancel(b.Context())
		defer cancel()
		began := time.Now()
		go routes[route](ctx)
		return rig.Await(b, "the stop", stopped).Sub(began)
	}
	for _, load := range []string{"idle", "busy"} {
		for _, ahead := range []struct {
			name    string
			traffic []byte
		}{
			{"100MB", publication(commands, strings.Repeat("x", 100e6))},
			{"20000", bytes.Repeat(publication(commands, `{"id":"flood","command":"start","token":"stale"}`), 20_000)},
		} {
			for _, route := range []string{"ctl", "command"} {
				b.Run(fmt.Sprintf("%s/%s/%s", load, ahead.name, route), func(b *testing.B) {
					if load == "busy" {
						occupyCores(b, rig.BuildTestdata(b, "bare"))
					}
					var quiet, behind []time.Duration
					for b.Loop() {
						quiet, behind = append(quiet, trial(nil, route)), append(behind, trial(ahead.traffic, route))
					}
					slices.Sort(quiet)
					slices.Sort(behind)
					b.ReportMetric(0, "ns/op")
					b.ReportMetric(milliseconds(behind[len(behind)/2]), "p50-ms")
					b.ReportMetric(milliseconds(slices.Max(behind)), "max-ms")
					b.ReportMetric(float64(behind[len(behind)/2])/float64(quiet[len(quiet)/2]), "x-quiet")
					b.ReportMetric(rig.MiB(process.Pid(), "VmHWM"), "MiB")
				})
			}
		}
	}
}

func publication(topic, payload string) []byte {
	packet := binary.AppendUvarint([]byte{0x30}, uint64(2+len(topic)+len(payload)))
	return append(append(binary.BigEndian.AppendUint16(packet, uint16(len(topic))), topic...), payload...)
}

// sendRaw writes packets as fast as no client library would, and returns once the broker has read them all.
func sendRaw(b *testing.B, port int, packets []byte) net.Conn {
	const connect, ping, replies = "\x10\x0c\x00\x04MQTT\x04\x02\x00\x3c\x00\x00", "\xc0\x00", 4 + 2
	conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
	rig.Check(b, err)
	_, err = (&net.Buffers{[]byte(connect), packets, []byte(ping)}).WriteTo(conn)
	rig.Check(b, err)
	_, err = io.ReadFull(conn, make([]byte, replies))
	rig.Check(b, err)
	return conn
}
