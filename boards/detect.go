package boards

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// signatures match the device tree's model, or one of its compatible entries.
// They are narrow, because a near relative's pins may lead elsewhere. A Jetson
// goes by its module alone: the kit's model name stays when that is swapped.
var signatures = []struct{ board, pattern string }{
	{"pi-zero", `^Raspberry Pi Zero\b|^raspberrypi,model-zero(-2)?(-w)?$`},
	{"pi3", `^Raspberry Pi 3 Model |^raspberrypi,3-model-`},
	{"pi4", `^Raspberry Pi (4 Model B|400|Compute Module 4)\b|^raspberrypi,(4-model-b|400|4-compute-module)$`},
	{"pi5", `^Raspberry Pi 5 Model B\b|^raspberrypi,5-model-b$`},
	{"jetson-nano", `^nvidia,(p3450-|jetson-nano$)`},
	{"jetson-orin-nano", `^nvidia,(.*\+)?p3767-000[345]\b`},
}

// Detect returns the board that this is, or Host if it is none that is known.
func Detect() Board { return detect("/") }

func detect(root string) Board {
	entries := slices.Concat(deviceTree(root, "model"), deviceTree(root, "compatible"))
	for _, signature := range signatures {
		if slices.ContainsFunc(entries, regexp.MustCompile(signature.pattern).MatchString) {
			board, _ := Named(signature.board)
			return board
		}
	}
	return Host()
}

// deviceTree returns the strings of a property, and none on a computer without a device tree.
func deviceTree(root, property string) []string {
	data, _ := os.ReadFile(filepath.Join(root, "proc/device-tree", property))
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == 0 })
}
