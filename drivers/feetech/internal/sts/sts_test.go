package sts

import (
	"bytes"
	"encoding/hex"
	"math"
	"reflect"
	"strings"
	"testing"
)

func unhex(t testing.TB, text string) []byte {
	t.Helper()
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// vendorPackets are the worked examples in Feetech's protocol manual.
var vendorPackets = map[string]Frame{
	"FF FF 01 02 01 FB":                         {1, Ping, []byte{}},
	"FF FF 01 02 00 FC":                         {1, 0, []byte{}},
	"FF FF 01 04 02 38 02 BE":                   {1, Read, []byte{Position.Start, Position.Count}},
	"FF FF 01 04 00 18 05 DD":                   {1, 0, Position.encode(1304)},
	"FF FF FE 04 03 05 01 F4":                   {Broadcast, Write, []byte{ServoID.Start, 1}},
	"FF FF 01 09 03 2A 00 08 00 00 E8 03 D5":    {1, Write, []byte{Goal.Start, 0, 8, 0, 0, 0xE8, 3}},
	"FF FF 01 09 04 2A 00 08 00 00 E8 03 D4":    {1, StagedWrite, []byte{Goal.Start, 0, 8, 0, 0, 0xE8, 3}},
	"FF FF FE 02 05 FA":                         {Broadcast, Action, []byte{}},
	"FF FF FE 06 82 38 08 01 02 36":             ReadAll(Span{56, 8}, []ID{1, 2}),
	"FF FF 02 0A 00 FF 07 00 00 00 00 77 23 53": {2, 0, []byte{0xFF, 7, 0, 0, 0, 0, 119, 35}},
}

func TestTheVendorsPackets(t *testing.T) {
	for text, frame := range vendorPackets {
		wire := unhex(t, text)
		if got := frame.Bytes(); !bytes.Equal(got, wire) {
			t.Errorf("encoded % X, want %s", got, text)
		}
		if got := new(Scanner).Scan(wire); !reflect.DeepEqual(got, []Frame{frame}) {
			t.Errorf("%s decoded as %v", text, got)
		}
	}
}

func TestWriteAll(t *testing.T) {
	got := WriteAll(Goal, []Setting{{1, 2048}, {2, 1000}}).Bytes()
	if want := unhex(t, "FF FF FE 0A 83 2A 02 01 00 08 02 E8 03 52"); !bytes.Equal(got, want) {
		t.Errorf("got % X, want % X", got, want)
	}
}

func TestNoFlippedBitGetsThrough(t *testing.T) {
	for text := range vendorPackets {
		for bit := range 8 * len(unhex(t, text)) {
			wire := unhex(t, text)
			wire[bit/8] ^= 1 << (bit % 8)
			if frames := new(Scanner).Scan(wire); len(frames) > 0 {
				t.Errorf("% X passed as %v", wire, frames)
			}
		}
	}
}

func TestScannerFindsAFrameAfterNoise(t *testing.T) {
	want := Frame{1, 0, []byte{0xFF, 0xFF, 1, 2}} // a header may occur in data
	for _, noise := range []string{"00", "FF", "FF FF", "FF FF 01 04 00 18", "FF FF 01 00", "FF FF 01 FB"} {
		if got := new(Scanner).Scan(append(unhex(t, noise), want.Bytes()...)); !reflect.DeepEqual(got, []Frame{want}) {
			t.Errorf("after %s: got %v", noise, got)
		}
	}
}

func TestSignedRegistersAreSignAndMagnitude(t *testing.T) {
	for _, c := range []struct {
		register Register
		value    int
		want     string
	}{{HomingOffset, -273, "11 09"}, {Load, -1000, "E8 07"}, {Position, -1, "01 80"}, {Position, 4095, "FF 0F"}, {Voltage, 200, "C8"}} {
		var table Table
		table.Set(c.register, c.value)
		if got := table[c.register.Start:][:c.register.Count]; !bytes.Equal(got, unhex(t, c.want)) || table.Get(c.register) != c.value {
			t.Errorf("%d is stored as % X, want %s, and reads as %d", c.value, got, c.want, table.Get(c.register))
		}
	}
}

func TestDegreesAreLeRobots(t *testing.T) {
	// (ticks - middle) × 360 / 4095
	if got := Range(1000, 3000).Degrees(3000); math.Abs(float64(got)-87.912) > 0.001 {
		t.Errorf("got %g, want 87.912", got)
	}
}

func FuzzScanner(f *testing.F) {
	for text := range vendorPackets {
		f.Add(unhex(f, "FF"+text+text), uint(4))
	}
	f.Fuzz(func(t *testing.T, stream []byte, cut uint) {
		whole := new(Scanner).Scan(stream)
		rest := stream
		for _, frame := range whole {
			var found bool
			if _, rest, found = bytes.Cut(rest, frame.Bytes()); !found {
				t.Fatalf("%v is not in the stream, or is out of order", frame)
			}
		}
		var scanner Scanner
		cut %= uint(len(stream) + 1)
		if split := append(scanner.Scan(stream[:cut]), scanner.Scan(stream[cut:])...); !reflect.DeepEqual(split, whole) {
			t.Errorf("cut at %d it gives %v, and whole %v", cut, split, whole)
		}
		if len(scanner.pending) >= maxFrame {
			t.Errorf("%d bytes are held back", len(scanner.pending))
		}
	})
}
