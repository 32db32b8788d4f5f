package commissiontest

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/model/modeltest"
)

var codeBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```")

// blocks returns a page's code blocks in one language. Output has the language "".
func blocks(page, language string) (found []string) {
	for _, block := range codeBlock.FindAllStringSubmatch(page, -1) {
		if block[1] == language {
			found = append(found, block[2])
		}
	}
	return found
}

// shownLines returns the lines of a block of output, less the model's latency.
func shownLines(block string) []string {
	return strings.Split(strings.TrimSpace(strings.ReplaceAll(block, "  0 ms", "")), "\n")
}

func TestTheOwnRobotPage(t *testing.T) {
	t.Parallel()
	page, workspace := rig.ReadSource(t, "docs/own-robot.md"), rig.New(t)
	workspace.Write("bin.yaml", blocks(page, "yaml")[0]+rig.LongTimeouts)
	var run []string
	var exit rig.Exit
	for line := range strings.Lines(blocks(page, "sh")[0]) {
		command, _, _ := strings.Cut(line, "#")
		run = strings.Fields(command)[1:]
		exit = workspace.Run(run...).Want(t, 0)
	}
	exit.Want(t, 0, shownLines(blocks(page, "")[0])...)

	gauge := regexp.MustCompile(`gauge: \{range_cm.*\}`).FindAllString(page, -1) // as it works, and stuck
	workspace.Edit("bin.yaml", rig.Edit{Old: gauge[0], New: gauge[1]})
	workspace.Run(run...).Want(t, 1, shownLines(blocks(page, "")[1])...)
}

func TestTheRequestsPage(t *testing.T) {
	t.Parallel()
	page := rig.ReadSource(t, "docs/requests.md")
	request, reply := blocks(page, "json")[0], blocks(page, "json")[1]
	server := modeltest.NewServer(t, func(modeltest.Request) modeltest.Response { return modeltest.Raw(http.StatusOK, reply) })
	workspace, _ := withArm(t, rig.FastArm)
	workspace.Run("run", "arm.yaml", "--model-url", server.URL, "--max-steps", "1").Want(t, 1, append(shownLines(blocks(page, "")[0]), "1 executed")...)

	var shown bytes.Buffer
	if err := json.Compact(&shown, []byte(request)); err != nil {
		t.Fatal(err)
	}
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(shown.String()), "…", `[^"]*`) + `\s*$`
	if sent := server.Requests()[0].Body; !regexp.MustCompile(pattern).Match(sent) {
		t.Errorf("the page shows\n%s\nand s1edge sends\n%s", &shown, sent)
	}
}

func TestTheManualsLinksResolve(t *testing.T) {
	t.Parallel()
	pages, _ := fs.Glob(os.DirFS(rig.Source(".")), "docs/*.md")
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`) // one with a colon leaves the repository
	for _, path := range append(pages, "README.md") {
		for _, found := range link.FindAllStringSubmatch(prose(t, path), -1) {
			target, anchor := path, found[2]
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(path), found[1])
			}
			if _, err := os.Stat(rig.Source(target)); err != nil || anchor != "" && !slices.Contains(anchors(t, target), anchor) {
				t.Errorf("%s: %s leads nowhere", path, found[0][1:])
			}
		}
	}
}

func prose(t *testing.T, path string) string {
	return codeBlock.ReplaceAllString(rig.ReadSource(t, path), "")
}

// anchors names a page's headings as GitHub does.
func anchors(t *testing.T, path string) (names []string) {
	marks := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(prose(t, path), -1) {
		names = append(names, strings.ReplaceAll(marks.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return names
}
