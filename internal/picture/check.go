package picture

import (
	"bytes"
	"fmt"
	"image"
	"image/jpeg"
	"slices"
	"sync"
)

// The limits of a frame. A Pi's 12-megapixel cameras are within them.
const (
	MaxBytes  = 8 << 20
	MaxSide   = 8192
	maxPixels = 4096 * 4096
)

// A Frame is a JPEG that has been checked.
type Frame struct {
	JPEG          []byte
	Width, Height int
}

// A BadError says why a frame is of no use.
type BadError string

func (e BadError) Error() string { return string(e) }

const (
	errNoJPEG   BadError = "a frame is no JPEG; set the camera to JPEG or MJPEG"
	errCutShort BadError = "a frame was cut short; check the camera's cable or network"
	errTooLong  BadError = "a frame is over 8 MB; lower the camera's resolution or quality"
)

// Check returns a copy of a JPEG that is whole and within the limits, or a BadError. It decodes no pixel.
// The copy has the standard Huffman tables if a webcam left them out, and nothing that came after its end.
func Check(data []byte) (Frame, error) {
	if !bytes.HasPrefix(data, start) {
		return Frame{}, errNoJPEG
	}
	splitter := NewSplitter(bytes.NewReader(data))
	splitter.data = make([]byte, 0, min(len(data), MaxBytes))
	return splitter.Next()
}

func measure(data []byte) (Frame, error) {
	size, err := jpeg.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return Frame{}, BadError(fmt.Sprintf("a frame is no JPEG that can be read (%v); set the camera to JPEG or MJPEG", err))
	}
	if min(size.Width, size.Height) < 1 || max(size.Width, size.Height) > MaxSide || size.Width*size.Height > maxPixels {
		return Frame{}, BadError(fmt.Sprintf("a frame claims to be %d×%d; set the camera to 16 megapixels or less, and %d a side",
			size.Width, size.Height, MaxSide))
	}
	return Frame{data, size.Width, size.Height}, nil
}

func withTables(data []byte, at int) []byte {
	return slices.Concat(data[:at], standardTables(), data[at:])
}

// standardTables is the segment that MJPEG implies. Go's encoder writes the same one, just before the scan.
var standardTables = sync.OnceValue(func() []byte {
	var encoded bytes.Buffer
	_ = jpeg.Encode(&encoded, image.NewRGBA(image.Rect(0, 0, 1, 1)), nil) // a buffer takes all
	data := encoded.Bytes()
	return data[bytes.Index(data, []byte{0xFF, huffmanTables}):bytes.Index(data, []byte{0xFF, startOfScan})]
})
