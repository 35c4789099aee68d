//go:build linux && frameworks

package frameworks

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/internal/trust"
)

// torchrunWitness is a worker that writes down how it was started.
const torchrunWitness = `
import json, os, sys
seen = {**os.environ, "argv": repr(sys.argv), "unbuffered": repr(sys.stdout.write_through)}
with open(os.path.join(os.environ["DIR"], "rank-" + os.environ["RANK"]), "w") as file:
    json.dump(seen, file)
print("out", os.environ["RANK"])
print("err", os.environ["RANK"], file=sys.stderr)
`

func torchrunCommand(t *testing.T) []string {
	return []string{filepath.Join(filepath.Dir(rig.Python(t)), "torchrun")}
}

// manualSection returns the text between a heading of one of the manual's pages and the next heading.
func manualSection(t *testing.T, page, heading string) string {
	t.Helper()
	_, section, found := strings.Cut(rig.Text(t, rig.Root("docs", page)), "# "+heading+"\n")
	if !found {
		t.Fatalf("docs/%s has no heading %q", page, heading)
	}
	section, _, _ = strings.Cut(section, "\n##")
	return section
}

// torchrunOutcome is what a launcher's program has made of a command.
type torchrunOutcome struct {
	workers []rig.Environ
	// Printed has the workers' lines on the console, and Logs their files' contents.
	Printed []string
	Logs    map[string]string
}

// torchrunObserve runs a line on each node under program, and clears up after it.
func torchrunObserve(j *rig.Job, program []string, nodes [][]string) (o torchrunOutcome) {
	t := j.T
	var launchers []*rig.Process
	for _, flags := range nodes {
		launchers = append(launchers, rig.Start(t, j.Env, slices.Concat(program, flags, j.Command)...))
	}
	for _, launcher := range launchers {
		output := launcher.Succeed() + launcher.Stderr()
		o.Printed = append(o.Printed, regexp.MustCompile(`(?m)^\S*(out|err) \d+$`).FindAllString(output, -1)...)
	}
	slices.Sort(o.Printed)

	o.Logs = map[string]string{}
	files := os.DirFS(j.Dir)
	logs, _ := fs.Glob(files, "logs/*/*/*/*")
	for _, name := range logs {
		// Below logs/ comes a folder with a random name.
		o.Logs[strings.SplitN(name, "/", 3)[2]] = j.Read(name)
	}
	ranks, _ := fs.Glob(files, "rank-*")
	o.workers = make([]rig.Environ, len(ranks))
	for rank := range ranks {
		if err := json.Unmarshal([]byte(j.Read("rank-"+strconv.Itoa(rank))), &o.workers[rank]); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range append(ranks, "logs") {
		if err := os.RemoveAll(filepath.Join(j.Dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	return o
}

func TestFrameworksRunDiffersFromTorchrunAsDocumented(t *testing.T) {
	j := rig.NewJob(t).With("PYTHON_EXEC=" + rig.Python(t))
	j.Command = []string{rig.File(t, "witness.py", torchrunWitness), "--nnodes", "its own", "${local_rank}"}
	static := []string{"--nnodes=2", "--master_addr=localhost", "--master_port=" + strconv.Itoa(rig.Ports(t)), "--rdzv_id=llama", "--max_restarts=2"}
	secret := trust.Generate()

	differing, same := map[string]bool{}, map[string]bool{}
	for _, test := range []struct {
		variables []string
		nodes     [][]string
	}{
		{
			[]string{"COORD_SIMULATE=gpu=2", "COORD_SECRET=" + secret},
			[][]string{{"--standalone", "--nproc-per-node", "2", "--role", "trainer", "--log-dir", filepath.Join(j.Dir, "logs"), "--tee", "1", "--redirects", "1:2"}},
		},
		{
			[]string{"COORD_DEVICE=cpu", "COORD_SECRET_FILE=" + rig.File(t, "secret", secret), "COORD_ETCD_PASSWORD=unused", "COORD_TOKEN=unused"},
			[][]string{slices.Concat(static, []string{"--node_rank=1"}), slices.Concat(static, []string{"--node_rank=0"})},
		},
	} {
		j := j.With(test.variables...)
		theirs := torchrunObserve(j, torchrunCommand(t), test.nodes)
		ours := torchrunObserve(j, []string{rig.Binary("coordctl"), "run"}, test.nodes)
		if len(theirs.workers) != 2 || len(ours.workers) != 2 {
			t.Fatalf("torchrun started %d workers and coordctl %d, want 2", len(theirs.workers), len(ours.workers))
		}
		if diff := cmp.Diff([]any{theirs.Printed, theirs.Logs}, []any{ours.Printed, ours.Logs}); diff != "" || len(ours.Printed) == 0 {
			t.Errorf("%q: the output differs (-torchrun +coordctl):\n%s", test.nodes, diff)
		}
		for rank, their := range theirs.workers {
			our := ours.workers[rank]
			for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(their)), maps.Keys(our)) {
				a, inTheirs := their[name]
				if b, inOurs := our[name]; a == b && inTheirs == inOurs {
					same[name] = true
				} else if !differing[name] {
					differing[name] = true
					t.Logf("%s is %q under torchrun and %q here", name, a, b)
				}
			}
		}
	}

	variables := regexp.MustCompile("`([A-Z][A-Z_]+)`")
	promise, table, _ := strings.Cut(manualSection(t, "from-torchrun.md", "What differs"), "\n|")
	for _, match := range variables.FindAllStringSubmatch(promise, -1) {
		if name := match[1]; !same[name] || differing[name] {
			t.Errorf("the page says that %s is the same", name)
		}
	}
	listed := map[string]bool{}
	for _, firstCell := range regexp.MustCompile(`(?m)^\|[^|]*`).FindAllString(table, -1) {
		for _, match := range variables.FindAllStringSubmatch(firstCell, -1) {
			listed[match[1]] = true
		}
	}
	if diff := cmp.Diff(listed, differing); diff != "" {
		t.Errorf("the differences are not those in docs/from-torchrun.md (-listed +found):\n%s", diff)
	}
}

func TestFrameworksRunTakesEveryFlagOfTorchrun(t *testing.T) {
	endpoint, logs := rig.Addr(t), t.TempDir()
	script := rig.File(t, "show.py", "import os\nfor item in os.environ.items(): print('%s=%s' % item)\n")
	// Each flag has a value, if it takes one, and what the output must then show.
	// Those that need several launchers or a signal to show anything have tests of their own.
	trials := map[string]struct{ value, want string }{
		"--help":                     {"", "--nproc-per-node"},
		"--nnodes":                   {"1:1", "GROUP_WORLD_SIZE=1"},
		"--nproc-per-node":           {"2", "RANK=1"},
		"--rdzv-backend":             {"c10d", "RANK=0"},
		"--rdzv-endpoint":            {endpoint, "address=" + endpoint},
		"--rdzv-id":                  {"llama", "TORCHELASTIC_RUN_ID=llama"},
		"--rdzv-conf":                {"join_timeout=900,read_timeout=60", "RANK=0"},
		"--standalone":               {"", "RANK=0"},
		"--max-restarts":             {"5", "TORCHELASTIC_MAX_RESTARTS=5"},
		"--monitor-interval":         {"0.5", "RANK=0"},
		"--start-method":             {"fork", "RANK=0"},
		"--event-log-handler":        {"console", "is ignored"},
		"--role":                     {"trainer", "ROLE_NAME=trainer"},
		"--module":                   {"", "RANK=0"},
		"--no-python":                {"", "RANK=0"},
		"--run-path":                 {"", "RANK=0"},
		"--log-dir":                  {logs, "TORCHELASTIC_ERROR_FILE=" + logs},
		"--redirects":                {"1", "writing the workers' logs"},
		"--tee":                      {"1", "[default0]:RANK=0"},
		"--local-ranks-filter":       {"0", "RANK=0"},
		"--duplicate-stdout-filters": {"RANK", "RANK=0"},
		"--duplicate-stderr-filters": {"RANK", "RANK=0"},
		"--node-rank":                {"0", "GROUP_RANK=0"},
		"--master-addr":              {"localhost", "MASTER_ADDR=127.0.0.1"},
		"--master-port":              {strconv.Itoa(rig.Ports(t)), "RANK=0"},
		"--local-addr":               {"127.0.0.2", "MASTER_ADDR=127.0.0.2"},
		"--logs-specs":               {"custom", "is ignored"},
		"--numa-binding":             {"node", "RANK=0"},
		"--signals-to-handle":        {"SIGTERM,SIGUSR1", "RANK=0"},
		"--shutdown-timeout":         {"5", "RANK=0"},
		"--virtual-local-rank":       {"", "COORD_LOCAL_RANK=0"},
	}
	commands := map[string]string{"--module": "show", "--no-python": "env"}

	j := rig.NewJob(t).With("PYTHON_EXEC="+rig.Python(t), "PYTHONPATH="+filepath.Dir(script))
	help := rig.Start(t, j.With("COLUMNS=500").Env, append(torchrunCommand(t), "--help")...).Succeed()
	// The reference leaves out the flags that have no effect, and the guide names those.
	manual := manualSection(t, "commands.md", "coordctl run") + manualSection(t, "from-torchrun.md", "What differs") + manualSection(t, "from-torchrun.md", "Flags")
	// An option's line has its spellings, and ends or goes on to its help after two spaces.
	for _, line := range regexp.MustCompile(`(?m)^  -\S+( \S+)*`).FindAllString(help, -1) {
		spellings := strings.Fields(strings.Join(regexp.MustCompile(` -[-\w]+`).FindAllString(line, -1), ""))
		name := spellings[slices.IndexFunc(spellings, func(s string) bool { return strings.HasPrefix(s, "--") })]
		trial, known := trials[name]
		if delete(trials, name); !known {
			t.Errorf("torchrun has a new flag, %s", name)
			continue
		}
		if name != "--help" && !regexp.MustCompile("`(-\\w, )?"+name+"[` ]").MatchString(manual) {
			t.Errorf("neither docs/commands.md nor docs/from-torchrun.md has %s", name)
		}
		j.Command = []string{script}
		if command, special := commands[name]; special {
			j.Command = []string{command}
		}
		for _, spelling := range spellings {
			launcher := j.Start(strings.Fields(spelling + " " + trial.value)...)
			if output := launcher.Succeed() + launcher.Stderr(); !strings.Contains(output, trial.want) {
				t.Errorf("%s %s: the output lacks %q", spelling, trial.value, trial.want)
			}
		}
	}
	if len(trials) > 0 {
		t.Errorf("not found in torchrun's help: %q", slices.Sorted(maps.Keys(trials)))
	}
}
