package sensorsim

import (
	"encoding/binary"
	"time"

	"s1edge/boards/boardsim"
)

// ADS1115 returns a converter with volts on its four inputs. It converts in single shots only.
func ADS1115(volts func(channel int) float64) boardsim.Chip {
	return &ads1115{volts: volts, config: 0x0583}
}

type ads1115 struct {
	volts          func(channel int) float64
	pointer        byte
	config         uint16 // without adsReady
	ready          time.Time
	latest, before uint16 // the conversion from ready on, and until then
}

const (
	adsConversion, adsConfig = 0, 1
	adsReady                 = 0x8000 // written, it starts a conversion
)

func (a *ads1115) Write(data []byte) error {
	if a.pointer = data[0] & 3; a.pointer != adsConfig || len(data) < 3 {
		return nil
	}
	written := binary.BigEndian.Uint16(data[1:])
	if a.config = written &^ adsReady; written&adsReady == 0 || time.Now().Before(a.ready) {
		return nil
	}
	multiplexer := int(written >> 12 & 7)
	fullScale := [...]float64{6.144, 4.096, 2.048, 1.024, 0.512, 0.256, 0.256, 0.256}[written>>9&7]
	perSecond := [...]time.Duration{8, 16, 32, 64, 128, 250, 475, 860}[written>>5&7]
	volts := a.volts(multiplexer & 3)
	if multiplexer < 4 {
		pair := [...][2]int{{0, 1}, {0, 3}, {1, 3}, {2, 3}}[multiplexer]
		volts = a.volts(pair[0]) - a.volts(pair[1])
	}
	a.before, a.latest, a.ready = a.latest, counts(volts/fullScale*(1<<15)), time.Now().Add(time.Second/perSecond)
	return nil
}

func (a *ads1115) Read(into []byte) error {
	registers := [4]uint16{adsConversion: a.latest, adsConfig: a.config | adsReady, 0x8000, 0x7FFF}
	if time.Now().Before(a.ready) {
		registers[adsConversion], registers[adsConfig] = a.before, a.config
	}
	copy(into, binary.BigEndian.AppendUint16(nil, registers[a.pointer]))
	return nil
}
