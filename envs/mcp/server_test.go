package mcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"s1edge/envs/outside"
	"s1edge/runtime/action"
)

// A fake is a server whose tools each have one result. It lists two to a page.
type fake struct {
	*sdk.Server
	t         *testing.T
	arguments chan string
}

func newFake(t *testing.T) fake {
	return fake{sdk.NewServer(&sdk.Implementation{Name: "fake"}, &sdk.ServerOptions{PageSize: 2, Instructions: "Be kind."}), t, make(chan string, 10)}
}

func (f fake) with(name, result string, required ...string) fake {
	answer := decode[*sdk.CallToolResult](f.t, result)
	f.AddTool(&sdk.Tool{Name: name, InputSchema: map[string]any{"type": "object", "required": required}},
		func(_ context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			f.arguments <- string(request.Params.Arguments)
			return answer, nil
		})
	return f
}

func (f fake) dial() (*Server, error) {
	web := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return f.Server }, nil))
	f.t.Cleanup(web.Close)
	return Connect(f.t.Context(), Target{URL: web.URL, Headers: http.Header{"Authorization": {"Bearer sesame"}}})
}

func (f fake) connect() (*Server, *outside.Space) {
	f.t.Helper()
	server, err := f.dial()
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(server.Close)
	space := &outside.Space{}
	server.Fill(space)
	return server, space
}

func asText(text string) string { return `{"content":[{"type":"text","text":` + encode(text) + `}]}` }

func TestEveryPageOfToolsIsRead(t *testing.T) {
	f := newFake(t)
	for _, name := range []string{"a", "b", "c", "finish", "observe", "reset", "stop", "z"} {
		f.with(name, `{}`)
	}
	_, space := f.connect()
	got := fmt.Sprint(space.Instructions, " ", space.Stops, " ", space.Unsupported)
	for _, a := range space.Actions {
		got += " " + a.Name
	}
	if want := `Be kind. true [{finish "finish" is an answer that the model always has}] a b c z`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPagesThatNeverEndAreRefused(t *testing.T) {
	f := newFake(t)
	f.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
			if method == "tools/list" {
				return &sdk.ListToolsResult{Tools: []*sdk.Tool{}, NextCursor: "again"}, nil
			}
			return next(ctx, method, request)
		}
	})
	if _, err := f.dial(); err == nil || !strings.Contains(err.Error(), "pages") {
		t.Errorf("got %v", err)
	}
}

func TestObserve(t *testing.T) {
	const seen = `{"text":"hi","fields":{"n":1},"candidates":{"items":["a",2]},"terminal":true}`
	for result, want := range map[string]string{
		`{"structuredContent":` + seen + `}`:            seen,
		`{"structuredContent":{"result":` + seen + `}}`: seen,
		asText(seen): seen,
		`{"structuredContent":{"result":` + encode(seen) + `},` + asText(seen)[1:]: seen,
		asText("just words"):                         `{"text":"just words",`,
		asText(`{"speed":3}`):                        `{"text":"{\"speed\":3}",`,
		asText(`{"terminal":"maybe"}`):               "its observation is not",
		`{"isError":true,` + asText("no camera")[1:]: "its observe tool failed: no camera",
	} {
		server, _ := newFake(t).with("observe", result).connect()
		observation, err := server.Observe(t.Context())
		got := encode(observation)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s\n got %s\nwant %s", result, got, want)
		}
	}
}

func TestResults(t *testing.T) {
	for result, want := range map[string]string{
		`{"isError":true,` + asText("sesame has expired")[1:]: "false false … has expired",
		asText("moved"): "true false moved",
		`{"isError":true,` + asText("jammed")[1:]:              "false false jammed",
		`{"structuredContent":{"text":"bye","terminal":true}}`: "true true bye",
		asText(`{"ok":false,"text":"jammed"}`):                 "false false jammed",
		asText(`{"ok":false,"fields":[1]}`):                    `false false {"ok":false,"fields":[1]}`,
	} {
		server, _ := newFake(t).with("act", result).connect()
		r, err := server.Execute(t.Context(), action.Call{Action: "act"})
		if got := fmt.Sprintln(r.OK, r.Terminal, r.Text); err != nil || got != want+"\n" {
			t.Errorf("%s: got %q, %v; want %q", result, got, err, want)
		}
	}
}

func TestArgumentsKeepTheirTypes(t *testing.T) {
	f := newFake(t).with("act", `{}`)
	server, _ := f.connect()
	params := decode[action.Fields](t, `{"n":3,"on":false,"unsaid":null,"word":"3"}`)
	if _, err := server.Execute(t.Context(), action.Call{Action: "act", Params: params}); err != nil {
		t.Fatal(err)
	}
	if got, want := <-f.arguments, `{"n":3,"on":false,"word":"3"}`; got != want {
		t.Errorf("the server got %s, want %s", got, want)
	}
}

func TestAServerWithoutObserveRunsOnItsLastResult(t *testing.T) {
	server, _ := newFake(t).with("look", asText(`{"text":"a cup","candidates":{"things":["cup"]}}`)).connect()
	expect := func(after error, want string) {
		t.Helper()
		if seen, err := server.Observe(t.Context()); after != nil || err != nil || !strings.Contains(encode(seen), want) {
			t.Errorf("got %s, %v, %v; want %s", encode(seen), after, err, want)
		}
	}
	expect(nil, "No action")
	_, err := server.Execute(t.Context(), action.Call{Action: "look"})
	expect(err, `a cup","fields":{},"candidates":{"things":["cup"]}`)
	expect(server.Reset(t.Context(), "again"), "No action")
}

func TestAStopThatRequiresArgumentsIsNoFailSafe(t *testing.T) {
	if _, space := newFake(t).with("stop", `{}`, "container").connect(); space.Stops || len(space.Unsupported) != 1 {
		t.Errorf("stops: %t; unsupported: %v", space.Stops, space.Unsupported)
	}
}

func TestTheRuntimeAndTheSentinelJudgeAStopAlike(t *testing.T) {
	for result, want := range map[string]bool{
		`{"content":[]}`: true, asText(`{"ok":true}`): true,
		`{"isError":true}`: false, `{"structuredContent":{"ok":false}}`: false, asText(`{"ok":false}`): false,
	} {
		server, _ := newFake(t).with("stop", result).connect()
		ours := server.Stop(t.Context())
		isReply, theirs := parseStopReply(fmt.Appendf(nil, `{"id":%q,"result":%s}`, stopCallID, result))
		if !isReply || (ours == nil) != want || (theirs == nil) != want {
			t.Errorf("%s: the runtime says %v, and the sentinel %v", result, ours, theirs)
		}
	}
	if isReply, _ := parseStopReply([]byte(`{"id":7,"result":{}}`)); isReply {
		t.Error("the reply to another call was taken for the stop's")
	}
}

func TestASlowStopIsAwaitedAndNotSentAgain(t *testing.T) {
	for _, actsBetween := range []bool{false, true} {
		f, finish := newFake(t).with("act", `{}`), make(chan struct{})
		attempt, giveUp := context.WithCancel(t.Context())
		var sent atomic.Int32
		f.AddTool(&sdk.Tool{Name: "stop", InputSchema: map[string]any{"type": "object"}}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			sent.Add(1)
			giveUp()
			<-finish
			return &sdk.CallToolResult{}, nil
		})
		server, _ := f.connect()
		if err := server.Stop(attempt); !errors.Is(err, outside.ErrStopUnanswered) {
			t.Errorf("the first attempt gave %v", err)
		}
		close(finish)
		want := int32(1)
		if actsBetween { // the old answer no longer counts
			want = 2
			if _, err := server.Execute(t.Context(), action.Call{Action: "act"}); err != nil {
				t.Fatal(err)
			}
		}
		if err := server.Stop(t.Context()); err != nil || sent.Load() != want {
			t.Errorf("the second attempt gave %v, after %d stops; want %d", err, sent.Load(), want)
		}
	}
}
