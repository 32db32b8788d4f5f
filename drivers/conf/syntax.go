package conf

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"
)

// A syntaxProblem keeps a file from being read at all.
type syntaxProblem struct {
	line int
	text string
}

const empty = "the file is empty"

// parseYAML returns the top of a file's one document.
func parseYAML(data []byte) (*yaml.Node, *syntaxProblem) {
	if !bytes.Contains(data, []byte("!")) {
		return decode(data)
	}
	// YAML reads `when: ! arm.holding` as a tag and `arm.holding`, and the library
	// keeps no trace of the "!". An "@" may stand wherever a "!" is plain text,
	// and nowhere that it starts a tag, so the exchange shows the tags up.
	_, tag := decode(bytes.ReplaceAll(data, []byte("!"), []byte("@")))
	if tag != nil && tag.text == tooLarge {
		return nil, tag
	}
	top, broken := decode(data)
	if tag != nil && (broken == nil || *tag != *broken) {
		return nil, &syntaxProblem{tag.line, "a value starts with !, which YAML reads as a tag and drops; write `not`, or put the value in quotes"}
	}
	return top, broken
}

func decode(data []byte) (*yaml.Node, *syntaxProblem) {
	input := &heapLimitedReader{data: data}
	decoder := yaml.NewDecoder(input)
	var top *yaml.Node
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case input.outgrown:
			return nil, &syntaxProblem{1 + bytes.Count(data[:input.read], []byte("\n")), tooLarge}
		case errors.Is(err, io.EOF) && top == nil:
			return nil, &syntaxProblem{1, empty}
		case errors.Is(err, io.EOF):
			return top, nil
		case err != nil:
			return nil, explainSyntax(data, err)
		case document.Content[0].Tag == "!!null": // a stray --- line
		case top != nil:
			return nil, &syntaxProblem{document.Line, "a second YAML document starts here; remove the --- line, or keep one robot to a file"}
		default:
			top = document.Content[0]
		}
	}
}

var syntaxError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

// typos are what typing and pasting leave in a line, most of it hard to see.
var typos = []struct {
	pattern *regexp.Regexp
	fix     string
}{
	{regexp.MustCompile(`^ *\t`), "this line is indented with a tab; use spaces"},
	{regexp.MustCompile(`(^|:) *[\x{a0}\x{202f}\x{3000}]`), "this line has a no-break or wide space; type a plain space in its place"},
	{regexp.MustCompile("^```"), "this line is a Markdown fence; remove it"},
	{regexp.MustCompile(`^\s*(//|/\*)`), "comments start with #, and JSON has none; remove this one"},
}

func explainSyntax(data []byte, err error) *syntaxProblem {
	match := syntaxError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(match[1])
	line, text := max(line, 1), "not valid YAML: "+match[2]+"; "
	lines := bytes.Split(data, []byte("\n"))
	switch {
	case strings.Contains(text, "UTF-"), strings.Contains(text, "control characters"):
		if at := slices.IndexFunc(lines, func(line []byte) bool { return !utf8.Valid(line) }); at >= 0 {
			line = at + 1
		}
		return &syntaxProblem{line, text + "save the file as UTF-8"}
	case strings.Contains(text, "anchor"):
		return &syntaxProblem{line, text + "define the anchor (&name) above its first use (*name)"}
	}
	// The library names the line at which it gave up, which is seldom far off.
	for _, near := range []int{line, line + 1, line - 1, line - 2} {
		for _, typo := range typos {
			if near >= 1 && near <= len(lines) && typo.pattern.Match(lines[near-1]) {
				return &syntaxProblem{near, text + typo.fix}
			}
		}
	}
	if strings.Contains(text, "expected ',' or") {
		if match[1] != "" {
			line++ // for this error, the library counts from 0
		}
		return explainBrackets(lines, min(line, len(lines)), text)
	}
	return &syntaxProblem{line, text + `check the indentation here and just below, and quote any text that holds ": ", "{" or "#"`}
}

var (
	notPlainText = regexp.MustCompile(`"(\\.|[^"\\])*"|'[^']*'|(^|\s)(#.*|&\S+)`)
	markInText   = regexp.MustCompile(`[^\s,:{\[-]\s*([?{\[])`)
)

// explainBrackets looks for text that needs quotes in the { } or [ ] that open on a line.
func explainBrackets(lines [][]byte, opens int, text string) *syntaxProblem {
	indent := func(line []byte) int { return len(line) - len(bytes.TrimLeft(line, " ")) }
	for i, line := range lines[opens-1:] {
		if i > 0 && len(bytes.TrimSpace(line)) > 0 && indent(line) <= indent(lines[opens-1]) {
			break
		}
		if mark := markInText.FindSubmatch(notPlainText.ReplaceAll(line, nil)); mark != nil {
			return &syntaxProblem{opens + i, text + "inside { } or [ ], put quotes around text that holds " + strconv.Quote(string(mark[1]))}
		}
	}
	return &syntaxProblem{opens, text + `close the bracket that opens here, put commas between its entries, and quote any text that holds ": " or "#"`}
}
