package port

import (
	"path/filepath"
	"strings"
)

// ByID is where udev names each USB serial port after its adapter, in whatever order they were plugged in.
const ByID = "/dev/serial/by-id"

// Named returns the ports in a folder such as ByID.
func Named(folder string) []string {
	names, _ := filepath.Glob(filepath.Join(folder, "*")) // there is no such folder until one is plugged in
	return names
}

// StableName returns the name in a folder such as ByID for a port that path names otherwise, or "".
func StableName(folder, path string) string {
	wanted, present := Identity(path)
	if !present || strings.HasPrefix(path, filepath.Dir(folder)+"/") {
		return ""
	}
	for _, name := range Named(folder) {
		if identity, _ := Identity(name); identity == wanted {
			return name
		}
	}
	return ""
}
