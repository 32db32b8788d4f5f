package bench

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEveryTextOfAUsersStaysTextInThePage(t *testing.T) {
	const text = `"></title><script>`
	report := Report{
		Tasks: []string{text}, CutShort: text, Notes: []string{text},
		Arms:  []ArmReport{{Setup: Setup{Source: text, Model: text}, Answered: []string{text}}},
		Pairs: []Pair{{Task: text, Trials: []Trial{{Unscored: text, Trace: text}}}},
	}
	folder := t.TempDir()
	err := report.Save(folder)
	if saved, _ := os.ReadFile(filepath.Join(folder, HTMLFile)); err != nil || strings.Contains(string(saved), "<script") || strings.Count(string(saved), "&#34;&gt;") != 9 {
		t.Errorf("%v:\n%s", err, saved)
	}
}
