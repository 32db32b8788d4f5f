package httpmodel

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"image/jpeg"
	"slices"
	"strings"

	"s1edge/internal/picture"
	"s1edge/runtime/action"
	"s1edge/runtime/model"
)

// The dialects. All but OpenAI differ only in how they take images.
const (
	Jev        = "jev"
	OpenRouter = "openrouter"
	Ollama     = "ollama"
	LlamaCpp   = "llama.cpp"
	OpenAI     = "openai"
)

// Dialects returns the values of [Config.Dialect].
func Dialects() []string { return []string{Jev, OpenRouter, Ollama, LlamaCpp, OpenAI} }

// CheckDialect says what is wrong with a dialect's name, which may be empty.
func CheckDialect(name string) error {
	if name != "" && !slices.Contains(Dialects(), name) {
		return fmt.Errorf("%.40q is no dialect; use one of %s", name, strings.Join(Dialects(), ", "))
	}
	return nil
}

// ErrUnfit means that a request was not sent, since it cannot be put as its server takes it.
var ErrUnfit = errors.New("the request was not sent")

// Parts are a request whose text is encoded already, as a bridge receives it.
type Parts struct {
	Model            string
	State, Questions json.RawMessage // valid JSON, as in a System One body
	Images           []model.Image
}

const (
	dataURL = "data:image/jpeg;base64,"
	// jevHeader turns on Jev's images, which are experimental.
	jevHeader                 = "TypeSafe-Danger-Zone-Images"
	jevLeastSide, jevMostSide = 280, 1568
	// The limits of size are Jev's and Ollama's. The other servers publish none.
	maxImageBytes, maxBodyBytes = 16 << 20, 32 << 20
	// maxPixels bounds the memory that scaling takes, whatever a header claims.
	maxPixels = 1 << 25
)

// CheckImages says why the server could not be sent so many images in a request.
func (c *Client) CheckImages(count int) error { return c.checkCount(c.endpoint.name, count) }

func (c *Client) checkCount(name string, count int) error {
	most := 128
	switch dialect := c.endpoint.dialect; {
	case dialect == "" && count > 0:
		return fmt.Errorf("servers differ in how they take images, and the way of %s is not known; set model.dialect or --model-dialect to one of %s",
			c.endpoint.url.Host, strings.Join(Dialects(), ", "))
	case dialect == LlamaCpp:
		most = 8
	case dialect == OpenRouter && strings.HasPrefix(name, "cloudflare/clef"):
		most = 4
	}
	if count > most {
		return fmt.Errorf("there are %d images, and this model's server takes %d; remove some from `images`", count, most)
	}
	return nil
}

// encode puts a request in the server's dialect.
func (c *Client) encode(ctx context.Context, parts Parts) (outgoing, error) {
	images, err := c.fit(ctx, parts)
	if err != nil {
		return outgoing{}, err
	}
	size := len(parts.State)*2 + len(parts.Questions)*2 + 256
	for _, image := range images {
		size += base64.StdEncoding.EncodedLen(len(image.JPEG)) + 256
	}
	body := action.AppendText(append(make([]byte, 0, size), `{"model":`...), parts.Model)
	questions := parts.Questions
	switch dialect := c.endpoint.dialect; {
	case dialect == OpenAI:
		if questions, err = openAIQuestions(questions); err != nil {
			return outgoing{}, err
		}
		body = appendOpenAIInput(body, parts.State, images)
	case len(images) == 0:
		body = append(append(body, `,"state":`...), parts.State...)
	case dialect == Jev:
		body = appendAssets(body, parts.State, images)
	case dialect == OpenRouter:
		body = appendStateArray(body, parts.State, images)
	case dialect == Ollama:
		body = appendImageList(body, parts.State, images, "")
	case dialect == LlamaCpp:
		body = appendImageList(body, parts.State, images, dataURL)
	}
	body = append(append(append(body, `,"questions":`...), questions...), '}')
	if len(images) > 0 && len(body) > maxBodyBytes {
		return outgoing{}, fmt.Errorf("with its images it is over %d MiB; lower their max_size", maxBodyBytes>>20)
	}
	return outgoing{body: body, hasImages: len(images) > 0}, nil
}

// fit checks a request's images, and scales those that the server would refuse.
func (c *Client) fit(ctx context.Context, parts Parts) ([]model.Image, error) {
	if err := c.checkCount(parts.Model, len(parts.Images)); err != nil {
		return nil, err
	}
	images := slices.Clone(parts.Images)
	for i, image := range images {
		size, err := jpeg.DecodeConfig(bytes.NewReader(image.JPEG))
		switch {
		case image.Name == "" || slices.ContainsFunc(images[:i], func(other model.Image) bool { return other.Name == image.Name }):
			err = errors.New("its name is empty or repeated; give each image its own")
		case err != nil || size.Width == 0 || size.Height == 0:
			err = errors.New("it is no JPEG; check the camera")
		case len(image.JPEG) > maxImageBytes || int64(size.Width)*int64(size.Height) > maxPixels:
			err = fmt.Errorf("it is over %d MiB or %d megapixels; lower its max_size", maxImageBytes>>20, maxPixels>>20)
		case c.endpoint.dialect == Jev && (min(size.Width, size.Height) < jevLeastSide || max(size.Width, size.Height) > jevMostSide):
			images[i].JPEG, err = c.scale(ctx, image.JPEG)
		}
		if err != nil {
			return nil, fmt.Errorf("image %.60q: %w", image.Name, err)
		}
	}
	return images, nil
}

// scale waits its turn, or a bridge would hold a decoded frame for every robot at once.
func (c *Client) scale(ctx context.Context, data []byte) ([]byte, error) {
	select {
	case c.scaling <- struct{}{}:
		defer func() { <-c.scaling }()
		return picture.Fit(data, jevLeastSide, jevMostSide)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// appendAssets is Jev's shape: the state refers to each asset, under the image's name.
func appendAssets(to, state []byte, images []model.Image) []byte {
	var references action.Fields
	to = append(to, `,"assets":{`...)
	for i, image := range images {
		reference := "image_asset_" + image.Name // so that no fact's value is taken for one
		references = append(references, action.Field{Name: image.Name, Value: action.Text(reference)})
		to = append(action.AppendKey(to, i, reference), `{"type":"image","format":"jpeg","data_base64":`...)
		to = append(appendBase64(to, "", image), '}')
	}
	return appendStateWith(append(to, '}'), state, "images", references.AppendJSON(nil))
}

// appendImageList is Ollama's and llama.cpp's shape. Its images have no names, so the state lists them.
func appendImageList(to, state []byte, images []model.Image, prefix string) []byte {
	var names []string
	to = append(to, `,"images":[`...)
	for _, image := range images {
		names = append(names, image.Name)
		to = append(appendBase64(to, prefix, image), ',')
	}
	to[len(to)-1] = ']'
	listed, _ := json.Marshal(names) // text always encodes
	return appendStateWith(to, state, "images_in_order", listed)
}

// appendStateWith appends the state with one more member.
func appendStateWith(to, state []byte, name string, value []byte) []byte {
	if state[0] != '{' || !bytes.ContainsRune(state, ':') { // another client's may have no members
		state = fmt.Appendf(nil, `{"state":%s}`, state)
	}
	return fmt.Appendf(to, `,"state":%s,%q:%s}`, state[:len(state)-1], name, value)
}

// appendStateArray is OpenRouter's shape: the state as text, and then each image after its name.
func appendStateArray(to, state []byte, images []model.Image) []byte {
	to = appendAsText(append(to, `,"state":[`...), state)
	for _, image := range images {
		to = append(action.AppendText(append(to, ','), caption(image)), `,{"type":"image_url","image_url":{"url":`...)
		to = append(appendBase64(to, dataURL, image), `}}`...)
	}
	return append(to, ']')
}

func caption(image model.Image) string { return "Image " + image.Name + ":" }

// unescaped undoes the escapes for HTML, which a model would read as they are. It steps over an escaped backslash.
var unescaped = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

// appendAsText appends JSON as a string that holds it.
func appendAsText(to, encoded []byte) []byte {
	return action.AppendText(to, unescaped.Replace(string(encoded)))
}

// appendBase64 appends a JSON string. Base64 needs no escapes, so it is written once and never scanned.
func appendBase64(to []byte, prefix string, image model.Image) []byte {
	return append(base64.StdEncoding.AppendEncode(append(append(to, '"'), prefix...), image.JPEG), '"')
}
