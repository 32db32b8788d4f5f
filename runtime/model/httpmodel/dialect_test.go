package httpmodel

import (
	"bytes"
	"encoding/base64"
	"errors"
	"image"
	"image/jpeg"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"s1edge/runtime/model"
	"s1edge/runtime/model/modeltest"
)

var everyType = model.Request{
	State: model.State{Goal: `Keep x < 5 & say "\u003c"`, History: []string{}},
	Questions: model.Questions{
		{ID: "next", Type: model.Choice, Instructions: "What next?", Criteria: []model.Criterion{{Name: "wait", Description: "Stay"}, {Name: "true", Description: "Go"}}},
		{ID: "done", Type: model.Noul, Instructions: "Done?"},
		{ID: "grip", Type: model.Score, Instructions: "How hard?", Criteria: []model.Criterion{{Name: "0", Description: "Soft"}, {Name: "1", Description: "Firm"}}},
	},
}

func frame(name string, width, height int) model.Image {
	var encoded bytes.Buffer
	_ = jpeg.Encode(&encoded, image.NewGray(image.Rect(0, 0, width, height)), nil)
	return model.Image{Name: name, JPEG: encoded.Bytes()}
}

func showing(images ...model.Image) model.Request {
	request := everyType
	request.Images = images
	return request
}

var secondOptions = map[string]string{"next": "true", "done": "false", "grip": "1"}

func speaking(t testing.TB, dialect string, server modeltest.Options) (*Client, *modeltest.Server) {
	t.Helper()
	s := modeltest.NewServerWith(t, server, func(r modeltest.Request) modeltest.Response {
		return modeltest.Reply(modeltest.Answers(r.Questions, secondOptions, 0.75))
	})
	return dial(t, Config{URL: s.URL, Dialect: dialect}), s
}

func dial(t testing.TB, config Config) *Client {
	t.Helper()
	client, err := New(config, environment{}.get)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func wantFailure(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

func TestEachDialectCarriesNamedImages(t *testing.T) {
	for _, dialect := range Dialects() {
		client, server := speaking(t, dialect, modeltest.Options{Dialect: dialect})
		for _, request := range []model.Request{everyType, showing(frame("dock", 280, 300), frame("cell", 320, 280))} {
			reply, err := client.Ask(t.Context(), request)
			if err != nil {
				t.Fatalf("%s: %v", dialect, err)
			}
			got := server.Requests()[len(server.Requests())-1]
			if !reflect.DeepEqual(got.Images, request.Images) || got.State.Goal != request.State.Goal || !reflect.DeepEqual(got.Questions, request.Questions) {
				t.Errorf("%s: the server got %.900s", dialect, got.Body)
			}
			for _, question := range request.Questions {
				if pick, err := question.Check(reply.Answers); err != nil || pick != (model.Pick{Name: secondOptions[question.ID], Probability: 0.75}) {
					t.Errorf("%s: %s: got %v, %v", dialect, question.ID, pick, err)
				}
			}
		}
		plain, _ := model.EncodeRequest(client.Model(), everyType)
		if got := server.Requests()[0]; dialect != OpenAI && !bytes.Equal(got.Body, plain) || got.Header.Get(jevHeader) != "" {
			t.Errorf("%s: without images the server got %s and %v", dialect, got.Body, got.Header)
		}
	}
}

// The shapes are spelled out, so that the client and modeltest cannot drift together.
func TestTheShapesOnTheWire(t *testing.T) {
	cell := frame("cell", 280, 280)
	const url = `"data:image/jpeg;base64,B64"`
	for dialect, want := range map[string]string{
		Jev:        `"assets":{"image_asset_cell":{"type":"image","format":"jpeg","data_base64":"B64"}},"state":{"a":1,"images":{"cell":"image_asset_cell"}},"questions":{}`,
		OpenRouter: `"state":["{\"a\":1}","Image cell:",{"type":"image_url","image_url":{"url":` + url + `}}],"questions":{}`,
		Ollama:     `"images":["B64"],"state":{"a":1,"images_in_order":["cell"]},"questions":{}`,
		LlamaCpp:   `"images":[` + url + `],"state":{"a":1,"images_in_order":["cell"]},"questions":{}`,
		OpenAI: `"input":[{"role":"user","content":[{"type":"input_text","text":"{\"a\":1}"},{"type":"input_text","text":"Image cell:"},` +
			`{"type":"input_image","image_url":` + url + `}]}],"questions":[]`,
	} {
		out, err := dial(t, Config{URL: "http://lab.test", Dialect: dialect}).encode(t.Context(), Parts{"m", []byte(`{"a":1}`), []byte(`{}`), []model.Image{cell}})
		if got := strings.ReplaceAll(string(out.body), base64.StdEncoding.EncodeToString(cell.JPEG), "B64"); err != nil || got != `{"model":"m",`+want+`}` {
			t.Errorf("%s: got %s, %v", dialect, got, err)
		}
	}
	for _, state := range []string{`"a: b"`, `{ }`, `7`} {
		if got := string(appendStateWith(nil, []byte(state), "n", []byte("1"))); got != `,"state":{"state":`+state+`,"n":1}` {
			t.Errorf("got %s", got)
		}
	}
}

func TestOnlyJevHasImagesScaled(t *testing.T) {
	request := showing(frame("small", 160, 120), frame("wide", 1960, 400))
	for dialect, want := range map[string][]int{Jev: {373, 280, 1568, 320}, Ollama: {160, 120, 1960, 400}} {
		client, server := speaking(t, dialect, modeltest.Options{Dialect: dialect})
		if _, err := client.Ask(t.Context(), request); err != nil {
			t.Fatal(err)
		}
		var got []int
		for _, image := range server.Requests()[0].Images {
			size, _ := jpeg.DecodeConfig(bytes.NewReader(image.JPEG))
			got = append(got, size.Width, size.Height)
		}
		if !slices.Equal(got, want) || !bytes.Equal(request.Images[0].JPEG, frame("", 160, 120).JPEG) {
			t.Errorf("%s: got sizes %v, want %v and the caller's images untouched", dialect, got, want)
		}
	}
}

func TestImagesThatAreNotSent(t *testing.T) {
	one, huge := frame("cell", 8, 8), frame("cell", 8, 8)
	copy(huge.JPEG[bytes.Index(huge.JPEG, []byte{0xff, 0xc0})+5:], "\xff\xff\xff\xff")
	heavy := append(slices.Clone(one.JPEG), make([]byte, 13<<20)...)
	for want, test := range map[string]struct {
		config Config
		images []model.Image
	}{
		"set model.dialect": {Config{}, []model.Image{one}},
		"takes 8":           {Config{Dialect: LlamaCpp}, slices.Repeat([]model.Image{one}, 9)},
		"takes 4":           {Config{Dialect: OpenRouter, Name: "cloudflare/clef-flash"}, slices.Repeat([]model.Image{one}, 5)},
		"repeated":          {Config{Dialect: Jev}, []model.Image{one, one}},
		"no JPEG":           {Config{Dialect: OpenAI}, []model.Image{{Name: "cell", JPEG: []byte("PNG")}}},
		"megapixels":        {Config{Dialect: Jev}, []model.Image{huge}},
		"over 32 MiB":       {Config{Dialect: Ollama}, []model.Image{{Name: "a", JPEG: heavy}, {Name: "b", JPEG: heavy}}},
	} {
		server := modeltest.NewServer(t, nil)
		test.config.URL = server.URL
		_, err := dial(t, test.config).Ask(t.Context(), showing(test.images...))
		if wantFailure(t, err, want); !errors.Is(err, ErrUnfit) || server.Connections() != 0 {
			t.Errorf("%s: got %v and %d connections", want, err, server.Connections())
		}
	}
}

func TestSightIsFoundOnlyInTheServersOwnDialect(t *testing.T) {
	for _, ours := range Dialects() {
		blind, _ := speaking(t, ours, modeltest.Options{Dialect: ours, Blind: true})
		wantFailure(t, model.CheckSight(t.Context(), blind), "ignores images")
		for _, theirs := range Dialects() {
			client, _ := speaking(t, ours, modeltest.Options{Dialect: theirs})
			if err := model.CheckSight(t.Context(), client); (err == nil) != (ours == theirs) {
				t.Errorf("%s to %s: got %v", ours, theirs, err)
			}
		}
	}
	client, _ := speaking(t, OpenRouter, modeltest.Options{Dialect: Ollama})
	wantFailure(t, model.CheckSight(t.Context(), client), "reads an image as text")
}

func TestWhichDialectAndKeyAServerGets(t *testing.T) {
	keys := environment{"TYPESAFE_API_KEY": "ts", "OPENROUTER_API_KEY": "or", "OPENAI_API_KEY": "oa"}
	for config, want := range map[Config]string{
		{}:                                 "jev https://api.typesafe.ai/v1/systemone ts",
		{Dialect: OpenRouter}:              "openrouter https://openrouter.ai/api/v1/systemone or",
		{Dialect: OpenAI}:                  "openai https://api.openai.com/v1/decisions oa",
		{URL: "https://api.openai.com/v1"}: "openai https://api.openai.com/v1/decisions oa",
		{URL: "http://api.openai.com"}:     " http://api.openai.com/v1/systemone ",
		{URL: "https://lab.test/m/v1", Dialect: OpenAI}: "openai https://lab.test/m/v1/decisions ",
		{URL: "http://lab.test", Dialect: Ollama}:       "ollama http://lab.test/v1/systemone ",
	} {
		if got, err := resolve(config, keys.get); err != nil || got.dialect+" "+got.url.String()+" "+got.key != want {
			t.Errorf("%+v: got %+v, %v", config, got, err)
		}
	}
	for config, want := range map[Config]string{
		{Dialect: "gpt"}: "is no dialect", {Dialect: Ollama}: "give a model server's URL", {URL: "https://openrouter.ai", Dialect: Jev}: "is openrouter, not jev",
	} {
		_, err := resolve(config, keys.get)
		wantFailure(t, err, want)
	}
	if _, err := resolve(Config{}, environment{"OPENAI_API_KEY": "oa"}.get); !errors.Is(err, ErrNotConfigured) {
		t.Errorf("the key alone chose OpenAI: %v", err)
	}
	_, err := resolve(Config{Dialect: OpenAI}, allKeys.get)
	wantFailure(t, err, "set OPENAI_API_KEY")
}

func TestOpenAIAnswersThatSpoilADecision(t *testing.T) {
	const sound = `{"name":"done","type":"predicate","probability":0.1}`
	choice := func(rest string) string { return `{"name":"next","type":"choice",` + rest + `}` }
	for _, test := range []struct {
		question      int
		answers, want string
	}{
		{1, `{"name":"done","type":"refusal"}`, `"done" is a refusal`},
		{1, `{"name":"done","type":"refusal","probability":0}`, "is a refusal"},
		{1, `{"name":"done","type":"predicate"}`, "has no noul"},
		{1, `{"name":"done","type":"predicate","probability":null}`, "has no noul"},
		{1, `{"name":"done","type":"predicate","probability":1.5}`, "outside 0 to 1"},
		{1, sound + "," + sound, "malformed"},
		{0, sound, "is missing"},
		{0, choice(`"choice":true,"probabilities":[{"value":"true","probability":1}]`), "malformed"},
		{0, choice(`"choice":"true","probabilities":[{"value":true,"probability":1}]`), "malformed"},
		{0, choice(`"choice":"wait","probabilities":[{"value":"wait","probability":1},{"value":"true"}]`), "malformed"},
		{0, choice(`"choice":"wait","probabilities":[{"value":"wait","probability":0},{"value":"wait","probability":1}]`), "malformed"},
		{0, choice(`"choice":"fly","probabilities":[{"value":"fly","probability":1}]`), "not offered"},
		{2, `{"name":"grip","type":"score","probabilities":[{"label":"Firm","probability":1}]}`, "not offered"},
	} {
		reply, err := model.DecodeReply(fromOpenAI([]byte(`{"answers":[` + test.answers + `]}`)))
		if err != nil {
			t.Fatal(err)
		}
		_, err = everyType.Questions[test.question].Check(reply.Answers)
		wantFailure(t, err, test.want)
	}
}

func TestAnOpenAIErrorKeepsItsReasonAndID(t *testing.T) {
	server := modeltest.NewServerWith(t, modeltest.Options{Dialect: OpenAI}, func(modeltest.Request) modeltest.Response {
		return modeltest.Raw(http.StatusNotFound, `{"error":{"message":"The model x does not exist","type":"invalid_request_error"}}`).WithHeader("X-Request-Id", "req_1")
	})
	_, err := dial(t, Config{URL: server.URL, Dialect: OpenAI}).Ask(t.Context(), everyType)
	wantFailure(t, err, "The model x does not exist (request req_1); set model.name")
}

// BenchmarkEncode has a frame of 60 KB, and sets a request without one beside the plain encoder.
func BenchmarkEncode(b *testing.B) {
	cell := frame("cell", 640, 480)
	cell.JPEG = append(cell.JPEG, make([]byte, 60_000-len(cell.JPEG))...)
	run := func(name, dialect string, request model.Request) {
		client := dial(b, Config{URL: "http://lab.test", Dialect: dialect})
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				parts, _ := client.partsOf(request)
				if _, err := client.encode(b.Context(), parts); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	b.Run("EncodeRequest", func(b *testing.B) {
		for b.Loop() {
			_, _ = model.EncodeRequest("m", everyType)
		}
	})
	run("no image", "", everyType)
	for _, dialect := range Dialects() {
		run(dialect, dialect, showing(cell))
	}
}
