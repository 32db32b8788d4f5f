package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"s1edge/drivers/conf"
	"s1edge/envs/mcp"
	"s1edge/envs/order"
	"s1edge/envs/outside"
	"s1edge/envs/process"
	"s1edge/envs/settings"
	"s1edge/runtime/broker"
	"s1edge/runtime/dashboard"
	"s1edge/runtime/env"
	"s1edge/runtime/model/rules"
	"s1edge/runtime/sentinel"
	"s1edge/runtime/supervise"
)

// OutsideConfig names an environment that is not a robot file, with one of MCP, Command and BuiltIn.
// The fields are the flags of `s1edge run`, which its errors name.
type OutsideConfig struct {
	MCP     string        // --mcp: an MCP server's command, or its URL
	Headers []string      // --mcp-header
	Command string        // --env-cmd: a program that takes a JSON object per line
	BuiltIn string        // --env: the order desk, as in order:ship_cheapest
	Actions string        // --actions: the path of the actions file
	Timeout time.Duration // --env-timeout

	Version string                  // this program's, for an MCP server
	Stderr  func(name, line string) // is given what a child writes to its standard error; it must not block
}

// An Outside is an MCP server, a process or the order desk as a Target.
type Outside struct {
	config OutsideConfig
	file   *outside.File // nil for the desk
	space  *outside.Space
	desk   *order.Desk
	sent   http.Header
	// secrets are the variables that the file names, which stay secret if flags replace them.
	secrets []string
}

// A StartError says that an outside environment could not be started.
type StartError struct{ error }

// LoadOutside reads an outside environment's actions file.
func (Program) LoadOutside(config OutsideConfig) (*Outside, error) {
	if config.Stderr == nil {
		config.Stderr = func(name, line string) { log.Printf("%s: %q", name, line) }
	}
	o := &Outside{config: config, sent: http.Header{}}
	err := cmp.Or(o.readHeaders(), o.readSpace())
	if err != nil {
		return nil, err
	} else if config.Timeout < 0 {
		return nil, errors.New("--env-timeout must be above zero, as in 2m")
	}
	o.space.Timeout = cmp.Or(config.Timeout, o.space.Timeout)
	o.secrets = []string{o.space.Model.KeyEnv, o.space.Broker.PasswordEnv}
	return o, nil
}

func (o *Outside) readHeaders() error {
	for _, header := range o.config.Headers {
		name, value, found := strings.Cut(os.ExpandEnv(header), ":")
		if !found || !mcp.IsURL(o.config.MCP) { // not quoted, since it may be a secret
			return errors.New("--mcp-header is for an --mcp URL, and is written 'Name: value'")
		}
		o.sent.Add(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	return nil
}

func (o *Outside) readSpace() (err error) {
	switch scenario, isDesk := strings.CutPrefix(o.config.BuiltIn, "order:"); {
	case o.config.BuiltIn != "" && (!isDesk || o.config.Actions != ""):
		return errors.New("--env takes the order desk, with no --actions: order:ship_cheapest, order:ship_fastest_gift or order:cancel_fraud")
	case isDesk:
		if o.desk, err = order.New(scenario); err == nil {
			o.space, err = order.Space()
		}
		return err
	case o.config.Command != "" && o.config.Actions == "":
		return errors.New("--env-cmd needs --actions FILE, which declares what the program can do")
	}
	name := "mcp"
	if o.config.Command != "" {
		name = strings.TrimSuffix(filepath.Base(o.config.Actions), filepath.Ext(o.config.Actions))
	}
	o.file, err = outside.Load(o.config.Actions, name, conf.ReadFile)
	if o.space = &o.file.Space; err == nil && o.config.Command != "" {
		err = o.file.Declare()
	}
	return err
}

// Settings implements Target.
func (o *Outside) Settings() *settings.Settings { return &o.space.Settings }

func (o *Outside) simulated() bool { return o.desk != nil }
func (*Outside) notes() []string   { return nil }

// Task implements Target.
func (o *Outside) Task(name string) (env.Task, error) {
	if o.desk == nil || name != "" && name != o.desk.Task.Name {
		return env.Task{}, errors.New("this environment has no such task of its own; say what to achieve with --goal")
	}
	return o.desk.Task, nil
}

func (o *Outside) rules(task env.Task) rules.Policy {
	if o.desk == nil || task != o.desk.Task {
		return nil
	}
	return o.desk.Rules
}

func (o *Outside) command(line string) outside.Command {
	return outside.Command{
		Line: line, Log: func(said string) { o.config.Stderr(o.space.Name, said) },
		Secrets: append([]string{"TYPESAFE_API_KEY", "OPENROUTER_API_KEY", "OPENAI_API_KEY",
			broker.PasswordVariable, o.space.Broker.PasswordEnv, dashboard.TokenVariable}, o.secrets...),
	}
}

func (o *Outside) connect(ctx context.Context) (*mcp.Server, error) {
	const leastToStart = 5 * time.Second // a short deadline for calls is no deadline for npx
	ctx, cancel := context.WithTimeout(ctx, max(o.space.Timeout, leastToStart))
	defer cancel()
	target := mcp.Target{Command: o.command(o.config.MCP), Version: o.config.Version}
	if mcp.IsURL(o.config.MCP) {
		target.URL, target.Headers = o.config.MCP, o.sent
	}
	server, err := mcp.Connect(ctx, target)
	if err != nil {
		return nil, fmt.Errorf("cannot use the MCP server: %s", outside.Brief(err.Error()))
	}
	server.Fill(o.space)
	return server, nil
}

// A remote is a backend in another process.
type remote interface {
	outside.Backend
	Handover() outside.Handover
	Close()
}

func (o *Outside) open(ctx context.Context, a *App) (config supervise.Config, started *sentinel.Sentinel, err error) {
	var backend outside.Backend = o.desk
	var child remote
	switch {
	case o.desk != nil:
		config.Tasks = []env.Task{o.desk.Task}
	case o.config.Command != "":
		if err := o.space.Check(); err != nil { // before anything is started
			return config, nil, err
		}
		child, err = process.Start(o.command(o.config.Command), o.space.Actions)
	default:
		child, err = o.connect(ctx)
	}
	if err != nil {
		if a.options.Serve { // it would only go on failing
			return config, nil, StartError{err}
		}
		config.Env = outside.Failed(o.space, err) // the one run's trace will say so
		return config, nil, nil
	}
	if child != nil {
		backend = child
		// The sentinel goes first, since it holds the child's input open.
		a.closeDevices = append(a.closeDevices, func() { started.Dismiss(); child.Close() })
	}
	if o.config.MCP != "" {
		err = o.file.Adjust()
	}
	environment, unfit := outside.New(o.space, backend)
	config.Env, config.Readings = environment, environment.Readings
	if err = cmp.Or(err, unfit); err == nil && child != nil {
		watched := *o.space
		watched.Stops = watched.Stops && !a.options.Shadow
		started, err = outside.StartSentinel(&watched, child.Handover(), append(a.options.SentinelArgs, outsideArg))
	}
	return config, started, err
}

// Space returns the actions. An MCP server is started, and asked for them.
func (o *Outside) Space(ctx context.Context) (*outside.Space, error) {
	if o.config.MCP == "" {
		return o.space, nil
	}
	server, err := o.connect(ctx)
	if err != nil {
		return nil, StartError{err}
	}
	defer server.Close()
	return o.space, o.file.Adjust()
}
