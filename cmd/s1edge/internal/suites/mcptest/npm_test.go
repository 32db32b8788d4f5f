package mcptest

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/envs/outside"
	"s1edge/runtime/action"
)

const npmVersion = "2026.8.31"

// installServers returns the folder of the servers' packages, which is kept between runs.
func installServers(t *testing.T) string {
	folder := filepath.Join(rig.Must(os.UserCacheDir()), "s1edge-tests", "mcp-servers-"+npmVersion)
	if _, err := os.Stat(folder); err != nil {
		// It gets its name only when it is whole.
		partial := rig.Must(os.MkdirTemp(rig.Must(filepath.Dir(folder), os.MkdirAll(filepath.Dir(folder), 0o750)), "partial")) //nolint:usetesting // it is renamed into the cache
		defer os.RemoveAll(partial)
		if output, err := exec.Command(rig.Need(t, "npm"), "install", "--prefix", partial, "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline",
			"@modelcontextprotocol/server-everything@"+npmVersion, "@modelcontextprotocol/server-filesystem@"+npmVersion).CombinedOutput(); err != nil {
			t.Fatalf("npm install: %v\n%s", err, output)
		}
		_ = os.Rename(partial, folder) // another run may have got there first
	}
	return filepath.Join(folder, "node_modules", "@modelcontextprotocol")
}

// declaredTiers asks a server for its tools, and works their tiers out from their hints.
func declaredTiers(t *testing.T, command *exec.Cmd) map[string]string {
	// A server may offer more to a client that can do more.
	client := sdk.NewClient(&sdk.Implementation{Name: "test"}, &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	session := rig.Must(client.Connect(t.Context(), &sdk.CommandTransport{Command: command}, nil))
	defer session.Close()
	tiers := map[string]string{}
	for tool, err := range session.Tools(t.Context(), nil) {
		switch hints := rig.Must(tool, err).Annotations; {
		case hints != nil && hints.ReadOnlyHint:
			tiers[tool.Name] = "read: it has readOnlyHint"
		case hints == nil || hints.DestructiveHint == nil:
			tiers[tool.Name] = "destructive: it has neither readOnlyHint nor destructiveHint, which MCP takes as destructive"
		case *hints.DestructiveHint:
			tiers[tool.Name] = "destructive: it has destructiveHint"
		default:
			tiers[tool.Name] = "write: its destructiveHint is false"
		}
	}
	return tiers
}

func TestToolsOfServersFromNPM(t *testing.T) {
	if os.Getenv("S1EDGE_REQUIRE_PROGRAMS") != "1" {
		t.Skip("this installs two servers with npm; set S1EDGE_REQUIRE_PROGRAMS=1 to run it")
	}
	t.Parallel()
	node, packages := rig.Need(t, "node"), installServers(t)
	for server, pinned := range map[string]map[string]string{
		"server-everything": {
			"get-structured-content": "read:", "toggle-simulated-logging": "write:",
			"echo": `parameter "message" takes free text`, "get-sum": `parameter "a" takes any number`,
		},
		"server-filesystem": {
			"list_allowed_directories": "read:",
			"write_file":               `parameter "path" takes free text`, "read_multiple_files": `parameter "paths" takes a list`,
		},
	} {
		workspace, program := rig.New(t), filepath.Join(packages, server, "dist", "index.js")
		argument := map[string]string{"server-everything": "stdio", "server-filesystem": workspace.Dir}[server]
		declared := declaredTiers(t, exec.Command(node, program, argument))
		var listed struct {
			Actions     []action.Action
			Unsupported []outside.Unsupported
		}
		exit := workspace.Run("tools", "--json", "--mcp", fmt.Sprintf("'%s' '%s' '%s'", node, program, argument))
		rig.Check(t, json.Unmarshal([]byte(exit.Stdout), &listed))
		rows := map[string]string{}
		for _, a := range listed.Actions {
			if rows[a.Name] = fmt.Sprint(a.Risk, ": ", a.Why); rows[a.Name] != declared[a.Name] {
				t.Errorf("%s is %s, want %s", a.Name, rows[a.Name], declared[a.Name])
			}
		}
		for _, tool := range listed.Unsupported {
			rows[tool.Name] = tool.Why
		}
		if len(rows) != len(declared) {
			t.Errorf("%s has %d tools, and %d are listed", server, len(declared), len(rows))
		}
		for name, want := range pinned {
			if !strings.HasPrefix(rows[name], want) {
				t.Errorf("%s is %q, want %q", name, rows[name], want)
			}
		}
	}
}
