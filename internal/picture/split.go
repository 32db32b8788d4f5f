package picture

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// The markers that give a JPEG its outline. Each follows a byte of 0xFF.
const (
	huffmanTables = 0xC4
	firstRestart  = 0xD0
	lastRestart   = 0xD7
	startOfImage  = 0xD8
	endOfImage    = 0xD9
	startOfScan   = 0xDA
)

var start = []byte{0xFF, startOfImage}

// A Splitter takes JPEGs from a stream. It follows their segments, so a thumbnail inside one is not taken for
// a frame. After a BadError it goes on with the next; any other error is the stream's own.
type Splitter struct {
	in   *bufio.Reader
	data []byte // the frame so far
}

// NewSplitter returns a Splitter that reads no further than the frame that it is asked for needs.
func NewSplitter(stream io.Reader) *Splitter {
	return &Splitter{in: bufio.NewReaderSize(stream, 32<<10)}
}

// Seek waits for a JPEG to begin, and returns what came before it, such as the headers of a part.
func (s *Splitter) Seek() (skipped []byte, err error) {
	const most = 64 << 10
	for len(skipped) < most {
		next, err := s.in.Peek(len(start))
		if err != nil || bytes.Equal(next, start) {
			return skipped, err
		}
		ahead, _ := s.in.Peek(s.in.Buffered())
		length := bytes.Index(ahead, start)
		if length < 0 {
			length = len(ahead) - 1 // the last byte may be half of a start
		}
		skipped = append(skipped, ahead[:length]...)
		_, _ = s.in.Discard(length) // it is in the buffer
	}
	return nil, errNoJPEG
}

// Next returns the next JPEG, checked as by Check, as soon as its last byte has come.
func (s *Splitter) Next() (Frame, error) {
	if _, err := s.Seek(); err != nil {
		return Frame{}, err
	}
	s.data = s.data[:0]
	err := s.take(len(start))
	scans, firstScan, hasTables := 0, 0, false
	for err == nil {
		var marker byte
		if marker, err = s.marker(scans > 0); err != nil {
			break
		}
		switch marker {
		case endOfImage:
			if scans == 0 {
				return Frame{}, errCutShort
			} else if hasTables {
				return measure(bytes.Clone(s.data))
			}
			return measure(withTables(s.data, firstScan))
		case huffmanTables:
			hasTables = hasTables || scans == 0
		case startOfScan:
			const most = 100 // a decoder passes over the whole picture for each
			if scans++; scans == 1 {
				firstScan = len(s.data) - 2
			} else if scans > most {
				return Frame{}, errNoJPEG
			}
		}
		err = s.segment()
	}
	if errors.Is(err, io.EOF) {
		err = errCutShort
	}
	return Frame{}, err
}

// marker takes all up to the next marker, and that too. Only a scan has data before it.
func (s *Splitter) marker(inScan bool) (byte, error) {
	for {
		if _, err := s.in.Peek(2); err != nil {
			return 0, err
		}
		ahead, _ := s.in.Peek(s.in.Buffered())
		at := bytes.IndexByte(ahead[:len(ahead)-1], 0xFF)
		length := 2
		switch {
		case at != 0 && !inScan, at == 0 && ahead[1] == startOfImage: // the next frame has broken in
			return 0, errCutShort
		case at < 0:
			length = len(ahead) - 1
		case at > 0:
			length = at
		case ahead[1] == 0xFF: // padding
			length = 1
		case ahead[1] != 0 && (ahead[1] < firstRestart || ahead[1] > lastRestart):
			marker := ahead[1]
			return marker, s.take(2)
		}
		if err := s.take(length); err != nil {
			return 0, err
		}
	}
}

// segment takes what follows a marker, which begins with its own length.
func (s *Splitter) segment() error {
	length, err := s.in.Peek(2)
	if err != nil {
		return err
	}
	return s.take(max(2, int(length[0])<<8|int(length[1])))
}

func (s *Splitter) take(length int) error {
	if len(s.data)+length > MaxBytes {
		return errTooLong
	}
	for length > 0 {
		data, err := s.in.Peek(min(length, s.in.Size()))
		s.data, length = append(s.data, data...), length-len(data)
		if _, _ = s.in.Discard(len(data)); err != nil {
			return err
		}
	}
	return nil
}

// Taken is how many bytes of a frame Next has last read, whether or not it was of use.
func (s *Splitter) Taken() int { return len(s.data) }
