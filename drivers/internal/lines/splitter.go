// Package lines reads lines of text from a device's port.
package lines

// MaxLength is the longest line that is understood, in bytes.
const MaxLength = 1024

// A Line is what came between two line endings. It is never empty.
type Line struct {
	Text     string
	Overlong bool // Text is only its start
}

// A Splitter cuts a byte stream into lines that end in LF, CR or both, in
// bounded memory. Its zero value is ready for use.
type Splitter struct {
	partial  []byte
	overlong bool
}

// Split returns the lines that data completes.
func (s *Splitter) Split(data []byte) []Line {
	var lines []Line
	for _, b := range data {
		switch {
		case b == '\n' || b == '\r':
			if len(s.partial) > 0 {
				lines = append(lines, Line{string(s.partial), s.overlong})
			}
			s.partial, s.overlong = s.partial[:0], false
		case len(s.partial) < MaxLength:
			s.partial = append(s.partial, b)
		default:
			s.overlong = true
		}
	}
	return lines
}
