package bench

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"text/template"

	"github.com/google/renameio/v2"

	"s1edge/runtime/review"
)

// The files that Save writes.
const (
	JSONFile = "report.json"
	HTMLFile = "report.html"
)

// page passes each of a user's texts through `html` itself, since html/template would add 0.3 MB.
//
//go:embed page.html
var page string

// Reserve makes a folder for a bench, and refuses one that holds an earlier report.
func Reserve(folder string) error {
	for _, name := range []string{JSONFile, HTMLFile} {
		if _, err := os.Lstat(filepath.Join(folder, name)); err == nil {
			return fmt.Errorf("%s holds a report already; give --out another folder", folder)
		}
	}
	if err := os.MkdirAll(folder, 0o750); errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w; give --out a folder that you can write to", err)
	} else if err != nil {
		return fmt.Errorf("%w; give --out another folder", err)
	}
	return nil
}

// JSON returns the report as JSONFile holds it.
func (r *Report) JSON() ([]byte, error) {
	data, err := json.MarshalIndent(r, "", "  ")
	return append(data, '\n'), err
}

// Save writes the report as JSON and as a page that needs no other file. Each
// replaces the last one whole.
func (r *Report) Save(folder string) error {
	data, err := r.JSON()
	if err != nil {
		return err
	}
	var html bytes.Buffer
	layout := template.Must(template.New("").Funcs(template.FuncMap{
		"measures": func() []Measure { return Measures },
		"percent":  func(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) },
		"share":    func(part, whole int) float64 { return float64(part) / float64(max(whole, 1)) },
		"minus":    func(a, b float64) float64 { return a - b },
		"columns":  columnsOf,
	}).Parse(page))
	if err := layout.Execute(&html, r); err != nil {
		return err
	}
	beside := renameio.WithTempDir(folder)
	return errors.Join(
		renameio.WriteFile(filepath.Join(folder, JSONFile), data, 0o640, beside),
		renameio.WriteFile(filepath.Join(folder, HTMLFile), html.Bytes(), 0o640, beside))
}

// A column is one bin of a histogram, in shares of the plot's width and height.
type column struct {
	From, Height float64
	Count        int
}

func columnsOf(histogram [review.Bins]int) (columns []column) {
	tallest := slices.Max(histogram[:])
	for bin, count := range histogram {
		if count > 0 {
			columns = append(columns, column{float64(bin) / review.Bins, float64(count) / float64(tallest), count})
		}
	}
	return columns
}
