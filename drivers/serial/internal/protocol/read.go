package protocol

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
)

// defaultCancel is a character that no argument may hold, for a parser to
// reject, and then Ctrl-U, with which a line editor erases the line.
const defaultCancel = "@\x15"

var lineEndings = map[string]string{"lf": "\n", "crlf": "\r\n", "cr": "\r"}

// Read reads the protocol from a device's section, and notes its mistakes
// there. more lists the section's keys that are read elsewhere.
func Read(section conf.Node, more ...string) *Protocol {
	section.Only(slices.Concat(more, []string{"line_ending", "cancel", "timeout", "banner", "error", "stop", "operations", "readings"})...)
	p := &Protocol{
		LineEnding: readLineEnding(section.Get("line_ending")),
		Cancel:     cmp.Or(readFixedLine(section.Get("cancel")), defaultCancel),
		Timeout:    readDuration(section.Get("timeout"), time.Second),
		Banner:     readAlarm(section.Get("banner")),
		Error:      readAlarm(section.Get("error")),
	}
	stop := section.Need("stop", "{send: STOP, expect: ^STOPPED}")
	stop.Only("send", "expect")
	p.Stop = Stop{Send: readFixedLine(stop.Need("send", "STOP")), Expect: p.readReply(stop.Get("expect"))}
	for _, entry := range section.Get("operations").Entries() {
		p.Operations = append(p.Operations, p.readOperation(entry))
	}
	for _, entry := range section.Get("readings").Entries() {
		p.Readings = append(p.Readings, p.readReading(entry))
	}
	return p
}

func (p *Protocol) readOperation(entry conf.Entry) *Operation {
	node := entry.Value
	node.Only("effect", "args", "send", "expect", "timeout", "lasts")
	send, expect, timeout, lasts := node.Need("send", "BEEP"), node.Get("expect"), node.Get("timeout"), node.Get("lasts")
	o := &Operation{
		Name:    entry.Key.Identifier("an operation"),
		Send:    Template(ReadLine(send)),
		Expect:  p.readReply(expect),
		Timeout: readDuration(timeout, p.Timeout),
		Lasts:   readDuration(lasts, 0),
	}
	effect := node.Get("effect").OneOf("observes", "switches", "moves")
	o.Effect = map[string]driver.Effect{"observes": driver.Observes, "switches": driver.Switches}[effect]
	o.readArgs(node.Get("args"), send)

	moves := effect == "moves" || !node.Get("effect").Exists()
	switch {
	case timeout.Exists() && !expect.Exists():
		timeout.Errorf("%s has a timeout but no reply to wait for; add `expect`, or remove `timeout`", o.Name)
	case moves && send.Exists() && !lasts.Exists() && !timeout.Exists():
		// The timeout must be written: a bare `expect: ^OK` may only acknowledge a motion that never ends.
		node.Errorf("%s moves and has no end; add `lasts: 3s` if it goes on until it is stopped, "+
			"or `expect` and `timeout` for the reply that says it is over, or `effect: switches` if nothing moves", o.Name)
	}
	return o
}

func (p *Protocol) readReading(entry conf.Entry) *Reading {
	node := entry.Value
	node.Only("send", "match", "type", "unit", "every", "max_age")
	match := node.Need("match", `'^RANGE (\d+)'`)
	r := &Reading{
		Reading: driver.Reading{Name: entry.Key.Identifier("a reading"), Kind: readKind(node.Get("type")), Unit: node.Get("unit").Text()},
		Match:   p.readReply(match),
		Polled:  node.Get("send").Exists(),
	}
	switch {
	case r.Match == nil:
	case r.Match.regexp.NumSubexp() == 0:
		match.Errorf(`%#q does not say where the value is; put that part in parentheses, as in '^RANGE (\d+)'`, r.Match)
	case p.Stop.Expect.Match(r.Match.Example()):
		match.Errorf("a line such as %q would confirm a stop too; narrow the stop's `expect`, with ^ and $", r.Match.Example())
	default:
		r.shape = shapeOf(r.Match)
	}
	switch every := node.Get("every"); {
	case r.Polled:
		p.readPoll(r, node)
	case every.Exists():
		every.Errorf("%s has `every` but nothing to ask with; add `send`, or remove `every` if the board sends it unasked", r.Name)
	case match.Exists():
		r.MaxAge = readDuration(node.Need("max_age", "500ms"), time.Second)
	}
	return r
}

// readPoll adds a reading to the poll that has its query, or to a new one.
func (p *Protocol) readPoll(r *Reading, node conf.Node) {
	every, maxAge := readDuration(node.Get("every"), 0), readDuration(node.Get("max_age"), 0)
	if maxAge > 0 && maxAge <= every {
		node.Get("max_age").Errorf("%s would be stale between polls; make max_age a few times `every`, such as %s", r.Name, 4*every)
	}
	every = cmp.Or(every, min(100*time.Millisecond, cmp.Or(maxAge, time.Hour)/4))
	r.MaxAge = cmp.Or(maxAge, max(500*time.Millisecond, 4*every))

	send := readFixedLine(node.Get("send"))
	if send != "" && send == p.Stop.Send {
		node.Get("send").Errorf("%q is the stop command, so each poll would stop the board; give %s a query of its own", send, r.Name)
	}
	at := slices.IndexFunc(p.Polls, func(poll *Poll) bool { return poll.Send == send })
	if at < 0 {
		at, p.Polls = len(p.Polls), append(p.Polls, &Poll{Send: send, Every: every, MaxAge: r.MaxAge})
	}
	poll := p.Polls[at]
	poll.Readings, poll.Every, poll.MaxAge = append(poll.Readings, r), min(poll.Every, every), min(poll.MaxAge, r.MaxAge)
}

// readReply reads a pattern whose lines are neither the banner nor an error.
func (p *Protocol) readReply(node conf.Node) *Pattern {
	reply := readPattern(node)
	if line := reply.Example(); p.Banner.Match(line) {
		node.Errorf("the reply %q would be taken for a restart; narrow `banner`, with ^ and $", line)
	} else if p.Error.Match(line) {
		node.Errorf("the reply %q would be taken for an error; narrow `error`, with ^ and $", line)
	}
	return reply
}

// readAlarm reads a pattern that every line is tried against.
func readAlarm(node conf.Node) *Pattern {
	alarm := readPattern(node)
	if alarm.Match("") {
		node.Errorf("%#q needs no text at all to match; spell out how the line starts", alarm)
		return nil
	}
	return alarm
}

func readPattern(node conf.Node) *Pattern {
	const longest = 500
	text := readText(node)
	if text == "" {
		return nil
	}
	if len(text) > longest {
		node.Errorf("this pattern is %d bytes long; keep it to %d", len(text), longest)
		return nil
	}
	pattern, err := Compile(text)
	if err != nil {
		node.Errorf(`%q: %v; write a regular expression in single quotes, with \ before a literal ( [ + * or ?`, text, err)
	}
	return pattern
}

// ReadLine reads the text of one line, without its ending. Absent or wrong, it is "".
func ReadLine(node conf.Node) string {
	switch text := readText(node); {
	case strings.ContainsAny(text, "\r\n"):
		node.Errorf("%q holds a line ending; write one line without it, and set `line_ending` if that is not LF", text)
	case len(text) > maxCommand:
		node.Errorf("this line is %d bytes long, which a board may cut in two; keep it to %d", len(text), maxCommand)
	case strings.Count(text, "${") != len(Template(text).Names()):
		node.Errorf("%q has a ${ that is not closed; write it like ${speed}", text)
	default:
		return text
	}
	return ""
}

func readFixedLine(node conf.Node) string {
	text := ReadLine(node)
	if names := Template(text).Names(); len(names) > 0 {
		node.Errorf("%q has a place for an argument, which only an operation takes; write the value itself", text)
	}
	return text
}

func readText(node conf.Node) string {
	text := node.Text()
	if text == "" && node.Exists() && !node.IsMap() && !node.IsList() {
		node.Errorf("there is no text here; write some, in quotes if it starts with !")
	}
	return text
}

func readLineEnding(node conf.Node) string {
	for _, ending := range lineEndings {
		if node.Text() == ending {
			return ending
		}
	}
	return lineEndings[cmp.Or(node.OneOf("lf", "crlf", "cr"), "lf")]
}

func readKind(node conf.Node) driver.Kind {
	kinds := map[string]driver.Kind{"text": driver.KindText, "flag": driver.KindFlag}
	return kinds[node.OneOf("number", "text", "flag")]
}

func readDuration(node conf.Node, fallback time.Duration) time.Duration {
	duration := node.Duration(fallback)
	if node.Exists() && duration != fallback && (duration < time.Millisecond || duration > 24*time.Hour) {
		node.Errorf("%s is out of range; use a time from 1ms to 24h", node.Text())
		return fallback
	}
	return duration
}
