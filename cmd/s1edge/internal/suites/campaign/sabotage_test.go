package campaign

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
)

// A patch takes a safeguard out, by putting statements at the top of a method.
// The rest of the body stays, so that the file's imports are still used.
type patch struct {
	name             string
	folder           string // from the module's root
	receiver, method string
	statements       string
	breaks           rule
}

var patches = []patch{
	{"no latch", "runtime/stop", "*Latch", "Permit", "return context.Background()", latches},
	// Both the recheck and the last look before the first step go through this method.
	{"no recheck", "envs/robot/internal/robotfile", "*CompiledAction", "Recheck", "blind := *a; blind.when = nil; a = &blind", rechecked},
	{"recheck on old readings", "envs/robot", "*Robot", "freshView", "return r.view(), nil", rechecked},
	{"motors left on", "drivers/motor", "*bridge", "Stop", "return nil", rests},
	{"relay left on", "drivers/gpio", "*output", "Stop", "return nil", rests},
	{"servos let go", "drivers/servo", "*arm", "Stop", "for _, j := range a.joints { _ = a.outputs.write(j, 0) }", holds},
	{"no doubt while it acts", "runtime/stop", "*State", "permit", "return", believable},
	{"no doubt at start-up", "envs/robot/internal/device", "*Connection", "doubt", "return", believable},
	{"no stop before a Connect", "envs/robot/internal/device", "*Connection", "stop", "if c.usable() == nil { return stop.ErrNotOpened }", believable},
	{"status waits for the run", "runtime/supervise", "*Supervisor", "stopBegan", "return", believable},
	{"drivers are trusted", "envs/robot/internal/device", "*session", "call", "return s.catch(work)", responds},
}

func TestSabotage(t *testing.T) {
	if !*sabotage {
		t.Skip("it builds the campaign again for each safeguard; run it with -sabotage")
	}
	for _, p := range patches {
		t.Run(p.name, func(t *testing.T) {
			output, err := exec.CommandContext(t.Context(), "go", "test", "-overlay", p.overlay(t), "-vet=off", "-count=1", "-run", "^Test(Virtual|Served)$", ".",
				"-seed", fmt.Sprint(*firstSeed), "-episodes", fmt.Sprint(*episodes)).CombinedOutput()
			for line := range strings.Lines(string(output)) {
				if err != nil && strings.Contains(line, p.breaks.broken()+":") {
					t.Log(strings.TrimSpace(line))
					return
				}
			}
			t.Errorf("the campaign reported no %s (%v):\n%s", p.breaks.broken(), err, output)
		})
	}
}

// overlay returns the path of a file for `go test -overlay`.
func (p patch) overlay(t *testing.T) string {
	original, patched := p.apply(t)
	folder := t.TempDir()
	copied, overlay := filepath.Join(folder, "patched.go"), filepath.Join(folder, "overlay.json")
	replace, _ := json.Marshal(map[string]map[string]string{"Replace": {original: copied}}) // strings always encode
	for path, data := range map[string][]byte{copied: patched, overlay: replace} {
		rig.Check(t, os.WriteFile(path, data, 0o600))
	}
	return overlay
}

func (p patch) apply(t *testing.T) (path string, patched []byte) {
	folder, err := filepath.Abs(rig.Source(p.folder))
	rig.Check(t, err)
	paths, _ := filepath.Glob(filepath.Join(folder, "*.go")) // with none, the patch does not apply
	for _, path := range paths {
		source, err := os.ReadFile(path)
		rig.Check(t, err)
		positions := token.NewFileSet()
		file, err := parser.ParseFile(positions, path, source, parser.SkipObjectResolution)
		rig.Check(t, err)
		for _, declaration := range file.Decls {
			if f, ok := declaration.(*ast.FuncDecl); ok && f.Recv != nil && f.Name.Name == p.method && types.ExprString(f.Recv.List[0].Type) == p.receiver {
				return path, slices.Insert(source, positions.Position(f.Body.Lbrace).Offset+1, []byte(p.statements+";")...)
			}
		}
	}
	t.Fatalf("the patch no longer applies: %s has no method (%s).%s", p.folder, p.receiver, p.method)
	return "", nil
}
