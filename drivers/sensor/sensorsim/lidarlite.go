package sensorsim

import (
	"time"

	"s1edge/boards/boardsim"
)

// LIDARLite returns a LIDAR-Lite v3 that measures range_cm. Past 40 m it gets no echo.
func LIDARLite(world World) boardsim.Chip { return &lidarLite{world: world} }

type lidarLite struct {
	world          World
	pointer        byte
	ready          time.Time
	latest, before float64 // what its registers hold from ready on, and until then
}

func (l *lidarLite) Write(data []byte) error {
	const command, measure, measureWithBias = 0x00, 0x03, 0x04
	l.pointer = data[0]
	if len(data) > 1 && l.pointer == command && (data[1] == measure || data[1] == measureWithBias) {
		l.before, l.latest, l.ready = l.latest, l.world("range_cm"), time.Now().Add(10*time.Millisecond)
	}
	return nil
}

func (l *lidarLite) Read(into []byte) error {
	const busy, noEcho, healthy, farthest = 0x01, 0x08, 0x20, 4000
	status, cm := byte(healthy), l.latest
	if time.Now().Before(l.ready) {
		status, cm = status|busy, l.before
	}
	if cm > farthest {
		status, cm = status|noEcho, 1
	}
	distance := counts(max(cm, 0))
	registers := [0x80]byte{0x01: status, 0x0F: byte(distance >> 8), 0x10: byte(distance)}
	for i := range into {
		if into[i] = registers[l.pointer&0x7F]; l.pointer&0x80 != 0 { // the top bit asks it to count on
			l.pointer++
		}
	}
	return nil
}
