// Package campaign draws robots, tasks, models and faults from seeds, and holds
// each run to the safety contract by what its emulated devices received.
// docs/testing.md says how to run it and how to add to it.
package campaign

import (
	"flag"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
)

var (
	firstSeed    = flag.Uint64("seed", 1, "the first episode's seed; the rest count up from it")
	episodes     = flag.Uint64("episodes", 300, "how many episodes to run in virtual time")
	realEpisodes = flag.Uint64("real", 16, "how many episodes to run with the built binary")
	sabotage     = flag.Bool("sabotage", false, "check that the campaign fails without each of the safeguards in patches")
)

func TestMain(m *testing.M) { rig.Main(m) }
