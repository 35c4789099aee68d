// Command coord-agent offers a node's devices to a rankcoord cluster and answers the node's workers.
package main

import (
	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/agent"
	"github.com/rankcoord/rankcoord/cmd/internal/cli"
	"github.com/rankcoord/rankcoord/cmd/internal/nodeflags"
	"github.com/rankcoord/rankcoord/internal/install"
)

func main() { cli.Main(newCommand()) }

func newCommand() *cobra.Command {
	var (
		own     agent.Config
		node    nodeflags.Flags
		logging cli.Logging
	)
	cmd := &cobra.Command{
		Use:     "coord-agent",
		Short:   "Offer this node's devices to a cluster, and answer its workers",
		Long:    "Offer this node's devices to a cluster, and answer its workers.\n\n" + cli.SettingsHelp,
		Version: install.Version(),
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := cli.ApplySettings(cmd.Flags()); err != nil {
				return cli.Usage(err)
			}
			cfg, err := node.Config()
			if err != nil {
				return err
			}
			if cfg.Logger, err = logging.Logger(cmd.ErrOrStderr()); err != nil {
				return err
			}
			cfg.Coordinator, cfg.Listen, cfg.Socket = own.Coordinator, own.Listen, own.Socket
			cfg.GossipPort, cfg.DataDir, cfg.AllowBusy = own.GossipPort, own.DataDir, own.AllowBusy
			return agent.Run(cmd.Context(), cfg)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&own.Coordinator, "coordinator", "127.0.0.1:7470", "the coordinators' `ADDRS`, separated by commas")
	flags.StringVar(&own.Listen, "listen", "127.0.0.1:7480", "the `ADDR` at which workers ask")
	flags.StringVar(&own.Socket, "socket", "", "also answer on a Unix socket at `PATH`, for pods and containers")
	flags.IntVar(&own.GossipPort, "gossip-port", 0, "the TCP and UDP `PORT` for gossip (default: --listen's plus 1)")
	flags.StringVar(&own.DataDir, "data-dir", "", "the `DIR` for what outlasts a restart (default: in the user's state folder, by node name)")
	flags.BoolVar(&own.AllowBusy, "allow-busy", false, "take devices that another program is using")
	node.Add(flags)
	logging.AddFlags(flags)
	cli.AddConfigFlag(flags)
	return cmd
}
