package serial_test

import (
	"bufio"
	"io"
	"net"
	"strings"
	"testing"

	"s1edge/drivers/driver"
	"s1edge/drivers/internal/testkit"
	"s1edge/drivers/serial"
)

func TestAnEmulatedSorterPassesItsPartsOn(t *testing.T) {
	doc := testkit.Parse(`
device:
  port: /dev/x
  stop: {send: STOP}
  operations: {left: {send: LEFT, expect: ^DONE, timeout: 1s}}
  readings: {waiting: {send: "COUNT?", match: '^COUNT (\d+)', type: number}}
sim: {parts: [green_1, red_1], count: waiting, operations: {left: {passes: bin, takes: 1ms}}}`)
	emulator := serial.Driver().Configure(doc.Root().Get("device")).Emulate(doc.Root().Get("sim"))
	testkit.Must(t, doc.Err())
	near, far := net.Pipe()
	defer near.Close()
	go emulator.Serve(far) //nolint:errcheck // it ends with the pipe
	replies := bufio.NewReader(near)
	for _, step := range [][4]string{
		{"COUNT?", "COUNT 2", "green_1", "waiting 2; green_1 waits, red_1 waits"},
		{"LEFT", "DONE", "red_1", "waiting 1; green_1 went bin, red_1 waits"},
		{"LEFT", "DONE", "", "waiting 0; green_1 went bin, red_1 went bin"},
		{"LEFT", "DONE", "", "waiting 0; green_1 went bin, red_1 went bin"},
	} {
		_, _ = io.WriteString(near, step[0]+"\n")
		reply, _ := replies.ReadString('\n')
		lying, _ := emulator.(driver.Scene).Objects()
		if strings.TrimSpace(reply) != step[1] || lying["next"] != step[2] || !strings.HasSuffix(emulator.World(), step[3]) {
			t.Errorf("got %q, %v and %q, want %q", reply, lying, emulator.World(), step)
		}
	}
}
