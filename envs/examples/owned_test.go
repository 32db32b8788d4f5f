package examples_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"s1edge/envs/examples"
	"s1edge/envs/robot"
)

func TestOnlyAPortThatIsTheOneLikelyIsTaken(t *testing.T) {
	for plugged, want := range map[string]string{
		"":                                  "/dev/ttyACM0",
		"usb-Arduino_Uno usb-1a86_Follower": "usb-1a86_Follower",
		"usb-FTDI_Only":                     "usb-FTDI_Only",
		"usb-1a86_Leader usb-1a86_Follower": "/dev/ttyACM0",
	} {
		folder, ports := t.TempDir(), t.TempDir()
		for name := range strings.FieldsSeq(plugged) {
			_ = os.WriteFile(filepath.Join(ports, name), nil, 0o600)
		}
		arm, _ := examples.Find("arm")
		_, _ = arm.Write(folder)
		notes := examples.FindOwned(func(string) string { return folder }, ports).Adopt(filepath.Join(folder, "arm.yaml"))
		file, err := robot.Load(filepath.Join(folder, "arm.yaml"))
		if err != nil || !strings.HasSuffix(file.Devices()[0].Port, want) || strings.Contains(plugged, "Leader") != strings.Contains(fmt.Sprint(notes), "unplug") {
			t.Errorf("among %q: %q (%v)", plugged, notes, err)
		}
	}
}
