// Package cmdline turns the command line of `coordctl run` into a Launch. It
// knows torchrun's flags and PET_* variables, and what a Slurm step implies.
//
// A setting comes from the first of: a flag, a PET_* variable, the job file,
// the Slurm step, torchrun's default.
package cmdline

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/rankcoord/rankcoord/internal/document"
	"github.com/rankcoord/rankcoord/internal/model"
)

// Flags holds what was given, as it was given.
type Flags struct {
	set      *pflag.FlagSet
	torchrun *pflag.FlagSet

	nnodes, nprocPerNode                 string
	backend, endpoint, id, conf          string
	standalone                           bool
	masterAddr, localAddr                string
	masterPort, nodeRank                 int
	maxRestarts, shutdownTimeout         int
	monitorInterval                      float64
	role, startMethod                    string
	module, noPython, runPath            bool
	logDir, redirects, tee, ranksFilter  string
	duplicateStdout, duplicateStderr     string
	eventLogHandler, logsSpecs           string
	numaBinding, signals                 string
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
	f.set = set
	f.torchrun = f.torchrunFlags()
	set.AddFlagSet(f.torchrun)

	set.StringVarP(&f.file, "file", "f", "", "job `FILE`, whose settings the flags override")
	set.StringVar(&f.parallel, "parallel", "", "Megatron's `LAYOUT`, such as tp=2,pp=2")
	set.StringArrayVar(&f.meshes, "mesh", nil, "`AXES` of a mesh, slowest first, such as pp=2,dp=-1,tp=4 (repeatable)")
	set.StringSliceVar(&f.keepWithin, "keep-within", nil, "keep each group of a kind inside a node, nvlink or tierN: `KIND=UNIT`")
	set.StringVar(&f.framework, "framework", "", "`NAME` of the framework whose variables workers get: torch (default), paddle, mindspore or jax")
	set.IntVar(&f.devicesPerProc, "devices-per-proc", 1, "devices for each worker")
	set.StringVar(&f.deviceIDs, "device-ids", "", "`FORM` in which a worker's mask names devices: index (default) or uuid")
	set.BoolVar(&f.allowBusy, "allow-busy", false, "take devices that another program is using")
	f.failureTimeout = 5 * time.Second
	set.Var((*document.DurationFlag)(&f.failureTimeout), "failure-timeout", "how long a node may be silent, when this launcher hosts the coordinator")

	set.SetInterspersed(false)
	set.SetNormalizeFunc(f.normalize)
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
	set.IntVar(&f.masterPort, "master-port", defaultMasterPort, "the coordinator's `PORT` on node rank 0; workers get another")
	set.IntVar(&f.nodeRank, "node-rank", 0, "pin this node's `RANK` among the nodes")
	set.StringVar(&f.localAddr, "local-addr", "", "`HOST` at which other nodes reach this one")
	set.IntVar(&f.maxRestarts, "max-restarts", 0, "restarts that the whole job may use")
	set.StringVar(&f.role, "role", model.DefaultRole, "the workers' ROLE_NAME")
	set.BoolVarP(&f.module, "module", "m", false, "run a Python module, as python -m does")
	set.BoolVar(&f.noPython, "no-python", false, "run the command as it is, even a .py file")
	set.BoolVar(&f.runPath, "run-path", false, "run the script under Python, whatever its name")
	set.StringVar(&f.logDir, "log-dir", "", "`DIR` in which to make a folder for this run's logs")
	set.StringVarP(&f.redirects, "redirects", "r", "0", "`STREAMS` to send to log files: 1 stdout, 2 stderr, 3 both, or by local rank as in 0:1,1:3")
	set.StringVarP(&f.tee, "tee", "t", "0", "`STREAMS` to send to log files and, with a prefix, to the console")
	set.StringVar(&f.ranksFilter, "local-ranks-filter", "", "show only the output of these local `RANKS`, such as 0,1")
	set.StringVar(&f.duplicateStdout, "duplicate-stdout-filters", "", "copy lines of --tee's stdout that hold one of these `TEXTS` to filtered_stdout.log")
	set.StringVar(&f.duplicateStderr, "duplicate-stderr-filters", "", "copy lines of --tee's stderr that hold one of these `TEXTS` to filtered_stderr.log")
	set.StringVar(&f.numaBinding, "numa-binding", "", "bind each worker to CPUs near its device; `MODE` is node, socket, exclusive or core-complex")
	set.StringVar(&f.signals, "signals-to-handle", "", "`SIGNALS` that stop the job, beside SIGTERM, SIGINT, SIGHUP and SIGQUIT")
	set.IntVar(&f.shutdownTimeout, "shutdown-timeout", 30, "`SECONDS` that signalled workers have before they are killed")

	// These change nothing here, or are refused by name.
	set.Float64Var(&f.monitorInterval, "monitor-interval", 0.1, "")
	set.StringVar(&f.startMethod, "start-method", "spawn", "")
	set.StringVar(&f.eventLogHandler, "event-log-handler", "null", "")
	set.StringVar(&f.logsSpecs, "logs-specs", "default", "")
	set.BoolVar(&f.virtualLocalRank, "virtual-local-rank", false, "")
	set.VisitAll(func(flag *pflag.Flag) { flag.Hidden = flag.Usage == "" })
	return set
}

// normalize also expands what Python's argparse would: an abbreviation that
// fits only one of torchrun's flags, such as --nproc or --nnode.
func (f *Flags) normalize(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	name = strings.ReplaceAll(name, "_", "-")
	var fits []string
	f.torchrun.VisitAll(func(flag *pflag.Flag) {
		if strings.HasPrefix(flag.Name, name) {
			fits = append(fits, flag.Name)
		}
	})
	if len(fits) == 1 {
		name = fits[0]
	}
	return pflag.NormalizedName(name)
}

// applyPET gives each of torchrun's flags that is still unset its PET_* variable.
func (f *Flags) applyPET(getenv func(string) string) (err error) {
	f.torchrun.VisitAll(func(flag *pflag.Flag) {
		variable := "PET_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := getenv(variable); value != "" && !flag.Changed && f.set.Set(flag.Name, value) != nil {
			err = fmt.Errorf("%s=%q is not a value for --%s; correct or unset it", variable, value, flag.Name)
		}
	})
	return err
}

// given reports whether a flag or a variable has set name.
func (f *Flags) given(name string) bool { return f.set.Changed(name) }

// refuse names a flag of torchrun's that cannot be honoured.
func (f *Flags) refuse() error {
	switch {
	case f.virtualLocalRank:
		return errors.New("--virtual-local-rank is not supported: LOCAL_RANK is how a worker asks for its own assignment; drop the flag and choose the device by LOCAL_RANK")
	case f.eventLogHandler != "null":
		return fmt.Errorf("--event-log-handler %q is not supported: it names Python code inside torchrun; drop the flag", f.eventLogHandler)
	case f.logsSpecs != "default":
		return fmt.Errorf("--logs-specs %q is not supported: it names Python code inside torchrun; use --log-dir, --redirects and --tee", f.logsSpecs)
	case f.startMethod != "spawn" && f.startMethod != "fork" && f.startMethod != "forkserver":
		return fmt.Errorf("--start-method %q is none of spawn, fork and forkserver", f.startMethod)
	case !(f.monitorInterval > 0):
		return fmt.Errorf("--monitor-interval %v must be above 0", f.monitorInterval)
	}
	return nil
}
