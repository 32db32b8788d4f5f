package modeltest

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"image/jpeg"
	"maps"
	"net/http"
	"slices"
	"strings"

	"s1edge/runtime/action"
	"s1edge/runtime/model"
)

// This file is written from the servers' documents, and shares no code with the client.

const dataURL = "data:image/jpeg;base64,"

// members are the top level of a request's body.
type members map[string]json.RawMessage

// take removes a member, and decodes it strictly if it is there.
func take[T any](from members, name string, into *T) error {
	encoded, given := from[name]
	if !given {
		return nil
	}
	delete(from, name)
	return strictly(encoded, into)
}

func strictly[T any](encoded []byte, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// An attachment is an image as it was sent, with the name that the model could read for it.
type attachment struct{ name, text string }

// takeImages leaves the members of a System One request that has no images.
func takeImages(dialect string, r *http.Request, body members) (images []model.Image, err error) {
	var sent []attachment
	prefix, most := dataURL, 128
	switch dialect {
	case "jev":
		prefix = ""
		sent, err = takeAssets(r.Header, body)
	case "ollama":
		prefix = ""
		delete(body, "assets") // it ignores them
		sent, err = takeList(body)
	case "llama.cpp":
		most = 8
		sent, err = takeList(body)
	case "openrouter":
		if bytes.Contains(body["model"], []byte("clef")) {
			most = 4
		}
		if sent, err = takeStateArray(body); len(sent) > 0 && r.URL.Path != openRouterImagePath {
			err = errors.New("images are taken only at " + openRouterImagePath)
		}
	case "openai":
		sent, err = takeOpenAI(body)
	}
	if err != nil {
		return nil, err
	} else if len(sent) > most {
		return nil, fmt.Errorf("%d images, not up to %d", len(sent), most)
	}
	for _, image := range sent {
		text, prefixed := strings.CutPrefix(image.text, prefix)
		data, err := base64.StdEncoding.DecodeString(text)
		if err != nil || !prefixed {
			return nil, fmt.Errorf("image %q is not %q and then base64", image.name, prefix)
		}
		size, err := jpeg.DecodeConfig(bytes.NewReader(data))
		if err != nil || !bytes.Contains(data[max(0, len(data)-1024):], []byte{0xff, 0xd9}) {
			return nil, fmt.Errorf("image %q is no whole JPEG", image.name)
		}
		if dialect == "jev" && (min(size.Width, size.Height) < 280 || max(size.Width, size.Height) > 1568 || len(data) > 16<<20) {
			return nil, fmt.Errorf("image %q is not 280 to 1568 pixels a side, and up to 16 MiB", image.name)
		}
		images = append(images, model.Image{Name: image.name, JPEG: data})
	}
	return images, nil
}

func takeAssets(header http.Header, body members) (sent []attachment, err error) {
	if header.Get("TypeSafe-Danger-Zone-Images") != "true" {
		return nil, nil // so `assets` stays, as an unknown field
	}
	var assets map[string]struct {
		Type, Format string
		Data         string `json:"data_base64"`
	}
	if err := take(body, "assets", &assets); err != nil {
		return nil, err
	}
	var state struct{ Images action.Fields }
	_ = json.Unmarshal(body["state"], &state) // if not, no asset is referred to
	for _, field := range state.Images {
		reference := field.Value.String()
		if asset := assets[reference]; asset.Type == "image" && asset.Format == "jpeg" {
			sent = append(sent, attachment{field.Name, asset.Data})
			delete(assets, reference)
		}
	}
	if len(assets) > 0 {
		return nil, fmt.Errorf("the assets %q are no JPEG images, or the state does not refer to them", slices.Sorted(maps.Keys(assets)))
	}
	return sent, nil
}

func takeList(body members) (sent []attachment, err error) {
	var list []string
	err = take(body, "images", &list)
	var state struct {
		Names []string `json:"images_in_order"`
	}
	_ = json.Unmarshal(body["state"], &state) // if not, the images have no names
	names := slices.Concat(state.Names, make([]string, len(list)))
	for i, text := range list {
		sent = append(sent, attachment{names[i], text})
	}
	return sent, err
}

func takeStateArray(body members) (sent []attachment, err error) {
	var items []json.RawMessage
	if !bytes.HasPrefix(body["state"], []byte("[")) {
		return nil, nil
	} else if err := json.Unmarshal(body["state"], &items); err != nil {
		return nil, err
	}
	var texts []string
	for _, item := range items {
		var text string
		var part struct {
			Type     string
			ImageURL struct{ URL, Detail string } `json:"image_url"`
		}
		switch {
		case json.Unmarshal(item, &text) == nil:
			texts = append(texts, text)
		case strictly(item, &part) == nil && part.Type == "image_url":
			sent = append(sent, attachment{captioned(texts), part.ImageURL.URL})
		default:
			return nil, errors.New("an item of state is neither a string nor an image_url part")
		}
	}
	body["state"] = stateIn(texts)
	return sent, nil
}

// captioned returns the name that the last text gives to the image after it.
func captioned(texts []string) (name string) {
	if len(texts) > 1 {
		name = strings.TrimSuffix(strings.TrimPrefix(texts[len(texts)-1], "Image "), ":")
	}
	return name
}

// stateIn returns the state that the first text holds, or else all the texts.
func stateIn(texts []string) json.RawMessage {
	if len(texts) > 0 && json.Valid([]byte(texts[0])) {
		return json.RawMessage(texts[0])
	}
	encoded, _ := json.Marshal(texts) // text always encodes
	return encoded
}
