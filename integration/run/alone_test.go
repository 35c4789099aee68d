//go:build linux

package run

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/internal/trust"
)

func TestRunAloneOnTheCPU(t *testing.T) {
	t.Parallel()
	first := rig.Ports(t)
	j := rig.NewJob(t, "--nproc-per-node", "2", "--port-range", fmt.Sprintf("%d-%d", first, first+7))
	launcher := j.Start()
	j.Expect(1, "RANK", "0", "1")
	j.Expect(1, "LOCAL_RANK", "0", "1")
	j.Expect(1, "MASTER_ADDR", "127.0.0.1")
	j.Expect(1, "TORCHELASTIC_MAX_RESTARTS", "0")

	worker := j.Workers(1)[0]
	agent, err := url.Parse(worker["COORD_AGENT"])
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{worker["MASTER_PORT"], agent.Port()} {
		if port, _ := strconv.Atoi(text); port < first || port > first+7 {
			t.Errorf("port %s is outside --port-range", text)
		}
	}
	j.Succeed(launcher)
	for _, folder := range []string{"HOME", "TMPDIR"} {
		if left, _ := os.ReadDir(worker[folder]); len(left) > 0 {
			t.Errorf("left in %s: %v", folder, left)
		}
	}
}

func TestRunAloneWithDevicesAndGroups(t *testing.T) {
	t.Parallel()
	j := rig.NewJob(t, "--standalone", "--simulate", "gpu=4", "--nproc-per-node", "gpu", "--parallel", "tp=2")
	launcher := j.Start()
	j.Expect(1, "LOCAL_RANK", "0", "1", "2", "3")
	j.Expect(1, "CUDA_VISIBLE_DEVICES", "0,1,2,3")

	// A worker asks with nothing but its environment.
	worker := j.Workers(1)[3]
	agent, err := api.NewAgentClient(worker["COORD_AGENT"])
	if err != nil {
		t.Fatal(err)
	}
	defer agent.Close()
	groups, err := agent.Groups(t.Context(), api.Assignment{Job: worker["COORD_JOB"], UID: worker["COORD_JOB_UID"], Generation: 1, Rank: 3})
	if err != nil {
		t.Fatal(err)
	}
	if text, _ := json.Marshal(groups); !strings.Contains(string(text), `"tp_1":{"group_name":"tp","group_rank":1,"global_ranks":[2,3]}`) {
		t.Errorf("rank 3 has the groups %s", text)
	}
	j.Succeed(launcher)
}

func TestRunAloneRefusesAtOnce(t *testing.T) {
	t.Parallel()
	occupied := "gpu=4,conditions=" + rig.File(t, "conditions", "1 busy\n3 busy\n")
	for _, test := range []struct {
		flags  []string
		status int
		texts  []string
	}{
		{[]string{"--simulate", occupied, "--nproc-per-node", "gpu"}, 1, []string{"gpu:1 (busy", "gpu:3 (busy", "--allow-busy"}},
		{[]string{"--simulate", "gpu=2", "--nproc-per-node", "2", "--devices-per-proc", "2"}, 1, []string{"lower --nproc-per-node"}},
		{[]string{"--nproc-per-node", "3", "--parallel", "tp=2"}, 2, []string{"world size 3", "tp 2"}},
		{[]string{"--standalone", "--nnodes", "2"}, 2, []string{"--standalone", "--rdzv-endpoint"}},
		{[]string{"-o", "json"}, 2, []string{"--output", "--log-format"}},
		{[]string{"--token-file", "token"}, 2, []string{"--token-file", "COORD_SECRET"}},
		{[]string{"--config", rig.File(t, "settings.yaml", "nnode_count: 2\n")}, 2, []string{"nnode_count"}},
	} {
		j := rig.NewJob(t, test.flags...)
		rig.ExpectEnd(t, j.Start(), test.status, test.texts...)
		j.ExpectNoGeneration(1)
	}
}

func TestRunReadsPETVariablesAndUnderscores(t *testing.T) {
	t.Parallel()
	j := rig.NewJob(t, "--max_restarts=4", "--rdzv_id", "typed").
		With("PET_NPROC_PER_NODE=2", "PET_ROLE=trainer", "PET_RDZV_ID=overridden", "PET_STANDALONE=1")
	launcher := j.Start()
	j.Expect(1, "RANK", "0", "1")
	j.Expect(1, "ROLE_NAME", "trainer")
	j.Expect(1, "TORCHELASTIC_MAX_RESTARTS", "4")
	j.Expect(1, "COORD_JOB", "typed")
	j.Succeed(launcher)
}

func TestRunGivesAScriptToPython(t *testing.T) {
	t.Parallel()
	python := rig.File(t, "python3", "#!/bin/sh\necho \"$0\" \"$@\"\n")
	other := rig.File(t, "other", "#!/bin/sh\necho \"$0\" \"$@\"\n")
	script := rig.File(t, "train.py", "")
	j := rig.NewJob(t).With("PYTHON_EXEC=", "PATH="+filepath.Dir(python))
	j.Command = []string{script, "--nnodes", "9", "--help", "--", "-m"}
	for interpreter, j := range map[string]*rig.Job{python: j, other: j.With("PYTHON_EXEC=" + other)} {
		if got, want := j.Start().Succeed(), interpreter+" -u "+strings.Join(j.Command, " ")+"\n"; got != want {
			t.Errorf("ran %q, want %q", got, want)
		}
	}
}

func TestRunKeepsTheSecretFromWorkers(t *testing.T) {
	t.Parallel()
	secret := trust.Generate()
	file := rig.File(t, "secret", secret)
	for _, variable := range []string{"COORD_SECRET=" + secret, "COORD_SECRET_FILE=" + file} {
		// The worker's parent is looked at too, since a worker can read its environment.
		j := rig.NewHostedJob(t, "1").Script(`env; cat /proc/$PPID/environ`).With(variable)
		seen := j.Start().Succeed()
		if !strings.Contains(seen, "COORD_AGENT=") || strings.Contains(seen, secret) || strings.Contains(seen, file) {
			t.Errorf("given %s, a worker sees:\n%s", variable, seen)
		}
	}
}

func TestRunKeepsLinesWhole(t *testing.T) {
	t.Parallel()
	// Every worker has half of a line out before any finishes one. The second line outgrows a pipe.
	j := rig.NewJob(t, "--nproc-per-node", "3").Script(`
		printf "<$RANK"; touch "$DIR/half-$RANK"
		await half-0; await half-1; await half-2
		echo "$RANK>"
		head -c 200000 /dev/zero | tr '\0' $RANK; echo
		printf "unfinished $RANK"`)
	got := strings.Split(strings.TrimSuffix(j.Start().Succeed(), "\n"), "\n")
	var want []string
	for _, rank := range []string{"0", "1", "2"} {
		want = append(want, "<"+rank+rank+">", strings.Repeat(rank, 200000), "unfinished "+rank)
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("the lines begin %.20q", got)
	}
}

func TestRunPassesSignalsOn(t *testing.T) {
	t.Parallel()
	j := rig.NewJob(t, "--nproc-per-node", "2", "--shutdown-timeout", "600").Script(`
		trap 'echo "rank $RANK got USR1"' USR1
		trap 'echo "rank $RANK got TERM"; await saved; echo "rank $RANK has saved"; exit 1' TERM` + rig.Puppet)
	launcher := j.Start()
	j.Workers(1)
	for _, signal := range []struct {
		number syscall.Signal
		name   string
	}{{syscall.SIGUSR1, "USR1"}, {syscall.SIGTERM, "TERM"}} {
		launcher.Signal(signal.number)
		launcher.Await("rank 0 got " + signal.name)
		launcher.Await("rank 1 got " + signal.name)
	}
	j.Write("saved", "")
	rig.ExpectEnd(t, launcher, 128+int(syscall.SIGTERM), "stopped by signal 15")
	if strings.Count(launcher.Stdout(), "has saved") != 2 {
		t.Error("the workers were not given their grace")
	}
}

func TestRunKillsWorkersAfterTheGrace(t *testing.T) {
	t.Parallel()
	j := rig.NewJob(t, "--shutdown-timeout", "1").Script(`trap '' INT` + rig.Puppet)
	launcher := j.Start()
	worker := j.Workers(1)[0]
	launcher.Signal(syscall.SIGINT)
	rig.ExpectEnd(t, launcher, 128+int(syscall.SIGINT))
	if rig.Lives(worker["PID"]) {
		t.Error("the worker has outlived its launcher")
	}
}

func TestRunLeavesNoDescendant(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*rig.Job, *rig.Process){
		"kill -9": func(_ *rig.Job, launcher *rig.Process) { launcher.Kill() },
		"failure": func(j *rig.Job, launcher *rig.Process) { j.Exit(1, 0, 3); rig.ExpectEnd(j.T, launcher, 3) },
	} {
		t.Run(name, func(t *testing.T) {
			// Beside a child there is a daemon: an orphan, in a session of its own, deaf to SIGTERM.
			j := rig.NewJob(t).Script(`
				sleep 300 &
				export CHILD=$! KEEPER=$PPID
				export DAEMON=$(setsid sh -c 'trap "" TERM; sleep 300 >/dev/null 2>&1 & echo $!')` + rig.Puppet)
			launcher := j.Start()
			worker := j.Workers(1)[0]
			family := []string{worker["PID"], worker["CHILD"], worker["DAEMON"], worker["KEEPER"]}
			if slices.ContainsFunc(family, func(pid string) bool { return !rig.Lives(pid) }) {
				t.Fatalf("not all of %q are running", family)
			}
			end(j, launcher)
			rig.Eventually(t, "the launcher's processes and files to go", func() error {
				if i := slices.IndexFunc(family, rig.Lives); i >= 0 {
					return fmt.Errorf("%s of %q is running", family[i], family)
				}
				if left, _ := os.ReadDir(worker["TMPDIR"]); len(left) > 0 {
					return fmt.Errorf("%v is left", left)
				}
				return nil
			})
		})
	}
}
