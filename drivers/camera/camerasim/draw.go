package camerasim

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"strings"
	"unicode"
)

const width, height = 640, 480

var (
	table   = color.RGBA{215, 215, 215, 255}
	grey    = color.RGBA{120, 120, 120, 255}
	colours = map[string]color.RGBA{
		"red": {220, 30, 30, 255}, "green": {30, 170, 50, 255}, "blue": {30, 70, 220, 255}, "yellow": {240, 220, 30, 255},
		"orange": {245, 140, 20, 255}, "purple": {140, 50, 180, 255}, "black": {15, 15, 15, 255}, "white": {255, 255, 255, 255},
	}
)

// draw returns a JPEG with a square for each object: a row across the middle, and the held one above it.
func (v view) draw() []byte {
	canvas := image.NewRGBA(image.Rect(0, 0, width, height))
	draw.Draw(canvas, canvas.Rect, image.NewUniform(table), image.Point{}, draw.Src)
	square := func(name string, x, y, half int) {
		if name != "" {
			draw.Draw(canvas, image.Rect(x-half, y-half, x+half, y+half), image.NewUniform(colourOf(name)), image.Point{}, draw.Src)
		}
	}
	for i, name := range v.lying {
		column := width / len(v.lying)
		square(name, i*column+column/2, height/2, min(column/3, height/5))
	}
	square(v.held, width/2, height/8, height/10)
	var encoded bytes.Buffer
	_ = jpeg.Encode(&encoded, canvas, nil) // a buffer takes all
	return encoded.Bytes()
}

// colourOf goes by whole words, since "covered_blue" is not red.
func colourOf(name string) color.RGBA {
	for _, word := range strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) }) {
		if colour, named := colours[word]; named {
			return colour
		}
	}
	return grey
}
