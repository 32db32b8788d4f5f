package metrics

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
)

// ContentType is that of Text.
const ContentType = "text/plain; version=0.0.4; charset=utf-8"

// A page keeps the samples of each metric together, as the format requires.
type page struct {
	robot    string // whose samples are being added
	families []*family
}

type family struct {
	page  *page
	name  string
	lines bytes.Buffer
}

func (p *page) gauge(name, help string) *family   { return p.family(name, "gauge", help) }
func (p *page) counter(name, help string) *family { return p.family(name, "counter", help) }

func (p *page) family(name, kind, help string) *family {
	for _, known := range p.families {
		if known.name == name {
			return known
		}
	}
	f := &family{page: p, name: name}
	fmt.Fprintf(&f.lines, "# HELP s1edge_%s %s\n# TYPE s1edge_%[1]s %[3]s\n", name, help, kind)
	p.families = append(p.families, f)
	return f
}

func (p *page) text() (text []byte) {
	for _, f := range p.families {
		text = append(text, f.lines.Bytes()...)
	}
	return text
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// add takes the labels' names and values in turn.
func (f *family) add(value float64, labels ...string) { f.addPart("", value, labels...) }

func (f *family) addPart(suffix string, value float64, labels ...string) {
	fmt.Fprintf(&f.lines, `s1edge_%s%s{robot="%s"`, f.name, suffix, escaper.Replace(f.page.robot))
	for i := 0; i < len(labels); i += 2 {
		fmt.Fprintf(&f.lines, `,%s="%s"`, labels[i], escaper.Replace(labels[i+1]))
	}
	fmt.Fprintf(&f.lines, "} %s\n", number(value))
}

func clip(text string) string { return strings.ToValidUTF8(fmt.Sprintf("%.128s", text), "\uFFFD") }

func number(value float64) string { return strconv.FormatFloat(value, 'g', -1, 64) }

func flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}
