package commission

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func TestAPortsStableNameIsSuggested(t *testing.T) {
	byID := filepath.Join(t.TempDir(), "by-id")
	name := filepath.Join(byID, "usb-1a86_Serial")
	if os.Mkdir(byID, 0o700) != nil || os.Symlink(os.DevNull, name) != nil { // any character device will do
		t.Fatal("cannot make the link")
	}
	for got, want := range map[string]string{
		fmt.Sprint(examinePort("arm", os.DevNull, byID, fstest.MapFS{}, nil)):                    "write `port: " + name + "`",
		fmt.Sprint(examinePort("arm", byID+"/gone", byID, fstest.MapFS{}, errors.New("absent"))): "plugged in now: " + name,
		fmt.Sprint(examinePort("arm", name, byID, fstest.MapFS{}, nil)):                          "is open}]",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%s, want %s", got, want)
		}
	}
}

func TestBrlttyIsNamedOnlyForAPortThatIsMissing(t *testing.T) {
	system := fstest.MapFS{
		"sys/bus/usb/devices/1-1/idVendor":     {},
		"sys/bus/usb/devices/1-1/uevent":       {Data: []byte("PRODUCT=1a86/7523/264\n")},
		"usr/lib/udev/rules.d/85-brltty.rules": {Data: []byte(`ENV{PRODUCT}=="1a86/7523/*"`)},
	}
	empty := t.TempDir()
	for path, want := range map[string]bool{empty + "/ttyUSB0": true, os.DevNull: false} {
		if got := fmt.Sprint(examinePort("arm", path, empty, system, errors.New("no"))); strings.Contains(got, "sudo apt remove brltty") != want {
			t.Errorf("%s: %s", path, got)
		}
	}
}
