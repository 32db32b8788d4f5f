package robot

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/runtime/action"
	"s1edge/runtime/gate"
	"s1edge/runtime/loop"
)

func summary(t *testing.T, text string) string {
	t.Helper()
	file, err := loadText(text)
	if err != nil {
		return err.Error()
	}
	actions, _ := json.Marshal(file.Actions())
	return fmt.Sprint(string(actions), file.Limits, file.Interlocks(), file.OnStop(), file.Tasks(), file.FirstMemory())
}

func inUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestFilesAsPeopleSaveThemLoadTheSame(t *testing.T) {
	want := summary(t, sound)
	if !strings.Contains(want, `"name":"fetch"`) {
		t.Fatal(want)
	}
	for name, text := range map[string]string{
		"CRLF":           strings.ReplaceAll(sound, "\n", "\r\n"),
		"BOM":            "\ufeff" + sound,
		"UTF-16LE":       inUTF16(sound, binary.LittleEndian),
		"UTF-16BE":       inUTF16(sound, binary.BigEndian),
		"document marks": "---\n" + sound + "---\n",
		"tab for space":  strings.ReplaceAll(sound, "lasts: ", "lasts:\t"),
		"yes and off":    strings.NewReplacer("optional: true", "optional: Yes", "repeats: 2", "repeats: 2\n    disabled: off").Replace(sound),
		"quoted numbers": strings.NewReplacer("steps: 5", `steps: "5"`, "repeats: 2", "repeats: '2'", "default: 20", `default: "20"`).Replace(sound),
		"anchors":        strings.NewReplacer("[20, 60]", "[&slow 20, 60]", "default: 20", "default: *slow").Replace(sound),
		"merge":          strings.Replace(sound, "repeats: 2", "<<: {repeats: 2, when: 'false'}", 1),
	} {
		if got := summary(t, text); got != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
	if got := summary(t, inUTF16(strings.Replace(sound, "not ", "! ", 1), binary.LittleEndian)); !strings.Contains(got, "r.yaml:6: a value starts with !") {
		t.Errorf("a negation in UTF-16: %s", got)
	}
}

func TestNamesInOtherScripts(t *testing.T) {
	withRig(t, `name: тележка
memory: {棚: 箱}
facts: {дальность: cart.range}
actions:
  取る:
    when: дальность > 5
    params: {θέση: {choices: [棚]}}
    do: [cart.show: {text: "${memory[θέση]}"}]
`, func(r rig) {
		r.succeed("取る", text("θέση", "棚"))
		r.wantTold("0s show 箱")
	})
}

func TestDefaults(t *testing.T) {
	file, err := loadAt("cell/my cart.yaml", head+"actions: {look: {do: [cart.look]}}", newCart())
	if err != nil {
		t.Fatal(err)
	}
	limits := loop.Limits{Steps: 100, Time: 10 * time.Minute, Refusals: 3, Deadline: 2 * time.Second, StateTokens: 8000, Options: 26}
	if file.Name != "my cart" || file.Limits != limits || file.Gate != gate.Defaults() {
		t.Errorf("got %q, %+v, %+v", file.Name, file.Limits, file.Gate)
	}
	if _, err := file.Task(""); !strings.Contains(fmt.Sprint(err), "give a goal with --goal") {
		t.Errorf("with no tasks: %v", err)
	}
}

func TestAnActionHasTheHighestTierOfItsSteps(t *testing.T) {
	for keys, want := range map[string]struct {
		risk  action.Risk
		needs float64
	}{
		"do: [cart.look, wait: 1s]":                     {action.Read, 0.5},
		"do: [cart.look, cart.buzz, cart.look]":         {action.Write, 0.7},
		"do: [cart.go: {to: a}, cart.buzz]":             {action.Destructive, 0.9},
		"do: [cart.look], risk: destructive":            {action.Destructive, 0.9},
		"do: [cart.buzz], risk: write, gate: 0.7":       {action.Write, 0.7},
		"do: [cart.look], risk: write, gate: 0.95":      {action.Write, 0.95},
		"do: [cart.drive: {speed: 0}], disabled: false": {action.Destructive, 0.9},
	} {
		file, err := loadText(head + "actions: {act: {" + keys + "}}")
		if err != nil {
			t.Fatal(err)
		}
		if got := file.Actions()[0]; got.Risk != want.risk || file.Gate.For(got) != want.needs {
			t.Errorf("%s is %s and needs %g", keys, got.Risk, file.Gate.For(got))
		}
	}
}

func TestEveryCombinationIsCheckedUnlessAConditionRulesItOut(t *testing.T) {
	const file = head + `actions:
  act:
    params: {pace: {choices: [20, 60]}, gear: {choices: [1, 2], when: "%s"}}
    do: [cart.drive: {speed: "${pace * gear}"}]`
	for when, refused := range map[string]bool{"true": true, "cart.bumped": true, "gear == 1 or pace == 20": false} {
		if _, err := loadText(fmt.Sprintf(file, when)); strings.Contains(fmt.Sprint(err), "uses speed 120") != refused || !refused && err != nil {
			t.Errorf("when %s: %v", when, err)
		}
	}
}

// repeat joins count copies of pattern, with each # replaced by the copy's number.
func repeat(count int, pattern string) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(strings.NewReplacer("#+", fmt.Sprint(i+1), "#", fmt.Sprint(i)).Replace(pattern))
	}
	return text.String()
}

// Were any of these quadratic or exponential, the test would run for minutes.
func TestHugeFilesAreLoadedOrRefused(t *testing.T) {
	const act = "actions: {act: {do: [cart.look]}}\n"
	digits := "{choices: [" + repeat(10, "#, ") + "]}"
	for name, test := range map[string]struct{ text, want string }{
		"many keys":        {head + act + repeat(40_000, "key#: 1\n"), "has 40002 entries; keep to 1000"},
		"many devices":     {act + "devices: {" + repeat(900, "d#: {driver: fake}, ") + "}", "give from 1 to 32"},
		"many facts":       {head + act + "facts: {" + repeat(900, "f#: 1, ") + "}", "keep to 500"},
		"a chain of facts": {head + act + "facts: {" + repeat(499, "f#: f#+ + f#+, ") + "f499: 1}", "<nil>"},
		"a knot of facts":  {head + act + "facts: {f0: &all " + repeat(200, "f# + ") + "1, " + repeat(199, "f#+: *all, ") + "}", "depends on itself"},
		"deep merges":      {head + act + "limits: " + repeat(5000, "{k#: 1, <<: ") + "{}" + strings.Repeat("}", 5000), "keep to 1000"},
		"doubling merges":  {head + act + "sim:\n  m0: &m0 {}\n" + repeat(60, "  m#+: &m#+ {<<: [*m#, *m#]}\n"), "aliases expanded"},
		"deep lists":       {strings.Repeat("[", 500_000), "not valid YAML"},
		"many inserts":     {head + `actions: {act: {do: [cart.show: {text: "` + strings.Repeat("${1}", 200_000) + `"}]}}`, "expressions pass their limit"},
		"wide lookups": {head + act + "memory: {" + repeat(1000, "k#: 1, ") + "}\ninterlocks: {" + repeat(1000, `i#: 'memory["k"+"0"] > 0', `) + "}",
			"expressions pass their limit"},
		"many slips": {head + "memory: {" + repeat(1000, "shelf_number_#: 1, ") + "}\nactions: {" +
			"a: &a {do: [cart.look], remember: {" + repeat(1000, "shelf_numbr_#: 1, ") + "}}, " + repeat(30, "a#: *a, ") + "}", "there may be more"},
		"many combinations": {head + "actions: {a: {params: {" + repeat(40, "p#: "+digits+", ") + "}, do: [cart.look]}}", "over 10000 combinations"},
		"combinations of many steps": {head + "actions: {a: &a {disabled: true, params: {" + repeat(4, "p#: "+digits+", ") + "}, do: [" +
			repeat(200, "cart.look, ") + "]}, " + repeat(200, "a#: *a, ") + "}", "too many combinations"},
		"many rules": {head + "actions: {" + repeat(24, "a#: {do: [cart.look]}, ") + "}\ntasks: {t: &t {goal: x, rules: [" +
			repeat(1000, "{do: a9}, ") + "]}, " + repeat(20, "t#: *t, ") + "}", "<nil>"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := loadText(test.text); !strings.Contains(fmt.Sprint(err), test.want) || len(test.text) > conf.MaxFileSize {
				t.Errorf("%d bytes give %.300v; want %q", len(test.text), err, test.want)
			}
		})
	}
}

func TestTheManualsExampleLoads(t *testing.T) {
	page, err := os.ReadFile("../../docs/robot-file.md")
	example := regexp.MustCompile("(?s)```yaml\n(version: 1.*?)```").FindSubmatch(page)
	if example == nil {
		t.Fatalf("the page has no whole file (%v)", err)
	}
	if _, err := loadText(string(example[1])); err != nil {
		t.Error(err)
	}
}

func FuzzLoad(f *testing.F) {
	arm, err := os.ReadFile("../examples/arm.yaml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(strings.Replace(string(arm), "calibration: so101.json",
		"joints: {shoulder_pan: 1, shoulder_lift: 2, elbow_flex: 3, wrist_flex: 4, wrist_roll: 5, gripper: 6}", 1))
	f.Add(sound)
	for _, m := range mistakes {
		f.Add(strings.Replace(sound, m.right, m.wrong, 1))
	}
	located := regexp.MustCompile(`^r\.yaml:[1-9]\d*: `)
	f.Fuzz(func(t *testing.T, text string) {
		file, err := loadText(text)
		if err != nil {
			if !located.MatchString(err.Error()) && !strings.Contains(text, "calibration") {
				t.Errorf("a mistake has no place: %v", err)
			}
			return
		}
		// With nothing read yet, whatever loads can still be offered or withheld.
		now := New(file, Options{}).view()
		now.Facts()
		for _, s := range file.contents.Actions {
			if _, withheld, offered := s.Offer(now.Value, now.Memory); !offered && len(withheld) == 0 {
				t.Errorf("%s is withheld for no reason", s.Name)
			}
		}
	})
}

func TestTwoDriversOfOneNameAreAnError(t *testing.T) {
	fake := newCart().driver()
	for name, more := range map[string][]driver.Driver{"fake": {fake, fake}, "serial": {fake, {Name: "serial"}}} {
		_, err := load("r.yaml", func(string) ([]byte, error) { return []byte(head + goOnce), nil }, more)
		if want := fmt.Sprintf("two drivers named %q", name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %s", err, want)
		}
	}
}
