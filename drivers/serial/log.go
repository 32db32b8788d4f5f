package serial

import (
	"bytes"
	"time"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/serial/internal/protocol"
)

const (
	logName = "log"
	// logPeriod spaces the reports, since each copies the whole log.
	logPeriod = 500 * time.Millisecond
)

// A consoleLog holds the latest of the lines that answered nothing.
type consoleLog struct {
	size       int // zero if none is kept
	text       []byte
	reportedAt time.Time
}

// readLogSize reads `log_kb`, and adds the reading that it asks for.
func readLogSize(node conf.Node, spec *driver.Spec) (size int) {
	size = node.IntIn(1, 1000, 0) * 1000
	for _, reading := range spec.Readings {
		if size > 0 && reading.Name == logName {
			node.Errorf("log_kb makes a reading named %s, and there is one already; rename that one", logName)
		}
	}
	if size > 0 {
		spec.Readings = append(spec.Readings, driver.Reading{Name: logName, Kind: driver.KindText, MaxAge: 10 * logPeriod})
	}
	return size
}

// noteUnmatched notes a line that answered nothing. It runs under the mutex.
func (b *board) noteUnmatched(line protocol.Line) {
	b.lastUnmatched = line
	if log := &b.log; log.size > 0 && !line.Garbled() {
		log.text = append(append(log.text, line.Text...), '\n')
		for len(log.text) > log.size {
			_, log.text, _ = bytes.Cut(log.text, []byte("\n"))
		}
	}
}

// reportLog reports the log, unless that was done within the last while.
func (b *board) reportLog(while time.Duration) {
	b.Locked(func() {
		if log := &b.log; log.size > 0 && time.Since(log.reportedAt) >= while {
			log.reportedAt = time.Now()
			b.host.Report(driver.Sample{Name: logName, Value: driver.Text(string(log.text))})
		}
	})
}
