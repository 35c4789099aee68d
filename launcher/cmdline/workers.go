package cmdline

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/jobfile"
	"github.com/rankcoord/rankcoord/launcher/supervise"
)

// WorkerFlags holds torchrun's flags for the workers and their output.
type WorkerFlags struct {
	// set has all of the command's flags, and torchrun those that are torchrun's.
	set, torchrun *pflag.FlagSet

	module, noPython, runPath           bool
	logDir, redirects, tee, ranksFilter string
	duplicateStdout, duplicateStderr    string
	numaBinding, signals                string
	shutdownTimeout                     int
	hangTimeout                         string
	warm                                string
}

// Workers is how a node's workers are run.
type Workers struct {
	// Path is the workers' program, and Args its arguments, starting with its name.
	Path    string
	Args    []string
	Logs    supervise.Logs
	Binding supervise.Binding
	// StopSignals end the launcher. Its workers are passed them, and have Grace to end.
	StopSignals []syscall.Signal
	Grace       time.Duration
	HangTimeout api.HangTimeout
	// Warm allows standbys.
	Warm bool

	// python is set if the launcher chose the interpreter, and template if Args follow torchrun's rules.
	python, template bool
}

// Add defines the flags on set, and makes it read a command line as torchrun
// does: underscores are dashes, and everything after the script is the script's.
func (f *WorkerFlags) Add(set *pflag.FlagSet) {
	f.addWith(set, pflag.NewFlagSet("torchrun", pflag.ContinueOnError))
}

// addWith is Add for a command that has further flags of torchrun's.
func (f *WorkerFlags) addWith(set, torchrun *pflag.FlagSet) {
	f.set, f.torchrun = set, torchrun
	torchrun.BoolVarP(&f.module, "module", "m", false, "run a Python module, as python -m does")
	torchrun.BoolVar(&f.noPython, "no-python", false, "run the command as it is, even a .py file")
	torchrun.BoolVar(&f.runPath, "run-path", false, "run the script under Python, whatever its name")
	torchrun.StringVar(&f.logDir, "log-dir", "", "keep this run's logs under `DIR`")
	torchrun.StringVarP(&f.redirects, "redirects", "r", "0", "`STREAMS` to send to log files: 1 stdout, 2 stderr, 3 both, or by local rank as in 0:1,1:3")
	torchrun.StringVarP(&f.tee, "tee", "t", "0", "`STREAMS` to send to log files and, with a prefix, to the console")
	torchrun.StringVar(&f.ranksFilter, "local-ranks-filter", "", "show only the output of these local `RANKS`, such as 0,1")
	torchrun.StringVar(&f.duplicateStdout, "duplicate-stdout-filters", "", "copy --tee's lines with these `TEXTS` to filtered_stdout.log")
	torchrun.StringVar(&f.duplicateStderr, "duplicate-stderr-filters", "", "copy --tee's lines with these `TEXTS` to filtered_stderr.log")
	torchrun.StringVar(&f.numaBinding, "numa-binding", "", "bind each worker to CPUs near its device; `MODE` is node, socket, exclusive or core-complex")
	torchrun.StringVar(&f.signals, "signals-to-handle", "", "`SIGNALS` that stop the job, beside SIGTERM, SIGINT, SIGHUP and SIGQUIT")
	torchrun.Var(newIntFlag(&f.shutdownTimeout, 30), "shutdown-timeout", "`SECONDS` that signalled workers have before they are killed")

	set.StringVar(&f.hangTimeout, "hang-timeout", "", "end a generation once no rank has advanced for `DURATION|auto` (default: only report it)")
	set.StringVar(&f.warm, "warm", "auto", "keep a standby waiting for each Python worker, with its libraries imported; `MODE` is auto or off")
	set.AddFlagSet(torchrun)
	set.SetInterspersed(false)
	set.SetNormalizeFunc(f.normalize)
}

// Resolve works out how to run args, the script or command and its arguments. Any error is the user's.
func (f *WorkerFlags) Resolve(args []string, getenv func(string) string) (w Workers, err error) {
	if err := f.applyPET(getenv); err != nil {
		return w, err
	}
	if w.Binding, err = supervise.NewBinding(f.numaBinding); err != nil {
		return w, err
	}
	if w.Logs, err = f.logs(getenv); err != nil {
		return w, err
	}
	if w.StopSignals, err = parseSignals(f.signals); err != nil {
		return w, err
	}
	if w.Grace, err = f.grace(getenv); err != nil {
		return w, err
	}
	if w.HangTimeout, err = jobfile.ParseHangTimeout(f.hangTimeout); err != nil {
		return w, fmt.Errorf("--hang-timeout %w", err)
	}
	if w.Warm, err = parseWarm(f.warm); err != nil {
		return w, err
	}
	err = f.resolveCommand(&w, args, getenv)
	return w, err
}

func (f *WorkerFlags) grace(getenv func(string) string) (time.Duration, error) {
	const variable = "TORCH_ELASTIC_SHUTDOWN_TIMEOUT"
	source, text := "--shutdown-timeout", strconv.Itoa(f.shutdownTimeout)
	if !f.given("shutdown-timeout") && getenv(variable) != "" {
		source, text = variable, getenv(variable)
	}
	grace, err := parseSeconds(text)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", source, err)
	}
	return grace, nil
}

// normalize also expands what Python's argparse would: an abbreviation that
// fits only one of torchrun's flags, such as --nproc or --nnode.
func (f *WorkerFlags) normalize(_ *pflag.FlagSet, name string) pflag.NormalizedName {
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
func (f *WorkerFlags) applyPET(getenv func(string) string) (err error) {
	f.torchrun.VisitAll(func(flag *pflag.Flag) {
		variable := "PET_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		value := getenv(variable)
		if n, err := parseInt(value); err == nil && flag.Value.Type() == "bool" {
			value = strconv.FormatBool(n != 0)
		}
		if value != "" && !flag.Changed && f.set.Set(flag.Name, value) != nil {
			err = fmt.Errorf("%s=%q is not a value for --%s; correct or unset it", variable, value, flag.Name)
		}
	})
	return err
}

// given reports whether a flag or a variable has set name.
func (f *WorkerFlags) given(name string) bool { return f.set.Changed(name) }

// parseWarm reports whether --warm allows standbys.
func parseWarm(mode string) (bool, error) {
	if mode != "auto" && mode != "off" {
		return false, fmt.Errorf("--warm %q is neither auto nor off", mode)
	}
	return mode == "auto", nil
}
