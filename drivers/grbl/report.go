package grbl

import (
	"regexp"
	"strconv"
	"strings"
)

// The states that the driver tells apart, as GRBL spells them.
const (
	idle    = "Idle"
	jogging = "Jog"
	alarm   = "Alarm"
)

// states maps what a report can say to the `state` reading. Anything else is noise.
var states = map[string]string{
	idle: "idle", jogging: "moving", "Run": "moving", "Home": "homing", alarm: "locked", "Sleep": "locked", "Check": "locked",
	"Hold:0": "held", "Hold:1": "moving", "Door:0": "held", "Door:1": "held", "Door:2": "moving", "Door:3": "moving",
}

// A report is one status report, in the controller's own units.
type report struct {
	state     string
	position  point
	inWork    bool   // position is from the work origin
	offset    *point // of that origin; it comes only now and then
	rpm       float64
	overrides bool // the report has them, and so says whether the spindle is enabled
	enabled   bool
	probe     bool
}

// parseReport reads `<Idle|MPos:0.000,0.000,0.000|FS:0,0>`, and refuses one that is garbled.
func parseReport(line string) (r report, ok bool) {
	body, opened := strings.CutPrefix(line, "<")
	body, closed := strings.CutSuffix(body, ">")
	fields := strings.Split(body, "|")
	if !opened || !closed || len(fields) < 2 || states[fields[0]] == "" || strings.ContainsAny(body, "<>") {
		return r, false
	}
	frame, position, _ := strings.Cut(fields[1], ":")
	r.state, r.inWork = fields[0], frame == "WPos"
	if r.position, ok = parsePoint(position); !ok || frame != "MPos" && !r.inWork {
		return r, false
	}
	for _, field := range fields[2:] {
		switch name, value, _ := strings.Cut(field, ":"); name {
		case "WCO":
			r.offset = new(point)
			*r.offset, ok = parsePoint(value)
		case "FS":
			_, rpm, _ := strings.Cut(value, ",")
			r.rpm, ok = parseNumber(rpm)
		case "Pn":
			r.probe = strings.Contains(value, "P")
		case "Ov":
			r.overrides = true
		case "A":
			r.enabled = strings.ContainsAny(value, "SC")
		}
		if !ok {
			return r, false
		}
	}
	return r, true
}

// parsePoint ignores a fourth axis.
func parsePoint(text string) (p point, ok bool) {
	numbers := strings.Split(text, ",")
	if len(numbers) < len(p) {
		return p, false
	}
	for i := range p {
		if p[i], ok = parseNumber(numbers[i]); !ok || !strings.Contains(numbers[i], ".") {
			return p, false
		}
	}
	return p, true
}

var decimal = regexp.MustCompile(`^-?\d{1,9}(\.\d{1,9})?$`)

func parseNumber(text string) (float64, bool) {
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil && decimal.MatchString(text)
}

// inertLine matches a startup line that only sets modes or switches things off.
var inertLine = regexp.MustCompile(`^(G(1[789]|2[01]|40|49|5[4-9]|80|9[0134])|M0?[59]|[FS][\d.]+)*$`)
