package serialsim

import (
	"strings"

	"s1edge/drivers/driver"
)

// Objects shows a camera the part that is next in a sorter. The others are out of its sight.
func (b *Board) Objects() (lying map[string]string, held string) {
	defer b.lock()()
	if waiting := b.waiting(); len(waiting) > 0 {
		return map[string]string{"next": waiting[0]}, ""
	}
	return nil, ""
}

func (b *Board) waiting() []string { return b.config.Parts[len(b.wentTo):] }

func (b *Board) pass(place string) {
	if place != "" && len(b.waiting()) > 0 {
		b.wentTo = append(b.wentTo, place)
		b.count()
	}
}

func (b *Board) count() {
	if name := b.config.Count; name != "" {
		b.values[name], b.streamAt[name] = driver.Number(float64(len(b.waiting()))), b.now
	}
}

// whereParts is the end of World's line.
func (b *Board) whereParts() string {
	if len(b.config.Parts) == 0 {
		return ""
	}
	var said []string
	for i, place := range b.wentTo {
		said = append(said, b.config.Parts[i]+" went "+place)
	}
	for _, part := range b.waiting() {
		said = append(said, part+" waits")
	}
	return "; " + strings.Join(said, ", ")
}
