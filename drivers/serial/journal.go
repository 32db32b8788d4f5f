package serial

import (
	"bytes"
	"time"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/serial/internal/protocol"
)

const (
	journalName = "log"
	// journalPeriod spaces the reports, since each copies the whole log.
	journalPeriod = 500 * time.Millisecond
)

// A journal holds the latest of the lines that answered nothing.
type journal struct {
	size       int // zero if none is kept
	text       []byte
	reportedAt time.Time
}

// readJournal reads `log_kb`, and adds the reading that it asks for.
func readJournal(node conf.Node, spec *driver.Spec) (size int) {
	size = node.IntIn(1, 1000, 0) * 1000
	for _, reading := range spec.Readings {
		if size > 0 && reading.Name == journalName {
			node.Errorf("log_kb makes a reading named %s, and there is one already; rename that one", journalName)
		}
	}
	if size > 0 {
		spec.Readings = append(spec.Readings, driver.Reading{Name: journalName, Kind: driver.KindText, MaxAge: 10 * journalPeriod})
	}
	return size
}

// remark notes a line that answered nothing. It runs under the mutex.
func (b *board) remark(line protocol.Line) {
	b.lastRemark = line
	if j := &b.journal; j.size > 0 && !line.Garbled() {
		j.text = append(append(j.text, line.Text...), '\n')
		for len(j.text) > j.size {
			_, j.text, _ = bytes.Cut(j.text, []byte("\n"))
		}
	}
}

// reportJournal reports the log, unless that was done within the last while.
func (b *board) reportJournal(while time.Duration) {
	b.Locked(func() {
		if j := &b.journal; j.size > 0 && time.Since(j.reportedAt) >= while {
			j.reportedAt = time.Now()
			b.host.Report(driver.Sample{Name: journalName, Value: driver.Text(string(j.text))})
		}
	})
}
