package port

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
)

func TestAnAdapterWithNoPortIsExplained(t *testing.T) {
	const (
		device, shipped = "sys/bus/usb/devices/3-1.2/", "usr/lib/udev/rules.d/85-brltty.rules"
		ch340, cp210x   = "DEVTYPE=usb_device\nPRODUCT=1a86/7523/264\n", "PRODUCT=10c4/ea60/100\n"
		claim           = `ENV{PRODUCT}=="1a86/7523/*", ENV{BRLTTY_BRAILLE_DRIVER}="bm"` + "\n" // synthetic, in the form of Ubuntu's
		noDriver        = "this kernel may lack its driver"
	)
	for name, test := range map[string]struct {
		event string
		files map[string]string
		want  string
	}{
		"brltty has it":       {ch340, map[string]string{shipped: "# a comment\n" + claim}, "the CH340 adapter at USB 3-1.2 is plugged in, but has no port: brltty takes"},
		"another chip":        {cp210x, map[string]string{"lib/udev/rules.d/90-brltty-usb.rules": claim + `ENV{PRODUCT}=="10c4/ea60/*"`}, "10c4/ea60 in /lib/udev/rules.d/90-brltty-usb.rules"},
		"not one of brltty's": {cp210x, map[string]string{shipped: claim}, noDriver},
		"commented out":       {ch340, map[string]string{shipped: "\n# " + claim}, noDriver},
		"masked":              {ch340, map[string]string{shipped: claim, "etc/udev/rules.d/85-brltty.rules": ""}, noDriver},
		"no brltty":           {ch340, nil, noDriver},
		"it has its port":     {ch340, map[string]string{shipped: claim, device + "3-1.2:1.0/ttyUSB0/uevent": ""}, "[]"},
		"no adapter":          {"PRODUCT=1d6b/2/515\n", map[string]string{shipped: claim}, "[]"},
	} {
		system := fstest.MapFS{
			device + "idVendor": {}, device + "uevent": {Data: []byte(test.event)},
			"sys/bus/usb/devices/3-1.2:1.0/uevent": {Data: []byte(test.event)},
		}
		for file, text := range test.files {
			system[file] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := Portless(system); len(got) > 1 || !strings.Contains(fmt.Sprint(got), test.want) {
			t.Errorf("%s: got %v, want %q", name, got, test.want)
		}
	}
}
