package dashboard

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestAJournalKeepsItsHeaderAndItsNewestRecords(t *testing.T) {
	const header, records = `{"type":"header"}`, 100
	j := newJournals()
	j.add("arm", []byte(`"of the run before"`))
	j.add("arm", []byte(header))
	record := func(i int) string { return fmt.Sprintf(`[%d,"%s"]`, i, strings.Repeat("a", journalSize/10)) }
	for i := range records {
		j.add("arm", []byte(record(i)))
	}
	lines, last := j.after("arm", 0)
	if len(lines) != 10 || string(lines[0]) != header || string(lines[9]) != record(records-1) {
		t.Errorf("it kept %.20q", lines)
	}
	if again, _ := j.after("arm", last); len(again) > 0 {
		t.Errorf("%d records came twice", len(again))
	}
}

func TestAJournalHoldsOnlyUTF8(t *testing.T) {
	j := newJournals()
	j.add("arm", []byte("{\"text\":\"\xff\"}"))
	if lines, _ := j.after("arm", 0); len(lines) != 1 || !utf8.Valid(lines[0]) {
		t.Errorf("it kept %q", lines)
	}
}
