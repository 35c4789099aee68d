// Package cmdline reads the command lines of `coordctl run` and `coordctl work`. It
// knows torchrun's flags and PET_* variables, and what a Slurm step implies.
//
// A setting comes from the first of: a flag, a PET_* variable, the job file,
// the Slurm step or the pod, torchrun's default.
package cmdline

import (
	"time"

	"github.com/spf13/pflag"

	"github.com/rankcoord/rankcoord/internal/document"
	"github.com/rankcoord/rankcoord/internal/model"
)

// Flags holds what was given, as it was given.
type Flags struct {
	WorkerFlags

	nnodes, nprocPerNode                 string
	backend, endpoint, id, conf          string
	standalone                           bool
	masterAddr, localAddr                string
	masterPort, nodeRank                 int
	maxRestarts                          int
	monitorInterval                      string
	role, startMethod                    string
	eventLogHandler, logsSpecs           string
	virtualLocalRank                     bool
	file, parallel, framework, deviceIDs string
	meshes, keepWithin                   []string
	devicesPerProc                       int
	allowBusy                            bool
	failureTimeout                       time.Duration
}

// Add defines the flags on set, and makes it read a command line as torchrun
// does: underscores are dashes, and everything after the script is the script's.
func (f *Flags) Add(set *pflag.FlagSet) {
	f.addWith(set, f.torchrunFlags())

	set.StringVarP(&f.file, "file", "f", "", "job `FILE`, whose settings the flags override")
	set.StringVar(&f.parallel, "parallel", "", "Megatron's `LAYOUT`, such as tp=2,pp=2")
	set.StringArrayVar(&f.meshes, "mesh", nil, "`AXES` of a mesh, slowest first, such as pp=2,dp=-1,tp=4; may be repeated")
	set.StringSliceVar(&f.keepWithin, "keep-within", nil, "`KIND=UNIT` keeps each such group inside a node, nvlink or tierN")
	set.StringVar(&f.framework, "framework", "", "set the variables of `FRAMEWORK`: torch (default), paddle, mindspore or jax")
	set.IntVar(&f.devicesPerProc, "devices-per-proc", 1, "give each worker `N` devices")
	set.StringVar(&f.deviceIDs, "device-ids", "", "the `FORM` of devices in masks: index (default) or uuid")
	set.BoolVar(&f.allowBusy, "allow-busy", false, "take devices that another program is using")
	f.failureTimeout = model.DefaultFailureTimeout
	set.Var((*document.DurationFlag)(&f.failureTimeout), "failure-timeout", "how long a node may be silent, under a hosted coordinator")
}

func (f *Flags) torchrunFlags() *pflag.FlagSet {
	set := pflag.NewFlagSet("torchrun", pflag.ContinueOnError)
	set.StringVar(&f.nnodes, "nnodes", "1", "number of nodes, `N|MIN:MAX`; further launchers are spares")
	set.StringVar(&f.nprocPerNode, "nproc-per-node", "1", "workers on this node: `N|auto|gpu|cpu`")
	set.StringVar(&f.backend, "rdzv-backend", "static", "`NAME` of torchrun's backend: static or c10d")
	set.StringVar(&f.endpoint, "rdzv-endpoint", "", "`HOST[:PORT]` at which one of the launchers hosts the coordinator")
	set.StringVar(&f.id, "rdzv-id", "none", "the job's `NAME`")
	set.StringVar(&f.conf, "rdzv-conf", "", "`KEY=VALUE,...` such as join_timeout=900,is_host=1")
	set.BoolVar(&f.standalone, "standalone", false, "run on this machine alone")
	set.StringVar(&f.masterAddr, "master-addr", "127.0.0.1", "`HOST` of node rank 0, which hosts the coordinator")
	set.Var(newIntFlag(&f.masterPort, defaultMasterPort), "master-port", "the coordinator's `PORT` on node rank 0; workers get another")
	set.Var(newIntFlag(&f.nodeRank, 0), "node-rank", "pin this node's `RANK` among the nodes")
	set.StringVar(&f.localAddr, "local-addr", "", "`HOST` at which other nodes reach this one")
	set.Var(newIntFlag(&f.maxRestarts, 0), "max-restarts", "allow the whole job `N` restarts (default 0)")
	set.StringVar(&f.role, "role", model.DefaultRole, "the `ROLE_NAME` of this node's workers")
	set.BoolVar(&f.virtualLocalRank, "virtual-local-rank", false, "show each worker only its own device, as LOCAL_RANK 0")

	// These change nothing here.
	set.StringVar(&f.monitorInterval, "monitor-interval", "0.1", "")
	set.StringVar(&f.startMethod, "start-method", "spawn", "")
	set.StringVar(&f.eventLogHandler, "event-log-handler", "null", "")
	set.StringVar(&f.logsSpecs, "logs-specs", "default", "")
	set.VisitAll(func(flag *pflag.Flag) { flag.Hidden = flag.Usage == "" })
	return set
}
