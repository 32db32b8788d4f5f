package rig

import (
	"bytes"
	"image"
	"image/jpeg"
	"math/rand/v2"
)

// Frame returns a JPEG that is about as hard to compress as a photograph.
func Frame(width, height int) []byte {
	picture, noise := image.NewYCbCr(image.Rect(0, 0, width, height), image.YCbCrSubsampleRatio420), rand.New(rand.NewPCG(1, 2))
	for i := range picture.Y {
		picture.Y[i] = byte(i%width/4 + noise.IntN(24))
	}
	var encoded bytes.Buffer
	_ = jpeg.Encode(&encoded, picture, nil) // a write to memory cannot fail
	return encoded.Bytes()
}
