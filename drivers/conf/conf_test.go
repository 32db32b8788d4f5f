package conf_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"s1edge/drivers/conf"
)

type folder map[string]string

func (f folder) read(path string) ([]byte, error) {
	if text, found := f[path]; found {
		return []byte(text), nil
	}
	return nil, fs.ErrNotExist
}

func load(text string) *conf.Document { return conf.Load("r.yaml", folder{"r.yaml": text}.read) }

func report(doc *conf.Document) string {
	if err := doc.Err(); err != nil {
		return err.Error()
	}
	return ""
}

func TestScalars(t *testing.T) {
	number := func(n conf.Node) string { return fmt.Sprint(n.NumberIn(-100, 100, 7)) }
	whole := func(n conf.Node) string { return fmt.Sprint(n.IntIn(0, 10, 7)) }
	flag := func(n conf.Node) string { return fmt.Sprint(n.Flag()) }
	duration := func(n conf.Node) string { return n.Duration(time.Minute).String() }
	side := func(n conf.Node) string { return n.OneOf("left", "right") }
	name := func(n conf.Node) string { return n.Identifier("a fact") }
	for _, test := range []struct {
		read                   func(conf.Node) string
		written, want, mistake string
	}{
		{number, `" 12.5"`, "12.5", ""},
		{number, "0x40", "64", ""},
		{number, "010", "10", ""},
		{number, "-100", "-100", ""},
		{number, "", "7", ""},
		{number, "100.5", "7", "is 100.5; use a value from -100 to 100"},
		{number, "1,5", "7", `must be a number, not "1,5"; write it like 12 or 0.5, with no unit`},
		{number, "NaN", "7", `must be a number, not "NaN"`},
		{number, "inf", "7", `must be a number, not "inf"`},
		{number, "[1]", "7", "must be a number, not a list or a map"},
		{whole, "3.0", "3", ""},
		{whole, "3.5", "7", "is 3.5; use a whole number"},
		{flag, "Yes", "true", ""},
		{flag, "on", "true", ""},
		{flag, "OFF", "false", ""},
		{flag, "maybe", "false", `is "maybe"; write true or false`},
		{duration, "500 ms", "500ms", ""},
		{duration, "", "1m0s", ""},
		{duration, "5", "1m0s", "with its unit"},
		{duration, "30d", "720h0m0s", ""},
		{duration, "1.5 d 30m", "36h30m0s", ""},
		{duration, "3 days", "1m0s", "10m or 3d"},
		{duration, "NaNd", "1m0s", "10m or 3d"},
		{duration, "0s", "1m0s", "above zero"},
		{side, "left", "left", ""},
		{side, "Rigth", "", `cannot be "Rigth"; did you mean "right"?`},
		{side, "underneath", "", "use one of left, right"},
		{name, "温度_2", "温度_2", ""},
		{name, "left-pad", "left-pad", "cannot name a fact"},
		{conf.Node.Text, "a != b!", "a != b!", ""},
		{conf.Node.Text, `"!a"`, "!a", ""},
	} {
		doc := load("# top\nkey: " + test.written)
		got, mistake := test.read(doc.Root().Get("key")), report(doc)
		if got != test.want || !strings.Contains(mistake, test.mistake) || strings.HasPrefix(mistake, "r.yaml:2: ") != (test.mistake != "") {
			t.Errorf("%s reads as %q with %q; want %q with %q", test.written, got, mistake, test.want, test.mistake)
		}
	}
}

func TestFilesThatCannotBeRead(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := range 30 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 10))
	}
	for name, test := range map[string]struct {
		text string
		line int
		fix  string
	}{
		"empty":                {"# nothing\n", 1, "the file is empty"},
		"tab":                  {"a:\n  b: 1\n\tc: 2\n", 3, "indented with a tab; use spaces"},
		"no-break space":       {"a: 1\nb:\u00a0x\nc: 2\n", 2, "no-break or wide space"},
		"fence":                {"```yaml\na: 1\n```\n", 1, "Markdown fence"},
		"comment in JSON":      {"// mine\n{\n\"a\": 1}", 1, "JSON has none"},
		"Latin-1":              {"a: 1\nb: caf\xe9\n", 2, "save the file as UTF-8"},
		"colon in text":        {"a: 1\nb: x ? y : z\n", 2, "quote any text"},
		"question in braces":   {"a: Why?\nb: {ask: How many?, c: 1}\n", 2, `put quotes around text that holds "?"`},
		"question on line 1":   {"b: {ask: How many?, c: 1}\n", 1, `holds "?"`},
		"question further on":  {"a: 1\nb: &b {c: \"Why?\", # or?\n\n  ask: How many?}\n", 4, `holds "?"`},
		"template in a list":   {"a: 1\nb: [x, ${pad}]\n", 2, `holds "{"`},
		"lookup in braces":     {"a: 1\nb:\n  - {when: memory[pad]}\n", 3, `holds "["`},
		"open bracket":         {"a: 1\nb: {c: 1\nd: Why?\n", 2, "close the bracket that opens here"},
		"two documents":        {"a: 1\n---\nb: 2\n", 2, "a second YAML document"},
		"unknown anchor":       {"a: *b\n", 1, "define the anchor"},
		"negation with space":  {"a: 1\nwhen: ! arm.holding\n", 2, "write `not`"},
		"negation":             {"a: 1\nwhen: !arm.holding\n", 2, "write `not`"},
		"negation in braces":   {"a: 1\nb: {when: !held, do: x}\n", 2, "write `not`"},
		"alias bomb":           {bomb, 5, "limit of 100000 values"},
		"alias in itself":      {"a: 1\nb: &b [*b]\n", 2, "contain each other"},
		"merge in itself":      {"a: &a {<<: *a}\n", 1, "contain each other"},
		"alias of a long text": {"a: &a " + strings.Repeat("x", 500_000) + "\nb: [" + strings.Repeat("*a, ", 9) + "]", 2, "4 MB of text"},
	} {
		doc := load(test.text)
		doc.Root().Need("devices", "…")
		got := report(doc)
		if !strings.HasPrefix(got, fmt.Sprintf("r.yaml:%d: ", test.line)) || !strings.Contains(got, test.fix) || strings.Contains(got, "\n") {
			t.Errorf("%s: got %q; want just line %d and %q", name, got, test.line, test.fix)
		}
	}
}

func TestACommaInBracesIsNotJustAnUnknownKey(t *testing.T) {
	doc := load("{ask: Left, or right}")
	doc.Root().Only("ask")
	if got := report(doc); !strings.Contains(got, "put quotes around text that holds a comma") {
		t.Errorf("got %q", got)
	}
}

func TestNothingElseIsBlamedForWhatWasTooLongToRead(t *testing.T) {
	doc := load("start: home\nposes: [" + strings.Repeat("home, ", 1001) + "]")
	doc.Root().Get("poses").Items()
	doc.Root().Get("start").OneOf()
	want := "r.yaml:2: \"poses\" has 1001 entries; keep to 1000\nthere may be more mistakes; fix these first"
	if got := report(doc); got != want || doc.Mistakes() != 2 {
		t.Errorf("got %q and %d mistakes; want %q and 2", got, doc.Mistakes(), want)
	}
}

func TestAnEmptyIncludedFileGetsItsOwnAdvice(t *testing.T) {
	doc := conf.Load("r.yaml", func(path string) ([]byte, error) {
		return []byte(map[string]string{"r.yaml": "calibration: arm.json"}[path]), nil
	})
	doc.Root().Get("calibration").Include("calibrate the arm")
	if got, want := report(doc), "arm.json:1: the file is empty; calibrate the arm"; got != want {
		t.Errorf("got %q; want %q", got, want)
	}
}

func TestOwnKeysWinOverMergedOnesAndEarlierMergesOverLater(t *testing.T) {
	doc := load("a: &a {x: 1, y: 1}\nb: &b {<<: {w: 0, z: 0}, y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}\n---\n")
	var got []string
	for _, entry := range doc.Root().Get("c").Entries() {
		got = append(got, entry.Name+"="+entry.Value.Text())
	}
	if want := "[y=1 w=0 z=2 x=3]"; fmt.Sprint(got) != want || doc.Err() != nil {
		t.Errorf("got %v, %v; want %s", got, doc.Err(), want)
	}
}

func TestMistakesComeOnceEachInTheFilesOrder(t *testing.T) {
	doc := load("prot: /dev/x\nlist: 3\nmap: [1]\nlist: 4\n[a]: 1\n<<: 5\n")
	root := doc.Root()
	root.Get("map").Need("inner", "1")
	root.Get("list").Items()
	root.Get("list").Items()
	root.Only("port", "list", "map", "baud")
	root.Need("baud", "9600").Errorf("follows from the one before")
	if got := root.Need("port", "…").Text(); got != "/dev/x" {
		t.Errorf("the misspelt key reads as %q", got)
	}
	want := `r.yaml:1: unknown key "prot" in the file; did you mean "port"?
r.yaml:1: the file has no baud; add ` + "`baud: 9600`" + `
r.yaml:2: "list" must be a list; write [a, b], or start each item's line with a dash
r.yaml:3: "map" must be a map; write it as key: value, with a space after the colon
r.yaml:4: "list" is set twice in the file, first on line 2; keep one
r.yaml:5: a key of the file is not plain text; put it in quotes
r.yaml:6: what << merges must be a map; write it as key: value, with a space after the colon`
	if got := report(doc); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestAReportIsCutAtFiftyMistakes(t *testing.T) {
	doc := load(strings.Repeat("- x\n", 80))
	for _, item := range doc.Root().Items() {
		item.Number()
	}
	if lines := strings.Split(report(doc), "\n"); len(lines) != 51 || !strings.Contains(lines[50], "there may be more") {
		t.Errorf("got %d lines, ending in %q", len(lines), lines[len(lines)-1])
	}
}

func TestPathsAndIncludes(t *testing.T) {
	t.Setenv("HOME", "/home/ada")
	doc := conf.Load("cell/r.yaml", folder{
		"cell/r.yaml":   "near: cal.json\nhome: ~/a\nwhole: /etc/a\n",
		"cell/cal.json": "{\n\t\"id\": \"x\"\n}",
	}.read)
	for key, want := range map[string]string{"near": "cell/cal.json", "home": "/home/ada/a", "whole": "/etc/a", "absent": ""} {
		if got := doc.Root().Get(key).Path(); got != want {
			t.Errorf("%s is %q, not %q", key, got, want)
		}
	}
	doc.Root().Get("near").Include("").Get("id").Number()
	doc.Root().Get("whole").Include("calibrate first").Need("id", "1")
	want := `cell/cal.json:2: "id" must be a number, not "x"; write it like 12 or 0.5, with no unit
cell/r.yaml:3: "whole": file does not exist; calibrate first`
	if got := report(doc); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestReadFileRefusesWhatIsTooBigOrADevice(t *testing.T) {
	path := filepath.Join(t.TempDir(), "r.yaml")
	for size, refused := range map[int]bool{conf.MaxFileSize: false, conf.MaxFileSize + 1: true} {
		if err := os.WriteFile(path, make([]byte, size), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := conf.ReadFile(path); strings.Contains(fmt.Sprint(err), "over the limit of 1 MB") != refused {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
	if _, err := conf.ReadFile(os.DevNull); !strings.Contains(fmt.Sprint(err), "is a device") {
		t.Errorf("a device: %v", err)
	}
}

func TestSuggest(t *testing.T) {
	many := strings.Split("abcdefghijklmnopqrstuvwxyz", "")
	for want, got := range map[string]string{
		`did you mean "above_left"?`:                          conf.Suggest("above_lft", []string{"above_right", "above_left"}),
		`did you mean "левый"?`:                               conf.Suggest("левй", []string{"правый", "левый"}),
		"use one of x, y":                                     conf.Suggest("z", []string{"x", "y"}),
		"there are none, so remove it":                        conf.Suggest("z", nil),
		"use one of " + strings.Join(many[:24], ", ") + ", …": conf.Suggest("other", many),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestANumberIsNotTakenForATypo(t *testing.T) {
	if got := conf.Suggest("50", []string{"80", "30"}); got != "use one of 80, 30" {
		t.Error(got)
	}
}
