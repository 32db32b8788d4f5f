package protocol

import (
	"cmp"
	"slices"
	"strings"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
)

const (
	// largestNumber keeps six decimals within what a float64 holds.
	largestNumber = 1e10
	// usualPunctuation is what text may hold unless the file allows more.
	usualPunctuation = "_.-"
	// separators part commands on common boards, or cancel a line. No file can allow them.
	separators = ";&|@"
)

// readArgs reads the arguments, and holds them to the line that is sent.
func (o *Operation) readArgs(args, send conf.Node) {
	var declared []string
	for _, entry := range args.Entries() {
		declared = append(declared, entry.Name)
		o.Args = append(o.Args, readArg(entry, o.Send))
	}
	if o.Send == "" || (args.Exists() && !args.IsMap()) {
		return
	}
	used := o.Send.Names()
	for _, name := range used {
		if !slices.Contains(declared, name) {
			fix := "declare it under `args`"
			if len(declared) > 0 {
				fix = conf.Suggest(name, declared)
			}
			send.Errorf("%s has no argument %q; %s", o.Name, name, fix)
			return
		}
	}
	for _, name := range declared {
		if !slices.Contains(used, name) {
			args.Get(name).Errorf("%s is never sent; put ${%[1]s} in `send`, or remove it", name)
		}
	}
}

func readArg(entry conf.Entry, send Template) *Arg {
	node, kind := entry.Value, entry.Value.Get("type")
	a := &Arg{Arg: driver.Arg{Name: entry.Key.Identifier("an argument"), Kind: readKind(kind)}}
	if !kind.Exists() && (node.Get("choices").Exists() || node.Get("max_length").Exists()) {
		a.Kind = driver.KindText
	}
	switch {
	case a.Kind == driver.KindText:
		a.readText(node, send)
	case a.Kind == driver.KindFlag:
		node.Only("type", "on", "off")
		a.on, a.off = cmp.Or(readFixedLine(node.Get("on")), "1"), cmp.Or(readFixedLine(node.Get("off")), "0")
	case !kind.Exists() || kind.Text() == "number":
		a.readNumber(node)
	}
	return a
}

func (a *Arg) readNumber(node conf.Node) {
	node.Only("type", "min", "max", "whole", "scales")
	a.Min = node.Need("min", "0").NumberIn(-largestNumber, largestNumber, -largestNumber)
	a.Max = node.Need("max", "100").NumberIn(-largestNumber, largestNumber, largestNumber)
	a.whole = node.Get("whole").Flag()
	// Only a signed speed is taken for one unasked: another may be a delay, or have its rest at 90.
	if a.scales = a.Name == "speed" && a.Min == -a.Max; node.Get("scales").Exists() {
		a.scales = node.Get("scales").Flag()
	}
	if a.Min > a.Max {
		node.Errorf("the min of %s is above its max; swap them", a.Name)
	}
}

func (a *Arg) readText(node conf.Node, send Template) {
	node.Only("type", "choices", "max_length", "allow")
	a.allowed = readAllowed(node.Get("allow"), a.Name, send)
	choices := node.Get("choices")
	if !choices.Exists() {
		a.maxLength = node.Need("max_length", "16").IntIn(1, maxCommand, maxCommand)
		if strings.HasPrefix(strings.TrimSpace(string(send)), "${"+a.Name+"}") {
			node.Errorf("%s starts the line, so it could name any command; list its `choices`", a.Name)
		}
		return
	}
	a.maxLength = node.Get("max_length").IntIn(1, maxCommand, maxCommand)
	for _, choice := range choices.Items() {
		text := readText(choice)
		if err := a.checkText(text); err != nil && text != "" {
			choice.Errorf("%v, or add to them with `allow`", err)
		}
		a.OneOf = append(a.OneOf, text)
	}
	if choices.IsList() && len(a.OneOf) == 0 {
		choices.Errorf("%s has no choices; list at least one", a.Name)
	}
}

// readAllowed returns the punctuation that a text argument may hold. What
// stands next to it in the line is that line's separator, and is left out,
// unless the file allows it and no field follows.
func readAllowed(node conf.Node, name string, send Template) string {
	var neighbours string
	literals := send.literals()
	for i, other := range send.Names() {
		if before, after := literals[i], literals[i+1]; other == name {
			neighbours += before[max(0, len(before)-1):] + after[:min(1, len(after))]
		}
	}
	allowed := strings.Join(slices.DeleteFunc(strings.Split(usualPunctuation, ""), func(mark string) bool {
		return strings.Contains(neighbours, mark)
	}), "")
	endsLine := !strings.Contains(strings.TrimSuffix(string(send), "${"+name+"}"), "${"+name+"}")
	for _, r := range node.Text() {
		switch {
		case r < ' ' || r > '~' || strings.ContainsRune(separators, r):
			node.Errorf("%q could start another command; allow only printable ASCII, and none of %s", r, separators)
		case (r == ' ' || strings.ContainsRune(neighbours, r)) && !endsLine:
			node.Errorf("%q in %s would add a field to the line; remove it from `allow`, or end the line with ${%[2]s}", r, name)
		default:
			allowed += string(r)
		}
	}
	return allowed
}
