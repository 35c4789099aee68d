// Package nodeflags has the flags that describe a node, which coord-agent and `coordctl run` share.
package nodeflags

import (
	"maps"
	"os"

	"github.com/spf13/pflag"

	"github.com/rankcoord/rankcoord/agent"
	"github.com/rankcoord/rankcoord/cmd/internal/cli"
	"github.com/rankcoord/rankcoord/internal/document"
	"github.com/rankcoord/rankcoord/internal/topology"
	"github.com/rankcoord/rankcoord/probe/device"
)

// These describe --device and --fatal-xids, which `coordctl probe` has too.
const (
	DeviceUsage    = "the `DEVICES` to use, such as gpu or gpu:0,1 (default auto)"
	FatalXidsUsage = "the `XIDS` that fail a GPU, or changes to the default list, as in +94,-109; -ecc tolerates uncorrected ECC errors"
)

// Flags holds the flags' values.
type Flags struct {
	config                       agent.Config
	secret                       cli.SecretFlag
	etcd                         cli.EtcdFlags
	labels                       []string
	labelsFile, topology, prefer string
}

// Add adds the flags to a set.
func (f *Flags) Add(flags *pflag.FlagSet) {
	flags.StringVar(&f.config.Name, "name", "", "the node's `NAME` (default: the machine's; a launcher adds -2 or the like if that is taken)")
	flags.StringVar(&f.config.Advertise, "advertise", "", "the `IP`, interface or CIDR block at which other nodes reach this one (default: the route to the coordinator)")
	flags.StringVar(&f.config.PortRange, "port-range", "", "pick free ports from `A-B`")
	flags.StringArrayVar(&f.labels, "label", nil, "a label, `K=V`, that jobs can select; may be repeated")
	flags.StringVar(&f.labelsFile, "labels-file", "", "a `FILE` of labels, such as a Kubernetes node's")
	flags.StringVar(&f.topology, "topology", "", "the switches above the node, as a `PATH` such as spine1/leaf2 (default: from Slurm or the labels)")
	flags.StringVar(&f.config.Device, "device", "", DeviceUsage)
	flags.StringVar(&f.prefer, "prefer", "", "device `KINDS` in order of preference, as in directml,gpu,cpu")
	flags.StringVar(&f.config.FatalXids, "fatal-xids", "", FatalXidsUsage)
	flags.StringVar(&f.config.Simulate, "simulate", "", "use made-up `DEVICES`, as in gpu=8")
	flags.StringVar(&f.config.HealthCheck.Command, "health-check", "", "a shell `COMMAND` whose failure makes the node unfit")
	f.config.HealthCheck.Timeout, f.config.HealthCheck.Interval = agent.DefaultCheckTimeout, agent.DefaultCheckInterval
	flags.Var((*document.DurationFlag)(&f.config.HealthCheck.Timeout), "health-check-timeout", "how long the health check may take")
	flags.Var((*document.DurationFlag)(&f.config.HealthCheck.Interval), "health-check-interval", "the time between health checks of an idle or spare node")
	f.secret.Add(flags)
	f.etcd.Add(flags)
}

// Config reads the files that the flags name. A node's place comes from the
// first of --topology, Slurm's variables and its labels that gives one.
func (f *Flags) Config() (agent.Config, error) {
	cfg, err := f.read()
	return cfg, cli.Usage(err)
}

func (f *Flags) read() (cfg agent.Config, err error) {
	cfg = f.config
	if cfg.Secret, err = f.secret.Load(); err != nil {
		return cfg, err
	}
	if cfg.Etcd, err = f.etcd.Load(); err != nil {
		return cfg, err
	}
	if f.prefer != "" {
		if cfg.Prefer, err = device.ParseKinds(f.prefer); err != nil {
			return cfg, err
		}
	}
	if cfg.Labels, err = f.readLabels(); err != nil {
		return cfg, err
	}
	if cfg.Topology, err = topology.ParsePath(f.topology); err != nil {
		return cfg, err
	}
	if len(cfg.Topology) == 0 {
		cfg.Topology = topology.FromSlurm(os.Getenv("SLURM_TOPOLOGY_ADDR"), os.Getenv("SLURM_TOPOLOGY_ADDR_PATTERN"))
	}
	labelled, nvlink := topology.FromLabels(cfg.Labels)
	if cfg.NVLinkDomain = nvlink; len(cfg.Topology) == 0 {
		cfg.Topology = labelled
	}
	return cfg, nil
}

func (f *Flags) readLabels() (map[string]string, error) {
	labels := map[string]string{}
	if f.labelsFile != "" {
		filed, err := topology.ReadLabels(f.labelsFile)
		if err != nil {
			return nil, err
		}
		maps.Copy(labels, filed)
	}
	given, err := topology.ParseLabels(f.labels)
	maps.Copy(labels, given)
	return labels, err
}
