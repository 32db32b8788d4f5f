package model_test

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"s1edge/runtime/model"
)

// Every body in this file is synthetic.

const fullReply = `{"model":"tiny-2","id":"gen-1","error":null,"truncated":false,"novel":{"x":[1]},"answers":{
	"next":{"type":"choice","choice":"pick","confidence":0.4,"probabilities":{"左":0,"pick":1,"wait":0.0},"novel":true},
	"done":{"type":"noul","noul":0},
	"force":{"type":"score","score":0.75,"legend":{"0":null,"1":{"a":1}},"probabilities":{"0":0.25,"1":0.75}}},
	"usage":{"input_tokens":12,"output_tokens":3,"cost":0.5,"truncated":false}}`

func TestDecodeReply(t *testing.T) {
	want := model.Reply{
		Model: "tiny-2", RequestID: "gen-1", Usage: model.Usage{InputTokens: 12, OutputTokens: 3, Cost: 0.5},
		Answers: model.Answers{
			"next":  {Type: model.Choice, Choice: "pick", Confidence: new(0.4), Probabilities: map[string]float64{"左": 0, "pick": 1, "wait": 0}},
			"done":  {Type: model.Noul, Noul: new(0.0)},
			"force": {Type: model.Score, Score: new(0.75), Probabilities: map[string]float64{"0": 0.25, "1": 0.75}},
		},
	}
	if got, err := model.DecodeReply([]byte(fullReply)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestDecodeReplyIsNotSpoiledByWhatNoDecisionRestsOn(t *testing.T) {
	const done = `"done":{"type":"noul","noul":1}`
	for _, body := range []string{
		`{"answers":{` + done + `}}`,
		`{"answers":{` + done + `},"usage":null,"model":{"name":"x"},"id":7}`,
		`{"answers":{` + done + `},"usage":{"input_tokens":"many","cost":"0.1"}}`,
		`{"answers":{"a":7,"b":null,"c":{"type":"noul","noul":"yes"},"d":{"probabilities":{"x":null}},` + done + `}}`,
	} {
		reply, err := model.DecodeReply([]byte(body))
		if err != nil {
			t.Errorf("%s: %v", body, err)
		}
		if pick, err := questions[1].Check(reply.Answers); err != nil || pick != (model.Pick{Name: "true", Probability: 1}) {
			t.Errorf("%s: got %v, %v", body, pick, err)
		}
	}
}

func TestAServersNamesBecomeOneLine(t *testing.T) {
	reply, err := model.DecodeReply([]byte(`{"answers":{},"model":"a\nb","id":"c\r\nd"}`))
	if err != nil || reply.Model != "a b" || reply.RequestID != "c d" {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestDecodeReplyRefuses(t *testing.T) {
	for body, want := range map[string]string{
		``:                                  "not JSON",
		`{"answers":{"done":`:               "not JSON",
		`{"answers":{}} {}`:                 "not JSON",
		`{"answers":{"done":{"noul":NaN}}}`: "not JSON",
		`<html><title>Guest Wi-Fi</title>`:  `a web page titled "Guest Wi-Fi"`,
		`null`:                              `no "answers"`,
		`[]`:                                `no "answers"`,
		`{"answers":[]}`:                    `no "answers"`,
		`{"model":"tiny"}`:                  `no "answers"`,
		`{"answers":{},"truncated":true}`:   "cut the state",
		`{"answers":{},"usage":{"truncated":true}}`:                  "cut the state",
		`{"answers":{},"usage":{"input_tokens":"x","truncated":40}}`: "cut the state",
		`{"answers":{},"error":{"message":"Upstream fell over"}}`:    "Upstream fell over",
		`{"error":"out of memory"}`:                                  "out of memory",
		`{"error":{"code":502}}`:                                     "no reason given",
	} {
		t.Run(body, func(t *testing.T) {
			_, err := model.DecodeReply([]byte(body))
			wantError(t, err, want)
		})
	}
}

func TestAReplyThatCannotBeReadShowsWhetherItHeldAnswers(t *testing.T) {
	for body, held := range map[string]bool{
		`{"answers":{"near":{"noul":0.99},"next":`: true, `{"answers":{"near":{"noul":NaN}}}`: true, `{"answers":[0.99]}`: true,
		`{"truncated":true,"answers":[0.99]}`: true, `{"error":"cut","answers":[0.99]}`: true,
		`{"answers":` + strings.Repeat("[", 1000): true, `<html>Guest Wi-Fi`: false, `{"error":"out of memory"}`: false, ``: false,
	} {
		if reply, err := model.DecodeReply([]byte(body)); err == nil || len(reply.Answers) > 0 != held {
			t.Errorf("%.40s: %+v, %v", body, reply, err)
		}
	}
}

// Whatever a server sends, a pick is an offered option with a probability, and
// the answers can be written to a trace and mean the same when read back.
func FuzzDecodeReplyAndCheck(f *testing.F) {
	f.Add([]byte(fullReply))
	f.Add([]byte(`{"answers":{"next":{"type":"choice","choice":"wait","probabilities":{"wait":null}},"gently":{"type":"noul","noul":0.07}}}`))
	f.Add([]byte(`{"error":{"message":"no"},"detail":[{"loc":["body",0],"msg":"bad"}]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		reply, err := model.DecodeReply(body)
		if err != nil {
			wantOneShortLine(t, err.Error())
			return
		}
		var reread model.Answers
		traced, err := json.Marshal(reply.Answers)
		if err != nil || json.Unmarshal(traced, &reread) != nil {
			t.Fatalf("the answers do not survive a trace: %s, %v", traced, err)
		}
		for _, question := range questions {
			pick, err := question.Check(reply.Answers)
			if again, _ := question.Check(reread); again != pick {
				t.Errorf("%s: picked %v, and %v from the trace", question.ID, pick, again)
			}
			if err != nil {
				wantOneShortLine(t, err.Error())
				continue
			}
			options := question.Criteria
			if question.Type == model.Noul {
				options = []model.Criterion{{Name: "true"}, {Name: "false"}}
			}
			offered := slices.ContainsFunc(options, func(option model.Criterion) bool { return option.Name == pick.Name })
			inRange := pick.Probability >= 0 && pick.Probability <= 1
			if !offered || !inRange {
				t.Errorf("%s: picked %v", question.ID, pick)
			}
		}
	})
}
