package dashboard

import (
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"s1edge/runtime/internal/testkit"
)

const (
	result = `{"type":"result","step":0,"ok":true}` + "\n"
	end    = `{"type":"end","status":"completed","reason":"goal_reached"}` + "\n"
)

func writeTrace(t *testing.T, folder, id, robot, records string) {
	t.Helper()
	header := `{"type":"header","robot":"` + robot + `","goal":"goal of ` + id + `"}` + "\n"
	testkit.Must(t, os.WriteFile(filepath.Join(folder, id+".jsonl"), []byte(header+records), 0o600))
}

func decoded[T any](t *testing.T, r response) (value T) {
	t.Helper()
	testkit.Must(t, json.Unmarshal([]byte(r.body), &value))
	return value
}

func TestRunsAreThisRobotsAndInsideTheirFolder(t *testing.T) {
	outside := t.TempDir()
	folder := filepath.Join(outside, "traces")
	testkit.Must(t, os.Mkdir(folder, 0o700))
	writeTrace(t, outside, "private", "walker", end)
	writeTrace(t, folder, "mine", "walker", end)
	writeTrace(t, folder, "theirs", "other", end)
	testkit.Must(t, os.Symlink(filepath.Join("..", "private.jsonl"), filepath.Join(folder, "link.jsonl")))
	s, _ := serveWalker(t, Config{}, folder)

	s.ask("/api/runs/mine", "").want(t, http.StatusOK, "goal of mine")
	for _, id := range []string{"../private", filepath.Join(outside, "private"), "link", "theirs", "missing"} {
		s.ask("/api/runs/"+url.PathEscape(id), "").want(t, http.StatusNotFound, "no such run")
	}
	if list := decoded[[]runSummary](t, s.ask("/api/runs", "")); len(list) != 1 || list[0].ID != "mine" || list[0].End == nil {
		t.Errorf("the list is %+v", list)
	}
}

func TestACutLastLineIsLeftOut(t *testing.T) {
	folder := t.TempDir()
	writeTrace(t, folder, "cut", "walker", result+end[:len(end)/2])
	testkit.Must(t, os.WriteFile(filepath.Join(folder, "empty.jsonl"), nil, 0o600))
	s, _ := serveWalker(t, Config{}, folder)
	if records := decoded[[]json.RawMessage](t, s.ask("/api/runs/cut", "")); len(records) != 2 || string(records[1])+"\n" != result {
		t.Errorf("the records are %s", records)
	}
	if list := decoded[[]runSummary](t, s.ask("/api/runs", "")); len(list) != 1 || list[0].End != nil {
		t.Errorf("the list is %+v", list)
	}
}

func TestALongRunGivesItsHeaderAndItsTail(t *testing.T) {
	folder := t.TempDir()
	long := `{"type":"result","text":"` + strings.Repeat("a", shownTail/4) + `"}` + "\n"
	writeTrace(t, folder, "long", "walker", strings.Repeat(long, 6)+end)
	s, _ := serveWalker(t, Config{}, folder)
	records := decoded[[]json.RawMessage](t, s.ask("/api/runs/long", ""))
	if len(records) != 5 || !is("header", records[0]) || string(records[4])+"\n" != end {
		t.Errorf("the records are %.30s", records)
	}
}

func TestARunThatHasJustBegunANewPartShowsTheEndOfTheLast(t *testing.T) {
	folder := t.TempDir()
	testkit.Must(t, os.Mkdir(filepath.Join(folder, "long.parts"), 0o700))
	writeTrace(t, folder, "long.parts/000003", "walker", result)
	testkit.Must(t, os.WriteFile(filepath.Join(folder, "long.jsonl"), []byte(`{"type":"header","robot":"walker","earlier":{"parts":3}}`+"\n"+end), 0o600))
	s, _ := serveWalker(t, Config{}, folder)
	if records := decoded[[]json.RawMessage](t, s.ask("/api/runs/long", "")); len(records) != 3 || string(records[1])+"\n" != result {
		t.Errorf("the records are %s", records)
	}
}
