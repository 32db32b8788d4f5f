package picture_test

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"s1edge/internal/picture"
)

// noise is a JPEG whose scan holds many a byte of 0xFF.
func noise(width, height int) []byte {
	canvas := image.NewRGBA(image.Rect(0, 0, width, height))
	_, _ = rand.NewChaCha8([32]byte{}).Read(canvas.Pix)
	var encoded bytes.Buffer
	_ = jpeg.Encode(&encoded, canvas, nil)
	return encoded.Bytes()
}

func withThumbnail(frame []byte) []byte {
	exif := append([]byte("Exif\x00\x00"), noise(8, 8)...)
	return slices.Concat(frame[:2], []byte{0xFF, 0xE1, byte((len(exif) + 2) >> 8), byte(len(exif) + 2)}, exif, frame[2:])
}

func TestCheckRefusesWhatIsNoWholeFrame(t *testing.T) {
	good := noise(64, 48)
	claiming := func(size ...byte) []byte {
		frame := slices.Clone(good)
		copy(frame[bytes.Index(frame, []byte{0xFF, 0xC0})+5:], size)
		return frame
	}
	for want, data := range map[string][]byte{
		"no JPEG":     []byte("<html>"),
		"over 8 MB":   slices.Concat(good[:len(good)-2], make([]byte, picture.MaxBytes), good[len(good)-2:]),
		"65535×65535": claiming(0xFF, 0xFF, 0xFF, 0xFF),
		"8192×8192":   claiming(0x20, 0, 0x20, 0),
		"64×0":        claiming(0, 0),
		"cut short":   {0xFF, 0xD8, 0xFF, 0xD9},
	} {
		if _, err := picture.Check(data); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	whole := withThumbnail(good)
	for length := 2; length < len(whole); length += 7 {
		if _, err := picture.Check(whole[:length]); !strings.Contains(fmt.Sprint(err), "cut short") {
			t.Fatalf("the first %d bytes: %v", length, err)
		}
	}
}

func TestCheckAddsHuffmanTablesAndDropsPadding(t *testing.T) {
	good := noise(64, 48)
	head, _, _ := bytes.Cut(good, []byte{0xFF, 0xC4})
	_, scan, _ := bytes.Cut(good, []byte{0xFF, 0xDA})
	bare := slices.Concat(head, []byte{0xFF, 0xDA}, scan, make([]byte, 99))
	if frame, err := picture.Check(bare); err != nil || !bytes.Equal(frame.JPEG, good) || frame.Width != 64 || frame.Height != 48 {
		t.Errorf("%d bytes of %d×%d, %v", len(frame.JPEG), frame.Width, frame.Height, err)
	}
}

func TestASplitterFindsEachFrameHoweverTheBytesCome(t *testing.T) {
	first, second := withThumbnail(noise(320, 240)), noise(32, 24)
	stream := slices.Concat([]byte("--part\r\n\r\n"), first, first[:len(first)/2], second, []byte("\r\n--part\r\n\r\n"), second)
	for _, reader := range []io.Reader{bytes.NewReader(stream), iotest.OneByteReader(bytes.NewReader(stream))} {
		splitter := picture.NewSplitter(reader)
		for i, want := range [][]byte{first, nil, second, second} {
			if frame, err := splitter.Next(); !bytes.Equal(frame.JPEG, want) || (err != nil) != (want == nil) {
				t.Fatalf("frame %d has %d bytes, want %d: %v", i, len(frame.JPEG), len(want), err)
			}
		}
		if _, err := splitter.Next(); !errors.Is(err, io.EOF) {
			t.Error(err)
		}
	}
}

func FuzzCheck(f *testing.F) {
	f.Add(withThumbnail(noise(16, 16)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if frame, err := picture.Check(data); err == nil {
			if again, err := picture.Check(frame.JPEG); err != nil || !bytes.Equal(again.JPEG, frame.JPEG) {
				t.Errorf("what was checked does not pass as it is: %v", err)
			}
		}
	})
}
