// Package mcpserver offers the robots on a broker to an agent, as three MCP tools.
// The only commands that it sends are start and stop.
package mcpserver

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"s1edge/runtime/broker"
	"s1edge/runtime/fleet"
	"s1edge/runtime/supervise"
)

const instructions = `These tools work real robots, with people near them. Call status to see each robot's tasks and facts, then start_task, which returns when the task has ended. Each robot checks its own actions, and may refuse or give up. Only a person can reset a stopped robot, or answer one that is waiting. If in doubt, call stop.`

// ErrUnconfirmed means that a robot which was started from here may still be moving.
var ErrUnconfirmed = errors.New("STOP NOT CONFIRMED")

// Config is all that a Server needs.
type Config struct {
	Broker  broker.Config
	Follow  fleet.Follow // for its Roster, Trouble and Link
	Version string
	// Patience and Heartbeat are as in a fleet.Order.
	Patience  time.Duration
	Heartbeat bool
	// AllowGoals lets start_task take a goal in words.
	AllowGoals bool
}

// A Server serves one client.
type Server struct {
	config   Config
	fleet    *fleet.Fleet
	surveyed chan struct{} // closed once the robots have had the time to be heard

	mu       sync.Mutex
	readings map[string]timedReadings
	tasks    map[*task]bool // those under way, and those whose stop is in doubt
	closing  bool
}

// New connects in the background, and fails only on a bad config.
func New(config Config) (*Server, error) {
	s := &Server{config: config, surveyed: make(chan struct{}), readings: map[string]timedReadings{}, tasks: map[*task]bool{}}
	config.Follow.Readings = s.noteReadings
	var err error
	s.fleet, err = fleet.Connect(config.Broker, config.Follow)
	return s, err
}

// Close disconnects.
func (s *Server) Close() { s.fleet.Close() }

// Serve returns when the client has gone or ctx is done, and what the client started has been stopped.
func (s *Server) Serve(ctx context.Context, transport sdk.Transport) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	server := sdk.NewServer(&sdk.Implementation{Name: "s1edge", Version: s.config.Version}, &sdk.ServerOptions{
		Instructions: instructions, Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{ListChanged: true}},
	})
	server.AddTool(statusTool, s.status)
	server.AddTool(stopTool, s.stop)
	server.AddTool(startTool(nil, s.config.AllowGoals), s.startTask)
	server.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
			if method == "tools/list" { // many clients list only once
				<-s.surveyed
			}
			return next(ctx, method, request)
		}
	})
	go s.keepListed(ctx, server)

	var broke error
	served := make(chan struct{})
	go func() { broke = server.Run(ctx, transport); close(served) }()
	select {
	case <-served:
	case <-ctx.Done():
		defer func() { // for a stop that the client asked for, but not for a client that does not read
			select {
			case <-served:
			case <-time.After(s.config.Patience):
			}
		}()
	}
	s.mu.Lock()
	s.closing = true
	s.mu.Unlock()
	var stops tally
	if s.stopTasks(ctx, &stops); stops.failed {
		return fmt.Errorf("%w: %s", ErrUnconfirmed, strings.Join(stops.lines, " "))
	} else if ctx.Err() != nil {
		return nil
	}
	return broke
}

// keepListed keeps the choices of start_task those of the robots.
func (s *Server) keepListed(ctx context.Context, server *sdk.Server) {
	surveying, cancel := context.WithTimeout(ctx, supervise.TokenLife/2)
	defer cancel()
	if s.fleet.Await(surveying) == nil {
		s.fleet.Survey(surveying)
	}
	listed := startTool(nil, s.config.AllowGoals)
	for surveyed := sync.OnceFunc(func() { close(s.surveyed) }); ; {
		robots, _ := s.fleet.Robots()
		if tool := startTool(robots, s.config.AllowGoals); !reflect.DeepEqual(tool, listed) {
			listed = tool
			server.AddTool(tool, s.startTask)
		}
		surveyed()
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return
		}
	}
}

// decode refuses unknown arguments, so that a misspelt one is not taken for its default.
func decode[Arguments any](request *sdk.CallToolRequest) (arguments Arguments, err error) {
	if given := request.Params.Arguments; len(given) > supervise.MaxCommand {
		err = fmt.Errorf("they are over %d bytes", supervise.MaxCommand)
	} else if len(given) > 0 {
		strict := json.NewDecoder(bytes.NewReader(given))
		strict.DisallowUnknownFields()
		err = strict.Decode(&arguments)
	}
	if err != nil {
		err = fmt.Errorf("the arguments do not fit the tool's schema: %.200s", err.Error())
	}
	return arguments, err
}

func reply(ok bool, text string) *sdk.CallToolResult {
	return &sdk.CallToolResult{IsError: !ok, Content: []sdk.Content{&sdk.TextContent{Text: text}}}
}
