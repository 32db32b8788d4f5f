package examples

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"s1edge/drivers/port"
	"s1edge/envs/robot"
)

// Owned is what this computer shows of an SO-101.
type Owned struct {
	Calibrations []string // LeRobot's, the newest first
	Ports        []string // that look like its adapter
}

// FindOwned looks where LeRobot keeps its calibrations, and among the ports in a folder such as port.ByID.
func FindOwned(getenv func(string) string, ports string) (owned Owned) {
	cache := cmp.Or(getenv("XDG_CACHE_HOME"), filepath.Join(getenv("HOME"), ".cache"))
	lerobot := cmp.Or(getenv("HF_LEROBOT_HOME"), filepath.Join(cmp.Or(getenv("HF_HOME"), filepath.Join(cache, "huggingface")), "lerobot"))
	root, _ := filepath.Abs(cmp.Or(getenv("HF_LEROBOT_CALIBRATION"), filepath.Join(lerobot, "calibration")))
	saved := map[string]time.Time{}
	for _, name := range []string{"so_follower", "so101_follower", "so100_follower"} {
		entries, _ := os.ReadDir(filepath.Join(root, "robots", name))
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && filepath.Ext(entry.Name()) == ".json" {
				path := filepath.Join(root, "robots", name, entry.Name())
				owned.Calibrations, saved[path] = append(owned.Calibrations, path), info.ModTime()
			}
		}
	}
	slices.SortStableFunc(owned.Calibrations, func(a, b string) int { return saved[b].Compare(saved[a]) })
	// The usual adapter has a WCH chip, whose vendor is 1a86.
	owned.Ports = port.Named(ports)
	if likely := slices.DeleteFunc(slices.Clone(owned.Ports), func(name string) bool { return !strings.Contains(name, "1a86") }); len(likely) > 0 {
		owned.Ports = likely
	}
	return owned
}

// Adopt puts what was found into the robot file of an arm that Write has just
// written, and returns what a person should know of that.
func (o Owned) Adopt(path string) (notes []string) {
	switch len(o.Ports) {
	case 0:
	case 1:
		notes = append(notes, adopt(path, "port", o.Ports[0], "the likely port"))
	default: // a leader arm has the same adapter
		notes = append(notes, "Set `port:` to the one of these that goes when you unplug the arm: "+strings.Join(o.Ports, ", "))
	}
	if len(o.Calibrations) > 0 {
		notes = append(notes, adopt(path, "calibration", o.Calibrations[0], "LeRobot's newest calibration"))
	}
	if len(o.Calibrations) > 1 {
		notes = append(notes, "If that is another arm's, set `calibration:` to one of: "+strings.Join(o.Calibrations[1:], ", "))
	}
	return notes
}

// adopt sets one key, unless the file would then no longer load.
func adopt(path, key, value, what string) string {
	before, err := os.ReadFile(path)
	if err == nil {
		written := regexp.MustCompile(`(?m)^    ` + key + `: \S+`)
		err = os.WriteFile(path, written.ReplaceAllLiteral(before, []byte("    "+key+": "+strconv.Quote(value))), 0o644)
	}
	if err == nil {
		if _, err = robot.Load(path); err != nil {
			err = cmp.Or(os.WriteFile(path, before, 0o644), err)
		}
	}
	if err != nil {
		why, _, _ := strings.Cut(err.Error(), "\n")
		return "Found " + what + ", " + value + ", and left it out: " + why
	}
	return "It uses " + what + ", " + value
}
