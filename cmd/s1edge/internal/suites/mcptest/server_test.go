package mcptest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/envs/order"
	"s1edge/runtime/action"
)

// A serverConfig says how a server behaves. The server is this test binary, run again.
type serverConfig struct {
	HTTP     bool // on descriptor 3, and not over stdio
	Legacy   bool // it has only the protocol with a handshake
	NoStop   bool
	Fault    string // hang, exit, rubbish or flood; or work, until it is stopped
	FaultAt  string // "start", or a tool
	Token    string
	ReportTo string // the test, which is told all that the server receives
}

const scenario = "ship_fastest_gift"

type orderServer struct {
	serverConfig
	desk    *order.Desk
	report  net.Conn
	stopped context.Context
	stop    func()
}

func serve(text string) {
	s := &orderServer{}
	check(json.Unmarshal([]byte(text), &s.serverConfig))
	var err error
	s.desk, err = order.New(scenario)
	check(err)
	s.report, err = net.Dial("tcp", s.ReportTo)
	check(err)
	go func() { // so that it cannot outlive a test that fails
		_, _ = io.Copy(io.Discard, s.report)
		os.Exit(1)
	}()
	s.stopped, s.stop = context.WithCancel(context.Background())
	fmt.Fprintln(s.report, "started with", rig.InheritedDescriptors(), os.Environ())
	if s.Fault == "hang" { // only SIGKILL ends it
		signal.Ignore(syscall.SIGTERM, syscall.SIGPIPE)
		defer func() { select {} }()
	}
	server := s.build()
	if !s.HTTP {
		s.misbehave("start", os.Stdout)
		_ = server.Run(context.Background(), &sdk.StdioTransport{}) // it ends with its input
		return
	}
	listener, err := net.FileListener(os.NewFile(3, "listener"))
	check(err)
	check(http.Serve(listener, s.authorize(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{Stateless: !s.Legacy}))))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// authorize wants the token with every request, and has the faults that are the transport's.
func (s *orderServer) authorize(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if given := r.Header.Get("Authorization"); given != "Bearer "+s.Token {
			fmt.Fprintln(s.report, "refused", given)
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,"error":{"code":-32600,"message":"unknown token: %s"}}`, given)
			return
		}
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if s.FaultAt == "start" || s.Fault != "work" && bytes.Contains(body, []byte(`"name":"`+s.FaultAt+`"`)) {
			s.misbehave(s.FaultAt, w)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (s *orderServer) misbehave(at string, out io.Writer) {
	if at != s.FaultAt {
		return
	}
	switch s.Fault {
	case "work":
		<-s.stopped.Done()
	case "hang":
		select {}
	case "exit":
		os.Exit(7)
	case "rubbish":
		fmt.Fprintln(out, "Traceback (most recent call last):")
	case "flood":
		fmt.Fprintf(out, "{\"padding\":\"%s\"}\n", strings.Repeat("x", 17<<20))
	}
}

func (s *orderServer) build() *sdk.Server {
	space, err := order.Space()
	check(err)
	server := sdk.NewServer(&sdk.Implementation{Name: "desk"}, &sdk.ServerOptions{Instructions: space.Instructions, PageSize: 4})
	server.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
			if s.Legacy && method == "server/discover" {
				return nil, fmt.Errorf("there is no method %s", method)
			}
			return next(ctx, method, request)
		}
	})
	for _, a := range append(space.Actions, action.Action{Name: "observe"}, action.Action{Name: "reset"}, action.Action{Name: "stop"}) {
		if a.Name != "stop" || !s.NoStop {
			server.AddTool(toolOf(a), s.handle)
		}
	}
	return server
}

func toolOf(a action.Action) *sdk.Tool {
	type object = map[string]any
	properties, required := object{}, []string{}
	for _, param := range a.Params {
		property := object{"type": "string", "description": param.Instructions, "x-candidates": param.From}
		var alternatives []object
		for _, option := range param.Options {
			alternatives = append(alternatives, object{"const": option.Value, "description": option.Meaning})
			property = object{"description": param.Instructions, "oneOf": alternatives}
		}
		properties[param.Name], required = property, append(required, param.Name)
	}
	return &sdk.Tool{
		Name: a.Name, Description: a.Description, InputSchema: object{"type": "object", "properties": properties, "required": required},
		Annotations: &sdk.ToolAnnotations{ReadOnlyHint: a.Risk == action.Read, DestructiveHint: new(a.Risk == action.Destructive)},
	}
}

func (s *orderServer) handle(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	call := action.Call{Action: request.Params.Name}
	check(json.Unmarshal(request.Params.Arguments, &call.Params))
	fmt.Fprintf(s.report, "%s %s\n", call.Action, request.Params.Arguments)
	s.misbehave(call.Action, os.Stdout)
	var result any = struct{}{}
	var err error
	switch call.Action {
	case "observe":
		result, err = s.desk.Observe(ctx)
	case "reset":
		err = s.desk.Reset(ctx, "")
	case "stop":
		s.stop()
	default:
		result, err = s.desk.Execute(ctx, call)
	}
	return &sdk.CallToolResult{StructuredContent: result}, err
}
