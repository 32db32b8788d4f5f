package model

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/jpeg"
	"math/rand/v2"
)

// SightID is the ID of the one question that [CheckSight] asks.
const SightID = "model_sees"

// CheckSight fails unless the model's server takes in images. One that ignores
// them would answer about a picture that it never got. It asks twice, with an
// image and without, and compares the counts of input tokens.
func CheckSight(ctx context.Context, m Model) error {
	const (
		fix = "use a model that takes images, and check that model.dialect or --model-dialect names its server"
		// An image's name is text, which a blind server counts too. This is longer than any dialect's words for it.
		counterweight = "There is no picture this time, and so these few words are here to take the place of its name."
		// mostTokens is more than any model spends on a small picture, and less than its base64 costs as text.
		mostTokens = 6000
	)
	request := Request{
		State:     State{Goal: "Get ready.", Instructions: counterweight},
		Questions: Questions{{ID: SightID, Type: Noul, Instructions: "Is there a picture?"}},
	}
	without, err := m.Ask(ctx, request)
	if err != nil {
		return err
	}
	request.State.Instructions, request.Images = "", []Image{{Name: "test", JPEG: noise()}}
	with, err := m.Ask(ctx, request)
	switch before, after := without.Usage.InputTokens, with.Usage.InputTokens; {
	case err != nil:
		return fmt.Errorf("a question was answered without an image, but not with one: %w; %s", err, fix)
	case before <= 0 || after <= 0:
		return fmt.Errorf("%s reports no usage.input_tokens, so nothing shows that it takes in images; use a server that counts them", m.Name())
	case after <= before:
		return fmt.Errorf("%s ignores images: it counted %d input tokens without one and %d with one, and so would answer blind; %s", m.Name(), before, after, fix)
	case after-before > mostTokens:
		return fmt.Errorf("%s reads an image as text: a small one cost %d input tokens; %s", m.Name(), after-before, fix)
	}
	return nil
}

// noise returns a picture that is small in pixels and, at about 40 KB, large in bytes.
func noise() []byte {
	picture := image.NewGray(image.Rect(0, 0, 320, 320))
	_, _ = rand.NewChaCha8([32]byte{}).Read(picture.Pix) // it never fails
	var encoded bytes.Buffer
	_ = jpeg.Encode(&encoded, picture, &jpeg.Options{Quality: 40}) // nor does a write to memory
	return encoded.Bytes()
}
