package cli

import (
	"errors"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"s1edge/runtime/fleet"
	"s1edge/runtime/mcpserver"
)

func mcpCommand() *cobra.Command {
	var flags ctlFlags
	config := mcpserver.Config{Version: version()}
	command := &cobra.Command{
		Use:   "mcp",
		Short: "Let an agent see robots, start their tasks and stop them, as an MCP server",
		Long: `Serve MCP on standard input and output, with the tools status, start_task and stop,
for the robots on a broker. When the client goes, the tasks that it started are stopped.

Exit codes: 0 the session ended; 1 it broke; 2 bad usage; 3 a stop was not confirmed.`,
		Example: "  s1edge mcp --broker mqtt://localhost",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if config.Broker, err = flags.config(); err != nil {
				return err
			}
			printer := newPrinter(true) // standard output is the client's
			defer printer.Close()
			config.Patience, config.Follow = flags.timeout, withRoster(fleet.Follow{Link: func(why error) {
				if why != nil {
					printer.Aside("broker", why.Error())
				}
			}})
			server, err := mcpserver.New(config)
			if err != nil {
				return err
			}
			defer server.Close()
			if err = server.Serve(untilSignalled(command.Context()), &sdk.StdioTransport{}); err == nil {
				return nil
			}
			if printer.Tell("mcp", err.Error()); errors.Is(err, mcpserver.ErrUnconfirmed) {
				return exitUnconfirmed
			}
			return exitNotCompleted
		},
	}
	flags.register(command)
	command.Flags().BoolVar(&config.AllowGoals, "allow-goals", false, "let the agent give a goal in its own words, in place of a task")
	command.Flags().BoolVar(&config.Heartbeat, "heartbeat", false, "supply a robot's heartbeat during the tasks that the agent starts")
	return command
}
