package checkup_test

import (
	"bytes"
	"context"
	"image/jpeg"
	"strings"
	"testing"
	"time"

	"s1edge/runtime/checkup"
	"s1edge/runtime/model"
	"s1edge/runtime/model/modeltest"
)

// A viewer counts so many tokens for text and for an image. If it looks, it answers from the pixels.
type viewer struct {
	text, image int
	looks       bool
}

func (viewer) Name() string { return "viewer" }

func (v viewer) Ask(_ context.Context, request model.Request) (model.Reply, error) {
	picks := map[string]string{}
	if v.looks && request.Questions[0].ID != model.SightID {
		picture, err := jpeg.Decode(bytes.NewReader(request.Images[0].JPEG))
		if err != nil {
			return model.Reply{}, err
		}
		blue := func(x, y int) bool { r, _, b, _ := picture.At(x, y).RGBA(); return b > r+0x8000 }
		if blue(320, 240) && blue(320, 100) && !blue(180, 100) {
			picks = map[string]string{"test_colour": "blue", "test_shape": "circle"}
		}
	}
	return model.Reply{Answers: modeltest.Answers(request.Questions, picks, 0.9), Usage: model.Usage{InputTokens: v.text + v.image*len(request.Images)}}, nil
}

func TestSight(t *testing.T) {
	for m, want := range map[viewer]checkup.Finding{
		{50, 64, true}:  {Grade: checkup.Sound, Text: "saw a blue (0.90) circle (0.90)"},
		{50, 64, false}: {Grade: checkup.Warning, Text: "saw a red (0.90) square (0.90)"},
		{50, 0, true}:   {Grade: checkup.Failure, Text: "ignores images"},
		{0, 0, true}:    {Grade: checkup.Failure, Text: "reports no usage.input_tokens"},
	} {
		if got := checkup.Sight(t.Context(), m, time.Minute); got.Grade != want.Grade || !strings.Contains(got.Text, want.Text) {
			t.Errorf("%+v: got %+v, want %+v", m, got, want)
		}
	}
}
