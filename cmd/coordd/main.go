// Command coordd is rankcoord's coordinator: it assigns ranks and serves the HTTP API.
package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rankcoord/rankcoord/cmd/internal/cli"
	"github.com/rankcoord/rankcoord/coordinator"
	"github.com/rankcoord/rankcoord/internal/document"
	"github.com/rankcoord/rankcoord/internal/install"
)

func main() { cli.Main(newCommand()) }

func newCommand() *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:     "coordd",
		Short:   "Assign ranks to a cluster's nodes, and serve the API",
		Long:    "Assign ranks to a cluster's nodes, and serve the API.\n\n" + cli.SettingsHelp,
		Version: install.Version(),
		Args:    cobra.NoArgs,
		RunE: o.with(func(cmd *cobra.Command, cfg coordinator.Config, _ []string) error {
			return coordinator.Run(cmd.Context(), cfg)
		}),
	}
	cmd.Flags().SortFlags, cmd.PersistentFlags().SortFlags = false, false
	o.add(cmd.PersistentFlags())
	cmd.AddCommand(newBackupCommand(&o), newRestoreCommand(&o))
	return cmd
}

// options describe one coordinator, to run it and to back it up alike.
type options struct {
	config  coordinator.Config
	secret  cli.SecretFlag
	etcd    cli.EtcdFlags
	logging cli.Logging
}

func (o *options) add(flags *pflag.FlagSet) {
	c := &o.config
	c.FailureTimeout = coordinator.DefaultFailureTimeout
	flags.StringVar(&c.Listen, "listen", "127.0.0.1:7470", "the API's `ADDR`, which needs a secret beyond loopback")
	flags.StringVar(&c.DataDir, "data-dir", "", "the `DIR` of the embedded etcd's data (default: in the user's state folder, by port)")
	flags.Var((*document.DurationFlag)(&c.FailureTimeout), "failure-timeout", "a node's lease, from 1s to 1h in whole seconds; the embedded etcd makes it at least 2s")
	flags.StringSliceVar(&c.Peers, "peers", nil, "the `ADDRS` of the coordinators, this one included, that form one embedded etcd")
	flags.StringVar(&c.Advertise, "advertise", "", "when listening on every interface: the `IP`, interface or CIDR block at which others reach this one, or its name in --peers")
	flags.StringVar(&c.TopologyConf, "topology-conf", "", "a Slurm topology.conf `FILE`, for nodes that give no topology")
	o.secret.Add(flags)
	flags.StringVar(&c.TLSCert, "tls-cert", "", "your own certificate `FILE` for the API")
	flags.StringVar(&c.TLSKey, "tls-key", "", "the key `FILE` of --tls-cert")
	flags.IntVar(&c.EtcdClientPort, "etcd-client-port", 0, "the embedded etcd's client `PORT` (default: --listen's plus 1)")
	flags.IntVar(&c.EtcdPeerPort, "etcd-peer-port", 0, "the embedded etcd's peer `PORT` (default: --listen's plus 2)")
	flags.IntVar(&c.GossipPort, "gossip-port", 0, "the TCP and UDP `PORT` for gossip (default: --listen's plus 3)")
	flags.Int64Var(&c.QuotaBytes, "etcd-quota-bytes", 0, "the most `BYTES` that the embedded etcd may hold (default 2 GB)")
	flags.StringSliceVar(&c.Etcd, "etcd", nil, "use the existing etcd at `URLS`, and embed none")
	flags.StringVar(&c.EtcdPrefix, "etcd-prefix", "/rankcoord/", "the `PREFIX` of every key")
	o.etcd.Add(flags)
	o.logging.AddFlags(flags)
	cli.AddConfigFlag(flags)
}

// with gives a command the coordinator's whole configuration.
func (o *options) with(run func(*cobra.Command, coordinator.Config, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) (err error) {
		if err := cli.ApplySettings(cmd.Root().PersistentFlags()); err != nil {
			return cli.Usage(err)
		}
		cfg := o.config
		if cfg.Secret, err = o.secret.Load(); err != nil {
			return cli.Usage(err)
		}
		if cfg.EtcdAccess, err = o.etcd.Load(); err != nil {
			return cli.Usage(err)
		}
		if cfg.Logger, err = o.logging.Logger(cmd.ErrOrStderr()); err != nil {
			return err
		}
		return run(cmd, cfg, args)
	}
}
