package limittest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
)

func lines(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i, i+1)
	}
	return text.String()
}

func TestYAMLWithTooManyValues(t *testing.T) {
	for name, text := range map[string]string{
		"in braces": "{" + strings.Repeat("a,", 500_000) + "}", "on lines": strings.Repeat("a:\n", 340_000),
		"with a !": "a: b!\n" + strings.Repeat("a:\n", 340_000), "with comments": strings.Repeat("a: 1 #\n", 140_000),
		"just over": list("1", 100_000),
	} {
		t.Run(name, func(t *testing.T) {
			workspace := newWorkspace(t)
			workspace.Run("init", "arm").Want(t, 0)
			workspace.Write("big.yaml", text)
			workspace.Write("so101.json", text)
			for file, args := range map[string]string{"big.yaml:": "tools big.yaml", "so101.json:": "tools arm.yaml"} {
				if exit := waitWithinMemory(t, workspace.Start(strings.Fields(args)...)).Want(t, 2, file, "limit of 100000 values"); strings.Contains(exit.Stderr, "alias") {
					t.Error("it blames aliases")
				}
			}
		})
	}
}

func TestYAMLWithinTheLimitsIsRead(t *testing.T) {
	for name, text := range map[string]string{
		"nearly all the values":   "many: " + list(list("long_text", 990), 100),
		"a comment full of marks": "many: 1 # " + strings.Repeat("[a,: ", 200_000),
	} {
		t.Run(name, func(t *testing.T) {
			workspace := newWorkspace(t)
			workspace.Write("big.yaml", text)
			waitWithinMemory(t, workspace.Start("tools", "big.yaml")).Want(t, 2, `unknown key "many"`)
		})
	}
}

func TestAFactThatBuildsTooMuchEndsTheRun(t *testing.T) {
	for name, test := range map[string]struct{ facts, limit string }{
		"text":    {lines(40, "  f%[2]d: f%[1]d + f%[1]d\n"), "limit of 10000 items or added bytes"},
		"a range": {"  f1: len(1..100000)\n", "limit of 10000 items"},
		"lists":   {lines(40, "  f%[2]d: '[f%[1]d, f%[1]d]'\n"), "limit of 256 KiB"},
		"at once": {"  f1: 'reduce(1..60, [#acc, #acc], f0)'\n", "limit of 256 KiB"},
		"in all":  {lines(400, "  f%[2]d: f%[1]d + repeat('x', 500)\n"), "limit of 1 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			workspace := newWorkspace(t)
			workspace.Run("init", "arm").Want(t, 0)
			workspace.Edit("arm.yaml", rig.Edit{Old: "\nfacts:", New: longHeartbeat + "facts:\n  f0: '\"xx\"'\n" + test.facts + "#"})
			waitWithinMemory(t, workspace.Start("run", "arm.yaml", "--sim")).Want(t, 1, "environment_error", "0 executed", test.limit)
		})
	}
}

func TestSavedMemoryPastALimitIsUnsure(t *testing.T) {
	for name, test := range oversized {
		t.Run(name, func(t *testing.T) {
			workspace := newWorkspace(t)
			workspace.Example("arm", rig.Edit{Old: "\nfacts:", New: longHeartbeat + "facts:"})
			workspace.Run("run", "arm.yaml", "--model", "rules", "--forget", "--timeout", "1ms")
			saved, _ := filepath.Glob(filepath.Join(workspace.State, "memory", "*.json"))
			if len(saved) != 1 || os.WriteFile(saved[0], []byte(`{"format":1,"values":{"left":`+test.json+"}}"), 0o600) != nil {
				t.Fatalf("memory is in %q", saved)
			}
			waitWithinMemory(t, workspace.Start("run", "arm.yaml", "--model", "rules")).Want(t, 1, "memory_unsure", test.limit)
		})
	}
}

func TestARecordOfATracePastALimit(t *testing.T) {
	const header = `{"type":"header","format":1`
	for name, text := range map[string]string{
		"the header": header + `,"actions":` + list("{}", 2_000_000) + "}\n",
		"a step":     header + "}\n" + `{"type":"decision","state":{"observation":{"a":` + list("1", 3_000_000) + "}}}\n",
	} {
		t.Run(name, func(t *testing.T) {
			workspace := newWorkspace(t)
			workspace.Write("big.jsonl", text)
			waitWithinMemory(t, workspace.Start("trace", "show", "big.jsonl")).Want(t, 2, "limit of 500000 keys and values")
		})
	}
}
