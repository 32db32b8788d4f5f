package checkup

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"time"

	"s1edge/runtime/model"
)

// Sight checks that a server takes in images, as a run does. Then it shows the
// model a blue circle, and reports what the model made of it.
func Sight(ctx context.Context, m model.Model, deadline time.Duration) Finding {
	const subject = "sight"
	check, cancel := context.WithTimeout(ctx, 2*deadline)
	defer cancel()
	if err := model.CheckSight(check, m); err != nil {
		return Of(subject, "", err)
	}

	// Neither answer is the first option, which a model that guesses would pick.
	questions := model.Questions{
		choice("test_colour", "What colour is the shape in the picture?", colours),
		choice("test_shape", "Which shape is in the picture?", []string{"square", "triangle", "circle"}),
	}
	look, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	reply, err := m.Ask(look, model.Request{
		State: model.State{Goal: "Describe the picture."}, Questions: questions, Images: []model.Image{{Name: "test", JPEG: blueCircle()}},
	})
	picks := make([]model.Pick, len(questions))
	for i := 0; i < len(questions) && err == nil; i++ {
		picks[i], err = questions[i].Check(reply.Answers)
	}
	if err != nil {
		return Of(subject, "", fmt.Errorf("the model was shown a test picture: %w", err))
	}
	text := fmt.Sprintf("the server takes in images; shown a blue circle, the model saw a %s (%.2f) %s (%.2f)",
		picks[0].Name, picks[0].Probability, picks[1].Name, picks[1].Probability)
	if picks[0].Name != "blue" || picks[1].Name != "circle" {
		return Warn(subject, text+"; use a model that sees better before anything depends on it")
	}
	return Of(subject, text, nil)
}

// blueCircle has the size of a common frame, so that the answer takes as long.
func blueCircle() []byte {
	const width, height, radius = 640, 480, 150
	picture := image.NewRGBA(image.Rect(0, 0, width, height))
	draw.Draw(picture, picture.Rect, image.White, image.Point{}, draw.Src)
	for y := -radius; y <= radius; y++ {
		for x := -radius; x <= radius; x++ {
			if x*x+y*y <= radius*radius {
				picture.SetRGBA(width/2+x, height/2+y, color.RGBA{B: 255, A: 255})
			}
		}
	}
	var encoded bytes.Buffer
	_ = jpeg.Encode(&encoded, picture, nil) // a write to memory never fails
	return encoded.Bytes()
}
