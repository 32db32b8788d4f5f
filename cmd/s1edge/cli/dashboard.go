package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"s1edge/runtime/dashboard"
)

// pageFlags say where the dashboard is served, and to whom.
type pageFlags struct {
	dashboard.Config
	tokenFile string
}

func (p *pageFlags) register(flags *pflag.FlagSet, usualAddress string) {
	flags.StringVar(&p.Listen, "listen", usualAddress, "serve the dashboard at this `address`; a port alone is on loopback")
	flags.StringVar(&p.tokenFile, "token-file", "", "a `file` that holds the dashboard's token (default: $"+dashboard.TokenVariable+")")
	flags.StringArrayVar(&p.Hosts, "allow-host", nil, "another `name` by which browsers reach the dashboard")
	flags.StringVar(&p.Cert, "tls-cert", "", "a PEM `file` of the dashboard's certificate")
	flags.StringVar(&p.Key, "tls-key", "", "a PEM `file` of that certificate's key")
	flags.BoolVar(&p.ViewOnly, "view-only", false, "let the dashboard stop a robot, and nothing else")
}

// resolve reads the token, and checks the rest.
func (p *pageFlags) resolve() error {
	if p.Listen == "" {
		if p.tokenFile+p.Cert+p.Key != "" || len(p.Hosts) > 0 || p.ViewOnly {
			return errors.New("there is a flag for the dashboard, and no dashboard; add --listen 8470")
		}
		return nil
	}
	p.Token = strings.TrimSpace(os.Getenv(dashboard.TokenVariable))
	if p.tokenFile != "" {
		data, err := os.ReadFile(p.tokenFile)
		if err != nil {
			return fmt.Errorf("--token-file: %w; check its path and permissions", err)
		}
		if p.Token = strings.TrimSpace(string(data)); p.Token == "" {
			return fmt.Errorf("%s is empty; put a token in it, as `openssl rand -hex 16` makes", p.tokenFile)
		}
	}
	return p.Check()
}

func dashboardCommand() *cobra.Command {
	var access brokerFlags
	var page pageFlags
	command := &cobra.Command{
		Use:   "dashboard --broker URL",
		Short: "Serve a page that shows and commands every robot on a broker",
		Long: `Serve a page that shows and commands every robot on a broker. For one robot and
no broker, give --listen to run or serve.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			config, err := access.required()
			if err != nil {
				return err
			}
			if err := page.resolve(); err != nil {
				return err
			}
			page.Roster = rosterFolder()
			server, err := dashboard.ForFleet(page.Config, config)
			if err != nil {
				return err
			}
			defer server.Close()
			ctx := untilSignalled(command.Context())
			printer := newPrinter(false)
			defer printer.Close()
			printer.Tell("dashboard", server.URL)
			<-ctx.Done()
			return nil
		},
	}
	access.register(command.Flags())
	page.register(command.Flags(), "8470")
	return command
}
