package boards

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A fakeRoot is a folder that stands in for /. All that is put in one is synthetic.
type fakeRoot struct {
	*testing.T
	path string
}

func newRoot(t *testing.T, model string, compatible ...string) fakeRoot {
	root := fakeRoot{t, t.TempDir()}
	if model != "" {
		root.put("proc/device-tree/model", model+"\x00")
		root.put("proc/device-tree/compatible", strings.Join(compatible, "\x00")+"\x00")
	}
	return root
}

func (r fakeRoot) put(path, text string) {
	r.Helper()
	path = filepath.Join(r.path, path)
	must(r.T, os.MkdirAll(filepath.Dir(path), 0o755))
	must(r.T, os.WriteFile(path, []byte(text), 0o644))
}

func (r fakeRoot) get(path string) string {
	r.Helper()
	data, err := os.ReadFile(filepath.Join(r.path, path))
	must(r.T, err)
	return string(data)
}

func TestDetect(t *testing.T) {
	for _, c := range []struct{ want, model, compatible string }{
		{"pi-zero", "Raspberry Pi Zero W Rev 1.1", ""},
		{"pi-zero", "Raspberry Pi Zero 2 W Rev 1.0", ""},
		{"pi-zero", "Renamed", "raspberrypi,model-zero-2-w brcm,bcm2837"},
		{"pi3", "Raspberry Pi 3 Model B Plus Rev 1.3", ""},
		{"pi3", "Renamed", "raspberrypi,3-model-a-plus brcm,bcm2837"},
		{"pi4", "Raspberry Pi 4 Model B Rev 1.4", ""},
		{"pi4", "Raspberry Pi 400 Rev 1.0", ""},
		{"pi4", "Raspberry Pi Compute Module 4 Rev 1.0", ""},
		{"pi4", "A carrier board", "acme,carrier raspberrypi,4-compute-module brcm,bcm2711"},
		{"pi5", "Raspberry Pi 5 Model B Rev 1.0", ""},
		{"pi5", "Renamed", "raspberrypi,5-model-b brcm,bcm2712"},
		{"jetson-nano", "NVIDIA Jetson Nano Developer Kit", "nvidia,p3449-0000-b00+p3448-0000-b00 nvidia,jetson-nano nvidia,tegra210"},
		{"jetson-nano", "NVIDIA Jetson Nano Developer Kit", "nvidia,p3450-0000 nvidia,tegra210"},
		{"jetson-orin-nano", "NVIDIA Orin Nano Developer Kit", "nvidia,p3768-0000+p3767-0003 nvidia,tegra234"},
		{"jetson-orin-nano", "NVIDIA Jetson Orin Nano Developer Kit Super", "nvidia,p3768-0000+p3767-0005-super nvidia,tegra234"},

		{"host", "", ""},
		{"host", "Raspberry Pi 2 Model B Rev 1.1", "raspberrypi,2-model-b brcm,bcm2836"},
		{"host", "Raspberry Pi 500 Rev 1.0", "raspberrypi,500 brcm,bcm2712"},
		{"host", "Raspberry Pi Compute Module 4S Rev 1.0", "raspberrypi,4-compute-module-s brcm,bcm2711"},
		{"host", "NVIDIA Orin Nano Developer Kit", "nvidia,p3768-0000+p3767-0000 nvidia,tegra234"}, // an Orin NX
		{"host", "Orange Pi Zero 3", "xunlong,orangepi-zero3"},
	} {
		if got := detect(newRoot(t, c.model, strings.Fields(c.compatible)...).path); got.Name != c.want {
			t.Errorf("%q with %q is taken for %q, want %q", c.model, c.compatible, got.Name, c.want)
		}
	}
}
