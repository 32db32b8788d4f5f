package port

import (
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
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

// adapters names the usual USB serial chips that need a driver of their own, by udev's PRODUCT.
var adapters = map[string]string{"1a86/7523": "CH340", "1a86/5523": "CH341", "10c4/ea60": "CP210x", "403/6001": "FT232"}

var usbProduct = regexp.MustCompile(`(?m)^PRODUCT=(\w+/\w+)/`)

// Portless returns an error for each USB serial adapter that is plugged in and has
// no port, with the likely cause. system is the root folder.
func Portless(system fs.FS) (problems []error) {
	devices, _ := fs.Glob(system, "sys/bus/usb/devices/*/idVendor") // which an interface lacks
	for _, device := range devices {
		device = path.Dir(device)
		event, _ := fs.ReadFile(system, device+"/uevent")
		product := usbProduct.FindStringSubmatch(string(event))
		if ports, _ := fs.Glob(system, device+"/*:*/tty*"); product == nil || adapters[product[1]] == "" || len(ports) > 0 {
			continue
		}
		why := "this kernel may lack its driver, or a program has taken it; replug it, and see `sudo dmesg`"
		if rules := brlttyRules(system, product[1]); rules != "" {
			why = "brltty takes such adapters for Braille displays; if nobody here uses one, run `sudo apt remove brltty`, " +
				"else comment out the line with " + product[1] + " in " + rules + "; then reboot"
		}
		problems = append(problems, fmt.Errorf("the %s adapter at USB %s is plugged in, but has no port: %s", adapters[product[1]], path.Base(device), why))
	}
	return problems
}

// brlttyRules returns the file of udev rules that gives a product to brltty, or "".
func brlttyRules(system fs.FS, product string) string {
	claim := regexp.MustCompile(`(?m)^[^#\n]*"` + product + `/`)
	seen := map[string]bool{} // a file hides those of its name in later folders
	for _, folder := range []string{"etc", "run", "usr/lib", "lib"} {
		files, _ := fs.Glob(system, folder+"/udev/rules.d/*brltty*.rules")
		for _, file := range files {
			if rules, _ := fs.ReadFile(system, file); !seen[path.Base(file)] && claim.Match(rules) {
				return "/" + file
			}
			seen[path.Base(file)] = true
		}
	}
	return ""
}
