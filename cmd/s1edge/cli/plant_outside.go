package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"s1edge/cmd/s1edge/internal/console"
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

// outsideFlags name an environment that is not a robot file.
type outsideFlags struct {
	mcp, command, builtIn, actions string
	headers                        []string
	timeout                        time.Duration
}

func (f *outsideFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.mcp, "mcp", "", "in place of FILE: an MCP server's `command`, or its URL")
	flags.StringArrayVar(&f.headers, "mcp-header", nil, "a `header` for that URL, as in 'Authorization: Bearer $TOKEN'; $NAME is read from the environment")
	flags.StringVar(&f.command, "env-cmd", "", "in place of FILE: a `command` that takes a JSON object per line; needs --actions")
	flags.StringVar(&f.actions, "actions", "", "the actions `file` of that command, or one that adjusts an MCP server's")
	flags.StringVar(&f.builtIn, "env", "", "in place of FILE: the order desk, as in order:ship_cheapest")
	flags.DurationVar(&f.timeout, "env-timeout", 0, "the deadline of each call to the environment (default 30s)")
}

// An outsidePlant is an MCP server, a process or the order desk.
type outsidePlant struct {
	*outsideFlags
	file  *outside.File // nil for the desk
	space *outside.Space
	desk  *order.Desk
	sent  http.Header
	// secrets are the variables that the file names, which stay secret if flags replace them.
	secrets []string
}

func (f *outsideFlags) load() (plant, error) {
	p := &outsidePlant{outsideFlags: f, sent: http.Header{}}
	err := cmp.Or(p.readHeaders(), p.readSpace())
	if err != nil {
		return nil, err
	} else if f.timeout < 0 {
		return nil, errors.New("--env-timeout must be above zero, as in 2m")
	}
	p.space.Timeout = cmp.Or(f.timeout, p.space.Timeout)
	p.secrets = []string{p.space.Model.KeyEnv, p.space.Broker.PasswordEnv}
	return p, nil
}

func (p *outsidePlant) readHeaders() error {
	for _, header := range p.headers {
		name, value, found := strings.Cut(os.ExpandEnv(header), ":")
		if !found || !mcp.IsURL(p.mcp) { // not quoted, since it may be a secret
			return errors.New("--mcp-header is for an --mcp URL, and is written 'Name: value'")
		}
		p.sent.Add(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	return nil
}

func (p *outsidePlant) readSpace() (err error) {
	switch scenario, isDesk := strings.CutPrefix(p.builtIn, "order:"); {
	case p.builtIn != "" && (!isDesk || p.actions != ""):
		return errors.New("--env takes the order desk, with no --actions: order:ship_cheapest, order:ship_fastest_gift or order:cancel_fraud")
	case isDesk:
		if p.desk, err = order.New(scenario); err == nil {
			p.space, err = order.Space()
		}
		return err
	case p.command != "" && p.actions == "":
		return errors.New("--env-cmd needs --actions FILE, which declares what the program can do")
	}
	name := "mcp"
	if p.command != "" {
		name = strings.TrimSuffix(filepath.Base(p.actions), filepath.Ext(p.actions))
	}
	p.file, err = outside.Load(p.actions, name, conf.ReadFile)
	if p.space = &p.file.Space; err == nil && p.command != "" {
		err = p.file.Declare()
	}
	return err
}

func (p *outsidePlant) settings() *settings.Settings { return &p.space.Settings }
func (p *outsidePlant) simulated() bool              { return p.desk != nil }
func (*outsidePlant) notes() []string                { return nil }
func (*outsidePlant) worlds() []string               { return nil }

func (p *outsidePlant) task(name string) (env.Task, error) {
	if p.desk == nil || name != "" && name != p.desk.Task.Name {
		return env.Task{}, errors.New("this environment has no such task of its own; say what to achieve with --goal")
	}
	return p.desk.Task, nil
}

func (p *outsidePlant) rules(task env.Task) rules.Policy {
	if p.desk == nil || task != p.desk.Task {
		return nil
	}
	return p.desk.Rules
}

func (p *outsidePlant) child(line string, printer *console.Printer) outside.Command {
	return outside.Command{
		Line: line, Log: func(said string) { printer.Aside(p.space.Name, said) },
		Secrets: append([]string{"TYPESAFE_API_KEY", "OPENROUTER_API_KEY",
			broker.PasswordVariable, p.space.Broker.PasswordEnv, dashboard.TokenVariable}, p.secrets...),
	}
}

func (p *outsidePlant) connect(ctx context.Context, printer *console.Printer) (*mcp.Server, error) {
	const leastToStart = 5 * time.Second // a short deadline for calls is no deadline for npx
	ctx, cancel := context.WithTimeout(ctx, max(p.space.Timeout, leastToStart))
	defer cancel()
	target := mcp.Target{Command: p.child(p.mcp, printer), Version: version()}
	if mcp.IsURL(p.mcp) {
		target.URL, target.Headers = p.mcp, p.sent
	}
	server, err := mcp.Connect(ctx, target)
	if err != nil {
		return nil, fmt.Errorf("cannot use the MCP server: %s", outside.Brief(err.Error()))
	}
	server.Fill(p.space)
	return server, nil
}

// A remote is a backend in another process.
type remote interface {
	outside.Backend
	Handover() outside.Handover
	Close()
}

func (p *outsidePlant) open(ctx context.Context, c *cell) (config supervise.Config, posted *sentinel.Sentinel, err error) {
	var backend outside.Backend = p.desk
	var far remote
	switch {
	case p.desk != nil:
		config.Tasks = []env.Task{p.desk.Task}
	case p.command != "":
		if err := p.space.Check(); err != nil { // before anything is started
			return config, nil, err
		}
		far, err = process.Start(p.child(p.command, c.printer), p.space.Actions)
	default:
		far, err = p.connect(ctx, c.printer)
	}
	if err != nil {
		config.Env = outside.Failed(p.space, err)
		return config, nil, c.unlessServing(err)
	}
	if far != nil {
		backend = far
		// The sentinel goes first, since it holds the child's input open.
		c.closeNext(func() { posted.Dismiss(); far.Close() })
	}
	if p.mcp != "" {
		err = p.file.Adjust()
	}
	environment, unfit := outside.New(p.space, backend)
	config.Env, config.Readings = environment, environment.Readings
	if err = cmp.Or(err, unfit); err == nil && far != nil {
		watched := *p.space
		watched.Stops = watched.Stops && !c.shadow
		posted, err = outside.PostSentinel(&watched, far.Handover(), append(c.sentinelArgs(), "--outside"))
	}
	return config, posted, err
}

func (p *outsidePlant) printTools(ctx context.Context, printer *console.Printer, asJSON bool) error {
	if p.mcp != "" {
		server, err := p.connect(ctx, printer)
		if err != nil {
			printer.Aside("error", err.Error())
			return exitNotCompleted
		}
		defer server.Close()
		if err := p.file.Adjust(); err != nil {
			return err
		}
	}
	return printTools(console.OutsideToolsOf(p.space), asJSON)
}

// takeovers are how a sentinel stops each kind of outside environment.
var takeovers = map[string]outside.Takeover{process.Kind: process.TakeOver, mcp.Kind: mcp.TakeOver}
