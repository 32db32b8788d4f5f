package filter

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"s1edge/runtime/action"
	"s1edge/runtime/env"
)

// A span is a part of a text, in bytes.
type span struct{ start, end int }

func (s span) of(text string) string { return text[s.start:s.end] }

// split cuts a text into chunks at line ends, and within a line that is too long for one.
func split(text string) []span {
	var chunks []span
	for start := 0; start < len(text); {
		end := start
		for n := 0; n < env.ChunkLength && end < len(text); n++ {
			_, width := utf8.DecodeRuneInString(text[end:])
			end += width
		}
		if lineEnd := strings.LastIndexByte(text[start:end], '\n'); lineEnd >= 0 && end < len(text) {
			end = start + lineEnd + 1
		}
		chunks, start = append(chunks, span{start, end}), end
	}
	return chunks
}

// weight is the room that a text takes in a request.
func weight(text string) int {
	encoded, _ := action.Text(text).MarshalJSON()
	return len(encoded)
}

// headAndTail returns as much of both ends of a text as fits in room.
func headAndTail(text string, room int) []span {
	if len(text) <= room && weight(text) <= room {
		return []span{{0, len(text)}}
	}
	for each := min(room, len(text)) / 2; each > 0; each = each * 9 / 10 {
		head, tail := span{0, runeStart(text, each)}, span{runeStart(text, len(text)-each), len(text)}
		if weight(head.of(text))+weight(tail.of(text)) <= room {
			return []span{head, tail}
		}
	}
	return nil
}

func runeStart(text string, at int) int {
	for back := 1; back < utf8.UTFMax && at > 0 && !utf8.RuneStart(text[at]); back++ {
		at--
	}
	return at
}

// render joins the spans that are shown, with a marker for each gap between them.
func render(text string, shown []span, where string) (rendered string, dropped int) {
	var out strings.Builder
	at := 0
	for _, s := range append(shown[:len(shown):len(shown)], span{len(text), len(text)}) {
		if gap := (span{at, s.start}); gap.start < gap.end {
			if at > 0 && text[at-1] != '\n' {
				out.WriteByte('\n')
			}
			out.WriteString(marker(utf8.RuneCountInString(gap.of(text)), where))
			dropped += gap.end - gap.start
		}
		out.WriteString(s.of(text))
		at = s.end
	}
	return out.String(), dropped
}

func marker(characters int, where string) string {
	if where == "" {
		return fmt.Sprintf("[%d characters are left out here]\n", characters)
	}
	return fmt.Sprintf("[%d characters are left out here; the whole text is in %s]\n", characters, where)
}

// markerRoom is the most that one marker takes.
func markerRoom(where string) int { return weight("\n" + marker(1e9, where)) }

// Shorten returns both ends of a text, within room bytes, and how many bytes it left out.
func Shorten(text string, room int) (short string, dropped int) {
	return render(text, headAndTail(text, room-markerRoom("")), "")
}
