// Package picture checks and scales JPEGs.
package picture

import (
	"bytes"
	"image"
	"image/jpeg"
	"math"

	"golang.org/x/image/draw"
)

// Fit returns a checked JPEG with no side over most, and none under least. One that
// fits comes back as it is, without being decoded. Zero is no limit.
func Fit(data []byte, least, most int) ([]byte, error) {
	size, err := jpeg.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	scale := max(1, float64(least)/float64(min(size.Width, size.Height)))
	if most > 0 {
		scale = min(scale, float64(most)/float64(max(size.Width, size.Height)))
	}
	side := func(length int) int { return max(1, int(math.Round(float64(length)*scale))) }
	scaled := image.Rect(0, 0, side(size.Width), side(size.Height))
	whole := scaled.Union(image.Rect(0, 0, least, least)) // a strip cannot meet both limits, so it gets a black margin
	if whole == image.Rect(0, 0, size.Width, size.Height) {
		return data, nil
	}
	from, err := jpeg.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	to := image.NewRGBA(whole)
	draw.ApproxBiLinear.Scale(to, scaled, from, from.Bounds(), draw.Src, nil)
	var encoded bytes.Buffer
	err = jpeg.Encode(&encoded, to, &jpeg.Options{Quality: 85})
	return encoded.Bytes(), err
}
