//go:build linux && frameworks

package frameworks

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/spf13/pflag"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/launcher/cmdline"
	"github.com/rankcoord/rankcoord/launcher/supervise"
)

// launchLine is a command line, with the variables that are set for it.
type launchLine struct {
	Env  map[string]string
	Args []string
}

// parsedLine is what a launcher makes of one. Argv is that of local rank 1.
type parsedLine struct {
	Fewest, Most, Procs, MaxRestarts, Grace int
	Endpoint, RunID, Role                   string
	NodeRank                                *int
	Virtual                                 bool
	Redirects, Tee, Shown                   []int
	Duplicate, Argv                         []string
}

// flagValues has values for torchrun's flags, some of them wrong. A switch has none.
var flagValues = map[string][]string{
	"nnodes":                   {"1", "2", "1:1", "2:2", "1:4", "2:3", " 2", "02", "1_0", "0", "3:2"},
	"nproc-per-node":           {"1", "8", "08", "+2", "4\r", "many"},
	"rdzv-backend":             {"static", "c10d", "c10d"},
	"rdzv-endpoint":            {"", "head", "head:1234", "10.0.0.1:29500", "localhost:0", " head:7 "},
	"rdzv-id":                  {"llama", "42", "a b/c", "-1"},
	"rdzv-conf":                {"", "join_timeout=900", "timeout=5,read_timeout=1_000", "protocol=https,cacert=x", " is_host = 1 ", "keep_alive_interval=3600"},
	"standalone":               nil,
	"max-restarts":             {"0", "3", "010", "-1"},
	"monitor-interval":         {"5", ".5", "1e1"},
	"start-method":             {"spawn", "fork"},
	"event-log-handler":        {"null", "console"},
	"role":                     {"rank", "gpu01:", "a b", "a=b", strings.Repeat("long", 40)},
	"module":                   nil,
	"no-python":                nil,
	"run-path":                 nil,
	"redirects":                {"0", "3", "0:1,2:3", "4"},
	"tee":                      {"1", "3", "1:2"},
	"local-ranks-filter":       {"", "0", "0, 2", "-1"},
	"duplicate-stdout-filters": {"loss", "a,,b,c", "a,,,b"},
	"node-rank":                {"0", "0", "1", "01", "7", "-1"},
	"master-addr":              {"head", "localhost", "10.0.0.1"},
	"master-port":              {"29501", "029502", "12_345"},
	"signals-to-handle":        {"SIGTERM", "SIGTERM, SIGUSR1", "SIGKILL,USR1"},
	"shutdown-timeout":         {"0", "60", "09"},
	"virtual-local-rank":       nil,
}

var (
	shortFlags = map[string]string{"module": "-m", "redirects": "-r", "tee": "-t"}
	// scripts can all be run, and all are Python. There is a command named test too.
	scripts    = map[string]string{"./train.py": "", "./plain": "print(1)\n", "./tool": "#!/usr/bin/env python3\n", "test": "import os\n"}
	scriptArgs = []string{"--", "--", "--lr=3e-4", "--nnodes", "9", "-m", "-h", "", "a b", "--r", "${local_rank}", "$local_rank/x", "$local_ranks", "$$", "$$local_rank", "$${local_rank}", "$x"}
)

func pick[T any](random *rand.Rand, list []T) T { return list[random.IntN(len(list))] }

func randomLine(random *rand.Rand) launchLine {
	line := launchLine{Env: map[string]string{"PYTHON_EXEC": "python3"}}
	// Those that decide how nodes meet come more often, since they bear on each other.
	names := slices.Concat(slices.Sorted(maps.Keys(flagValues)), slices.Repeat([]string{"nnodes", "rdzv-backend", "rdzv-endpoint", "node-rank"}, 3))
	if random.IntN(3) == 0 {
		line.Args = []string{"--rdzv_backend=c10d", "--nnodes=" + pick(random, flagValues["nnodes"])}
	}
	for range random.IntN(8) {
		name := pick(random, names)
		underscored, values := strings.ReplaceAll(name, "-", "_"), flagValues[name]
		flag := "--" + pick(random, []string{name, name, name, underscored, underscored, underscored[:len(name)-random.IntN(len(name)/2)]})
		if short, ok := shortFlags[name]; ok && random.IntN(2) == 0 {
			flag = short
		}
		switch way := random.IntN(5); {
		case way == 0 && values == nil:
			line.Env["PET_"+strings.ToUpper(underscored)] = pick(random, []string{"0", "1", "2"})
		case way == 0:
			line.Env["PET_"+strings.ToUpper(underscored)] = pick(random, values)
		case values == nil:
			line.Args = append(line.Args, flag)
		case way == 1 && len(flag) == 2:
			line.Args = append(line.Args, flag+pick(random, values))
		case way < 3:
			line.Args = append(line.Args, flag+"="+pick(random, values))
		default:
			line.Args = append(line.Args, flag, pick(random, values))
		}
	}
	if random.IntN(5) == 0 {
		line.Args = append(line.Args, "--")
	}
	line.Args = append(line.Args, pick(random, slices.Sorted(maps.Keys(scripts))))
	for range random.IntN(4) {
		line.Args = append(line.Args, pick(random, scriptArgs))
	}
	return line
}

// parseAsRun reads a line as `coordctl run` does.
func parseAsRun(line launchLine) (parsedLine, error) {
	var flags cmdline.Flags
	set := pflag.NewFlagSet("run", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	flags.Add(set)
	if err := set.Parse(line.Args); err != nil {
		return parsedLine{}, err
	}
	typed := map[string]bool{}
	set.Visit(func(flag *pflag.Flag) { typed[flag.Name] = true })
	l, err := flags.Resolve(cmdline.Input{Args: set.Args(), Typed: typed, Getenv: func(name string) string { return line.Env[name] }})
	if err != nil {
		return parsedLine{}, err
	}
	p := parsedLine{
		Procs: l.Procs.Count, MaxRestarts: *l.Job.MaxRestarts, Grace: int(l.Grace / time.Second),
		Endpoint: l.Address, RunID: l.RunID, Role: l.Settings.Role, NodeRank: l.NodeRank, Virtual: l.Settings.VirtualLocalRank,
		Shown: l.Logs.Shown, Duplicate: l.Logs.Duplicate[supervise.Stdout], Argv: l.ArgsOf(1),
	}
	p.Fewest, p.Most = l.Job.Size()
	for rank := range 3 {
		p.Redirects = append(p.Redirects, int(l.Logs.Redirects.All|l.Logs.Redirects.ByRank[rank]))
		p.Tee = append(p.Tee, int(l.Logs.Tee.All|l.Logs.Tee.ByRank[rank]))
	}
	return p, nil
}

// allowDocumented takes from ours the differences that docs/from-torchrun.md lists.
func allowDocumented(line launchLine, theirs, ours parsedLine) parsedLine {
	if theirs.Most == 1 { // a lone node needs no port and no name
		theirs.Endpoint, theirs.RunID, theirs.NodeRank = ours.Endpoint, ours.RunID, ours.NodeRank
	}
	if ours.NodeRank == nil && theirs.NodeRank != nil && *theirs.NodeRank == 0 && line.Env["PET_NODE_RANK"] == "" {
		// Where no node rank is given, the nodes are numbered and the job may be elastic.
		theirs.NodeRank, theirs.Fewest = nil, ours.Fewest
	}
	if theirs.Endpoint == "localhost:29400" && theirs.NodeRank == nil { // c10d without an endpoint heeds --master-addr
		theirs.Endpoint = ours.Endpoint
	}
	return theirs
}

func TestFrameworksRunReadsLinesAsTorchrunDoes(t *testing.T) {
	parser, python := rig.Root("integration", "frameworks", "testdata", "torchrun_parser.py"), rig.Python(t)
	t.Chdir(t.TempDir())
	t.Setenv("PATH", filepath.Dir(python)+":"+os.Getenv("PATH"))
	for name, text := range scripts {
		rig.Must(t, os.WriteFile(name, []byte(text), 0o700))
	}
	random, lines := rand.New(rand.NewPCG(1, 1)), make([]launchLine, 1500)
	for i := range lines {
		lines[i] = randomLine(random)
	}
	question, _ := json.Marshal(lines)
	output, err := rig.Program{Argv: []string{python, parser}, Env: append(rig.Env(t), "TMPDIR="+t.TempDir()), Stdin: bytes.NewReader(question)}.Output(t)
	rig.Must(t, err)
	var answers []*parsedLine
	rig.Must(t, json.Unmarshal([]byte(output), &answers))

	working, wrong := 0, 0
	for i, theirs := range answers {
		if theirs == nil {
			continue
		}
		working++
		ours, err := parseAsRun(lines[i])
		if err != nil {
			wrong++
			t.Errorf("%q works under torchrun, but: %v", lines[i], err)
		} else if diff := cmp.Diff(allowDocumented(lines[i], *theirs, ours), ours, cmpopts.EquateEmpty()); diff != "" {
			wrong++
			t.Errorf("%q (-torchrun +coordctl):\n%s", lines[i], diff)
		}
		if wrong == 10 {
			t.FailNow()
		}
	}
	t.Logf("%d of %d lines work under torchrun", working, len(lines))
	if working < len(lines)/3 {
		t.Error("that is too few to judge by")
	}
}
