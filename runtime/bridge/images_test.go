package bridge

import (
	"bytes"
	"encoding/json"
	"image"
	"image/jpeg"
	"reflect"
	"strings"
	"testing"

	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/model"
	"s1edge/runtime/model/httpmodel"
	"s1edge/runtime/model/modeltest"
	"s1edge/runtime/model/mqttmodel"
)

// showing returns a request with a JPEG that is padded to so many bytes.
func showing(size int) model.Request {
	var encoded bytes.Buffer
	_ = jpeg.Encode(&encoded, image.NewGray(image.Rect(0, 0, 320, 280)), nil)
	request := questionFor("look")
	request.Images = []model.Image{{Name: "cell", JPEG: append(append(encoded.Bytes(), make([]byte, size-encoded.Len()-2)...), 0xff, 0xd9)}}
	return request
}

func robotOn(t *testing.T, url string) *mqttmodel.Client {
	t.Helper()
	client, err := mqttmodel.New(broker.Config{URL: url}, "arm", "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func bridged(t *testing.T, dialect string) (*mqttmodel.Client, *modeltest.Server) {
	t.Helper()
	t.Parallel()
	g := &gateway{t: t, mosquitto: brokertest.Start(t), log: make(chan string, 999)}
	server := modeltest.NewServerWith(t, modeltest.Options{Dialect: dialect}, firstOption)
	b, err := Start(Config{
		Broker: broker.Config{URL: g.mosquitto.URL}, Limits: DefaultLimits(), Model: httpmodel.Config{URL: server.URL, Dialect: dialect},
		Getenv: func(string) string { return "" }, Log: func(label, _ string) { g.log <- label },
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { b.Close(t.Context()) })
	g.logged("ready")
	return robotOn(t, g.mosquitto.URL), server
}

func wantFailure(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

func TestImagesCrossInTheBridgesDialect(t *testing.T) {
	for _, dialect := range httpmodel.Dialects() {
		t.Run(dialect, func(t *testing.T) {
			robot, server := bridged(t, dialect)
			if err := model.CheckSight(t.Context(), robot); err != nil {
				t.Error(err)
			}
			for i, request := range []model.Request{questionFor("look"), showing(60_000)} {
				reply, err := robot.Ask(t.Context(), request)
				if err != nil {
					t.Fatal(err)
				}
				if pick, err := request.Questions[0].Check(reply.Answers); err != nil || pick.Name != "look" || !reflect.DeepEqual(server.Requests()[i].Images, request.Images) {
					t.Errorf("got %v, %v; the server got %.300s", pick, err, server.Requests()[i].Body)
				}
			}
		})
	}
}

func TestTheLargestImageThatCrosses(t *testing.T) {
	robot, _ := bridged(t, httpmodel.Ollama)
	if _, err := robot.Ask(t.Context(), showing(750<<10)); err != nil {
		t.Error(err)
	}
	_, err := robot.Ask(t.Context(), showing(768<<10))
	wantFailure(t, err, "over a bridge's limit of 1024; lower their max_size")
}

func TestABridgeWithoutADialectRefusesImages(t *testing.T) {
	robot, _ := bridged(t, "")
	err := model.CheckSight(t.Context(), robot)
	wantFailure(t, err, "the bridge answers 400")
	wantFailure(t, err, "set the bridge's --model-dialect")
}

func TestAnOlderBridgeIsFoundOut(t *testing.T) {
	t.Parallel()
	url := brokertest.Start(t).URL
	ready, old := make(chan error, 9), make(chan *broker.Client, 1)
	answer := func(message broker.Message) {
		var request struct{ ID string }
		_ = json.Unmarshal(message.Payload, &request)
		client := <-old
		old <- client
		reply := `{"id":"` + request.ID + `","response":{"answers":{},"usage":{"input_tokens":50}}}`
		go client.Publish(t.Context(), broker.Message{Topic: broker.ModelReply.Of("arm"), Payload: []byte(reply)}) //nolint:errcheck // the robot would time out
	}
	client, err := broker.Connect(broker.Config{URL: url}, broker.Session{
		Role: "bridge", Subscriptions: map[string]func(broker.Message){broker.ModelRequest.Of("arm"): answer}, Changed: func(err error) { ready <- err },
	})
	if err != nil || <-ready != nil {
		t.Fatal("no connection:", err)
	}
	defer client.Close()
	old <- client
	wantFailure(t, model.CheckSight(t.Context(), robotOn(t, url)), "the bridge dropped the images")
}
