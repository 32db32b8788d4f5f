package grblsim

import (
	"regexp"
	"strings"
	"testing"
	"time"
)

// An exchange sends some bytes, and wants all that is said within a time to match a pattern.
type exchange struct {
	send string
	ms   int
	want string
}

const (
	banner   = `Grbl 1\.1h \[.*help\]`
	locked   = banner + ` \[MSG:.*unlock\]`
	longJog  = "$J=G91Y-80F480\n" // 8 mm/s after 0.8 s and 3.2 mm
	longMove = "G91G1Y-80F480\n"
)

var manyJogs = strings.Repeat("$J=G91Y-4F480\n", 6)

func TestDialogues(t *testing.T) {
	homes := map[int]float64{homingEnabled: 1, hardLimits: 1, softLimits: 1}
	for name, test := range map[string]struct {
		config    Config
		exchanges []exchange
	}{
		"first boot": {Config{BlankEEPROM: true}, []exchange{{"", 100, `error:7 \$0=10 .* ` + banner + ` >:error:7 >:error:7`}}},
		"queries": {Config{}, []exchange{
			{"$I\n", 1, `\[VER:1\.1h.*\] \[OPT:V,15,128\] ok`}, {"$$\n", 1, `\$0=10 .* \$132=200\.000 ok`},
			{"G20G91\r\n$G\n", 1, `ok ok \[GC:G0 G54 G17 G20 G91 .*\] ok`},
			{"?", 1, `<Idle\|MPos:0.000,0.000,0.000\|FS:0,0\|WCO:.*>`}, {"?", 1, `<.*\|Ov:100,100,100>`}, {"?", 1, `<.*FS:0,0>`},
		}},
		"errors": {Config{}, []exchange{
			{"G1Y2\nG77\nwhat\n$J=Y2\n$J=M5Y2F9\n$Q\n$H\n$20=1\n", 1, `error:22 error:20 error:2 error:22 error:16 error:2 error:5 error:10`},
			{strings.Repeat("G0", 40) + "\n", 1, `error:11`},
		}},
		"a jog cancel": {Config{}, []exchange{
			{longJog, 1000, `ok`}, {"M5\n", 0, `error:9`}, {"\x85", 300, ``}, {"?", 700, `<Jog.*>`}, {"?", 1, `<Idle\|MPos:0.000,-8\.3.*>`},
		}},
		"a hold ends a jog":                {Config{}, []exchange{{longJog, 1000, `ok`}, {"!", 1000, ``}, {"~?", 1, `<Idle.*>`}}},
		"a jog cancel in the jog's write":  {Config{}, []exchange{{longJog + "\x85", 2000, `ok`}, {"?", 1, `<Jog.*FS:480,0.*>`}}},
		"a door stop in the jog's write":   {Config{}, []exchange{{longJog + "\x84", 2000, `\[MSG:Check Door\]`}, {"?\x18", 50, `<Door:0\|MPos:0.000,0.000.*> ok  ` + banner}}},
		"a hold at rest keeps a line":      {Config{}, []exchange{{"!", 1, ``}, {longMove + "?", 500, `<Hold:0.*>`}, {"~", 100, `ok`}, {"?", 1, `<Run.*>`}}},
		"it runs on with nobody to ask it": {Config{}, []exchange{{longMove, 60_000, `ok`}, {"?", 1, `<Idle\|MPos:0.000,-80.000.*>`}}},
		"a hold leaves the spindle on": {Config{}, []exchange{
			{"M3S600\n" + longMove, 1000, `ok ok`}, {"\x85!?", 1000, `<Hold:1.*>`}, {"?", 1, `<Hold:0.*FS:0,600.*A:S>`},
			{"~", 100, ``}, {"?!", 500, `<Run.*>`}, {"\x18", 50, banner}, {"?", 1, `<Idle.*FS:0,0.*>`},
		}},
		"a door stop does not": {Config{}, []exchange{
			{"M3S600\n" + longMove, 1000, `ok ok`}, {"\x84?", 1000, `\[MSG:Check Door\] <Door:2.*,600.*>`}, {"?", 1, `<Door:0.*FS:0,0.*>`},
		}},
		"waiting jogs outlive a cancel": {Config{}, []exchange{
			{manyJogs, 1, `(ok ?){6}`}, {manyJogs, 1, `(ok ?){6}`}, {manyJogs, 500, `(ok ?){3}`}, {"\x85", 1000, `(ok ?){3}`}, {"?", 1, `<Jog.*>`},
		}},
		"waiting jogs outlive a hold": {Config{}, []exchange{
			{manyJogs, 1, `.*`}, {manyJogs, 1, `.*`}, {manyJogs, 500, `.*`}, {"!", 1000, `(ok ?){3}`}, {"?", 1, `<Jog.*>`},
		}},
		"but not a door stop": {Config{}, []exchange{
			{manyJogs, 1, `.*`}, {manyJogs, 1, `.*`}, {manyJogs, 500, `.*`},
			{"\x84?", 1000, `\[MSG:Check Door\] <Jog.*>`}, {"?\x18", 1000, `<Door:0.*> ok  ` + banner}, {"?", 1, `<Idle.*>`},
		}},
		"a reset in motion": {Config{}, []exchange{
			{longMove, 1000, `ok`}, {"\x18", 100, `ALARM:3`}, {"?", 500, locked},
			{longMove + longJog + "$X\n", 1, `error:9 error:8 \[MSG:Caution: Unlocked\] ok`},
		}},
		"homing, and a soft limit": {Config{Settings: homes, Start: Point{-5, -5, -5}, Home: Point{-1, -1, -1}}, []exchange{
			{"$H\n", 100, ``}, {"?!", 100, ``}, {"", 5000, `<Home.*> ok`}, {"?", 1, `<Idle\|MPos:-1.000,-1.000,-1.000.*>`},
			{"$J=X9F99\nG0X9\n", 600, `error:15 ALARM:2 \[MSG:Reset to continue\]`}, {"?", 100, ``}, {"\x18", 50, `ok  ` + locked},
		}},
		"a door stop while homing": {Config{Settings: homes, Start: Point{-5, -5, -5}}, []exchange{{"$H\n", 100, ``}, {"\x84", 600, `ALARM:7 ok  ` + locked}}},
		"inches from a work origin": {Config{Settings: map[int]float64{reportMask: 0, reportInches: 1}, WorkOffset: Point{25.4}}, []exchange{
			{"?", 1, `<Idle\|WPos:-1.0000,0.0000,0.0000\|FS:0,0\|WCO:1.0000,0.0000,0.0000>`},
		}},
		"a startup line": {Config{StartupLines: [2]string{"M3S5"}}, []exchange{{"\x18", 50, banner + ` >M3S5:ok`}, {"?", 1, `<Idle.*FS:0,5.*>`}}},
	} {
		t.Run(name, func(t *testing.T) {
			onBench(t, test.config, func(b *bench) {
				if !test.config.BlankEEPROM {
					b.send("", time.Second)
				}
				b.talk(test.exchanges...)
			})
		})
	}
}

func (b *bench) talk(exchanges ...exchange) {
	b.t.Helper()
	for _, exchange := range exchanges {
		if got := b.send(exchange.send, time.Duration(exchange.ms)*time.Millisecond); !regexp.MustCompile("^(" + exchange.want + ")$").MatchString(got) {
			b.t.Fatalf("to %q it said %q, want %#q", exchange.send, got, exchange.want)
		}
	}
}

func TestAHardLimitSilencesItUntilAReset(t *testing.T) {
	onBench(t, Config{Settings: map[int]float64{hardLimits: 1}}, func(b *bench) {
		b.talk(exchange{"", 100, banner}, exchange{longJog, 1000, `ok`})
		if b.HitLimit(); b.Moving() {
			t.Error("it is moving")
		}
		b.talk(exchange{"\x18", 600, `ALARM:1 \[MSG:Reset to continue\]`}, exchange{"?$X\n", 600, ``}, exchange{"\x18", 50, locked})
	})
}

func TestOnlyASpinningBitDrills(t *testing.T) {
	for lines, want := range map[string]string{
		"M3S9\nG0Z-3\nG0Z0\nG0X2\nG0Z-2\n": "on; a hole reaches (0.0, 0.0, -3.0); a hole reaches (2.0, 0.0, -2.0)",
		"M3S9\nG0Z-3\nM5\nG0Z0\n":          "off; a hole reaches (0.0, 0.0, -3.0)",
		"M3S9\nG0Z-3\nG0X2\n":              "on; a hole reaches (0.0, 0.0, -3.0); the bit is broken",
		"G0Z-3\n":                          "off; the bit is broken",
	} {
		onBench(t, Config{Surface: new(-1.0)}, func(b *bench) {
			b.send("", time.Second)
			if b.send(lines, time.Minute); !strings.HasSuffix(b.World(), want) {
				t.Errorf("after %q %s", lines, b.World())
			}
		})
	}
}
