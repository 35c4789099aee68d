//go:build unix

package cmdline

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/internal/jobfile"
	"github.com/rankcoord/rankcoord/internal/ports"
)

// inStep is the second task of a Slurm step on three nodes.
const inStep = "SLURM_JOB_ID=10 SLURM_STEP_ID=2 SLURM_STEP_NODELIST=gpu[01-03] SLURM_STEP_NUM_TASKS=3 SLURM_NODEID=1 "

// inPod is the last of three pods of Volcano's.
const inPod = "MASTER_ADDR=job-master-0.job MASTER_PORT=23456 WORLD_SIZE=3 RANK=2 "

func TestWaysToACoordinator(t *testing.T) {
	check(t, func(l *Launch) string {
		way := map[Way]string{Standalone: "standalone", Hosted: "hosted ", Standing: "standing "}[l.Way]
		return way + l.Address + optional("host", l.IsHost) + optional("rank", l.NodeRank)
	}, map[string]string{
		"t.py": "standalone",
		"--standalone --rdzv-endpoint a:1 --rdzv-backend etcd t.py":                   "standalone",
		"--master_port 29501 t.py":                                                    "standalone",
		"--rdzv-backend c10d --rdzv-endpoint localhost:0 t.py":                        "standalone",
		"--nnodes 2 --rdzv_endpoint a t.py":                                           "hosted a:29400",
		"--nnodes 2 --rdzv-endpoint [::1]:7 --rdzv-conf is_host=yes t.py":             "hosted [::1]:7 host=true",
		"--nnodes 2 --rdzv-endpoint a:7 --node-rank 1 t.py":                           "hosted a:7 rank=1",
		"--nnodes 2 --rdzv-endpoint a:7 --rdzv-backend static --node-rank 1 t.py":     "hosted a:7 host=false rank=1",
		"--nnodes 2 --rdzv-backend c10d t.py":                                         "hosted localhost:29400",
		"--nnodes 2 --rdzv-backend c10d --rdzv-endpoint a --node-rank 5 t.py":         "hosted a:29400",
		"--nnodes 1:4 --rdzv-backend c10d --rdzv-endpoint localhost:0 t.py":           "standalone",
		"--standalone --node-rank 3 t.py":                                             "standalone",
		"--rdzv-backend c10d --rdzv-endpoint /tmp/x --rdzv-conf store_type=file t.py": "standalone",
		inPod + "t.py":                                                      "hosted job-master-0.job:23456 host=false rank=2",
		inPod + "--nnodes 3 --node-rank 0 t.py":                             "hosted job-master-0.job:23456 host=true rank=0",
		inPod + "--nnodes 1 t.py":                                           "standalone",
		inPod + "--standalone t.py":                                         "standalone",
		inPod + "LOCAL_RANK=0 t.py":                                         "standalone",
		inPod + "SLURM_JOB_ID=1 t.py":                                       "standalone",
		inPod + "MASTER_ADDR=localhost t.py":                                "standalone",
		inStep + "SLURM_STEP_NUM_TASKS=24 --standalone t.py":                "standalone",
		inStep + "SLURM_STEP_NUM_TASKS=24 --nnodes 1 t.py":                  "standalone",
		inStep + "SLURM_STEP_NUM_TASKS=6 --nnodes 6 --rdzv-endpoint a t.py": "hosted a:29400",
		"--nnodes 2 --node_rank 0 t.py":                                     "hosted 127.0.0.1:29500 host=true rank=0",
		"--nnodes 2 --master-addr a --master-port 7 --node-rank 1 t.py":     "hosted a:7 host=false rank=1",
		"PET_NNODES=2 PET_MASTER_ADDR=a PET_NODE_RANK=1 --node-rank 0 t.py": "hosted a:29500 host=true rank=0",
		"PET_STANDALONE=0 PET_RDZV_ENDPOINT=a:7 t.py":                       "hosted a:7",
		"--coordinator a,b t.py":                                            "standing a,b",
		"COORD_COORDINATOR=c PET_RDZV_ENDPOINT=a:7 t.py":                    "standing c",
		"COORD_COORDINATOR=c --standalone t.py":                             "standalone",
		"COORD_COORDINATOR=c --rdzv-endpoint a:7 t.py":                      "hosted a:7",
		inStep + "t.py": "hosted gpu01:20372 host=false",
		inStep + "SLURM_NODEID=0 --master-port 7 t.py":               "hosted gpu01:7 host=true",
		inStep + "--rdzv-endpoint a:7 t.py":                          "hosted a:7",
		inStep + "--nnodes 1 t.py":                                   "standalone",
		inStep + "--standalone t.py":                                 "standalone",
		inStep + "SLURM_STEP_NODELIST=a SLURM_STEP_NUM_TASKS=1 t.py": "standalone",
	})
}

func TestJobAndWorkers(t *testing.T) {
	check(t, func(l *Launch) string {
		fewest, most := l.Job.Size()
		name, _, _ := strings.Cut(l.Job.Name, "run-")
		return fmt.Sprintf("%s %d:%d procs=%v restarts=%d node=%s", name, fewest, most, l.Procs, *l.Job.MaxRestarts, l.NodeName)
	}, map[string]string{
		"t.py": " 1:1 procs={1  false} restarts=0 node=",
		"--nnode=2:4 --nproc 8 --max_restarts=5 t.py":      "none 2:4 procs={8  false} restarts=5 node=",
		"PET_NPROC_PER_NODE=auto PET_RDZV_ID=x t.py":       "x 1:1 procs={0  true} restarts=0 node=",
		"COORD_JOB=x --nnodes 2 --nproc-per-node gpu t.py": "none 2:2 procs={0 gpu false} restarts=0 node=",
		"COORD_JOB=x --coordinator c --nproc cpu t.py":     "x 1:1 procs={0 cpu true} restarts=0 node=",
		"-f job.yaml t.py": "llama 4:4 procs={8  false} restarts=3 node=",
		"-f job.yaml --nnodes 2 --max-restarts 0 t.py":                  "llama 2:2 procs={8  false} restarts=0 node=",
		"-f unsized.yaml t.py":                                          "llama 1:1 procs={0  false} restarts=0 node=",
		inStep + "-f unsized.yaml t.py":                                 "llama 3:3 procs={0  false} restarts=0 node=gpu02",
		inStep + "t.py":                                                 "slurm-10-2 3:3 procs={0  false} restarts=0 node=gpu02",
		inStep + "--nnodes 2 --nproc 4 --rdzv-id x t.py":                "x 2:2 procs={4  false} restarts=0 node=gpu02",
		inStep + "SLURM_STEP_ID= t.py":                                  " 1:1 procs={1  false} restarts=0 node=",
		inStep + "SLURM_STEP_ID=4294967290 t.py":                        " 1:1 procs={1  false} restarts=0 node=",
		inStep + "ENVIRONMENT=BATCH SLURMD_NODENAME=gpu02 t.py":         "slurm-10-2 3:3 procs={0  false} restarts=0 node=gpu02",
		inStep + "ENVIRONMENT=BATCH SLURMD_NODENAME=gpu09 t.py":         " 1:1 procs={1  false} restarts=0 node=",
		inStep + "ENVIRONMENT=BATCH SLURM_JOB_NODELIST=gpu[02-05] t.py": " 1:1 procs={1  false} restarts=0 node=",
		inStep + "--nnodes 1 --coordinator c t.py":                      "slurm-10-2-gpu02 1:1 procs={0  false} restarts=0 node=gpu02",
		inStep + "--nnodes 1 --coordinator c --rdzv-id x t.py":          "x-gpu02 1:1 procs={0  false} restarts=0 node=gpu02",
	})
}

func TestAForgottenSrunIsWarnedOf(t *testing.T) {
	const batch = "SLURM_JOB_ID=10 SLURM_JOB_NUM_NODES=3 "
	check(t, func(l *Launch) string { return fmt.Sprint(len(l.Warnings)) }, map[string]string{
		batch + "t.py":                       "1",
		batch + "-f unsized.yaml t.py":       "1",
		batch + "SLURM_JOB_NUM_NODES=1 t.py": "0",
		batch + inStep + "t.py":              "0",
		batch + "--nnodes 1 t.py":            "0",
		batch + "--standalone t.py":          "0",
		batch + "-f job.yaml t.py":           "0",
		batch + "--rdzv-endpoint a t.py":     "0",
	})
}

func TestWhatTorchrunIgnoresIsWarnedOfIfItLooksLikeAMistake(t *testing.T) {
	const elastic = "--nnodes 1:2 --rdzv-backend c10d "
	check(t, func(l *Launch) string {
		fewest, _ := l.Job.Size()
		return fmt.Sprint(len(l.Warnings), fewest, l.JoinTimeout)
	}, map[string]string{
		elastic + "--node-rank 0 t.py":                       "0 1 10m0s",
		elastic + "--node-rank 1 t.py":                       "1 1 10m0s",
		"PET_NODE_RANK=1 " + elastic + "t.py":                "0 1 10m0s",
		"--nnodes 1:2 --node-rank 1 t.py":                    "1 2 10m0s",
		"--node-rank 1 t.py":                                 "1 1 10m0s",
		"--rdzv-conf protocol=https,join_timeout=9 t.py":     "1 1 9s",
		elastic + "--rdzv-conf timeout=9 t.py":               "1 1 10m0s",
		elastic + "--rdzv-conf timeout=3600 t.py":            "0 1 1h0m0s",
		"--signals-to-handle SIGKILL,USR1,SIGUSR2 t.py":      "2 1 10m0s",
		"TORCHELASTIC_HEALTH_CHECK_PORT=8080 t.py":           "1 1 10m0s",
		"TORCHELASTIC_ENABLE_FILE_TIMER=1 t.py":              "0 1 10m0s",
		"--logs-specs mine --event-log-handler console t.py": "2 1 10m0s",
	})
}

func TestCommand(t *testing.T) {
	check(t, func(l *Launch) string { return strings.Join(l.ArgsOf(1), " ") }, map[string]string{
		"t.py --nnodes 9 -m -- x":            "python3 -u t.py --nnodes 9 -m -- x",
		"PYTHON_EXEC=pypy -m pkg -h":         "pypy -u -m pkg -h",
		"t.py -- --layers=4 --":              "python3 -u t.py --layers=4 --",
		"-m job -- --layers=4":               "python3 -u -m job --layers=4",
		"-- t.py -- x":                       "python3 -u t.py -- x",
		"-- -X dev t.py":                     "python3 -u -X dev t.py",
		"env -- x":                           "env -- x",
		"./tool":                             "python3 -u ./tool",
		"./plain":                            "python3 -u ./plain",
		"pypy":                               "python3 -u pypy",
		"run.sh":                             "run.sh",
		"./binary":                           "./binary",
		"t.py $local_rank $$ $${local_rank}": "python3 -u t.py 1 $ ${local_rank}",
		"env $local_rank $$ ${local_rank}":   "env $local_rank $$ 1",
		"bare":                               "python3 -u bare",
		"--run-path ./run.sh":                "python3 -u ./run.sh",
		"--no_python ./t.py":                 "./t.py",
		"./run.sh":                           "./run.sh",
		"env -i":                             "env -i",
	})
}

func TestTimeouts(t *testing.T) {
	check(t, func(l *Launch) string {
		return fmt.Sprint(l.JoinTimeout, l.FailureTimeout, l.ReadTimeout, l.Grace, optional("last_call", (*time.Duration)(l.Job.LastCall)))
	}, map[string]string{
		"t.py": "10m0s 5s 5s 30s",
		"--rdzv-conf keep_alive_interval=3600,keep_alive_max_attempt=10000 t.py": "10m0s 1h0m0s 1h0m0s 30s",
		"--nnodes 1:2 t.py": "10m0s 5s 5s 30s last_call=30s",
		"--nnodes 1:2 --rdzv-conf join_timeout=9,last_call_timeout=1,read_timeout=2m t.py":   "9s 5s 2m0s 30s last_call=1s",
		"TORCH_ELASTIC_SHUTDOWN_TIMEOUT=7 --rdzv-conf timeout=60,keep_alive_interval=2 t.py": "1m0s 6s 6s 7s",
		"TORCH_ELASTIC_SHUTDOWN_TIMEOUT=7 --shutdown-timeout 0 --failure-timeout 2s t.py":    "10m0s 2s 2s 0s",
	})
}

func TestLogsAndSignals(t *testing.T) {
	check(t, func(l *Launch) string {
		return fmt.Sprint(l.Logs.Redirects, l.Logs.Tee, l.Logs.Shown, l.Logs.Duplicate, len(l.StopSignals))
	}, map[string]string{
		"-r 3 -t 0:1,2:2 --local_ranks_filter 0,2 t.py":                              "{3 map[]} {0 map[0:1 2:2]} [0 2] map[1:[] 2:[]] 4",
		"--duplicate-stderr-filters a,,b,c --signals-to-handle SIGUSR1,SIGTERM t.py": "{0 map[]} {0 map[]} [] map[1:[] 2:[a,b c]] 5",
	})
}

func TestRefusalsNameTheirCause(t *testing.T) {
	workplace(t)
	for line, want := range map[string]string{
		"":                                       "nothing to run",
		"missing.py":                             `script "missing.py"`,
		"missing":                                `cannot run "missing"`,
		"PYTHON_EXEC=python9 t.py":               "PYTHON_EXEC",
		"-m --no-python x":                       "--no-python",
		"--rdzv t.py":                            "unknown flag",
		"--nnodes 3:2 t.py":                      "--nnodes",
		"--nnodes 99999999 t.py":                 "limit of 65536",
		"--nproc-per-node 0 t.py":                "--nproc-per-node",
		"--nproc-per-node xpu t.py":              "Intel",
		"PET_MAX_RESTARTS=many t.py":             "PET_MAX_RESTARTS",
		"--max-restarts -1 t.py":                 "--max-restarts",
		"--standalone --nnodes 2 t.py":           "--standalone runs on one node",
		"--standalone --coordinator c t.py":      "give one of them",
		"--nnodes 2 --rdzv-endpoint a:0 t.py":    "port 0",
		"--nnodes 2 --rdzv-endpoint a:b t.py":    "--rdzv-endpoint",
		"--nnodes 2 --master-port 70000 t.py":    "--master-port",
		"--nnodes 2 --rdzv-backend etcd-v2 t.py": "--coordinator",
		"--nnodes 2 --node-rank 2 t.py":          "outside 0 to 1",
		"--rdzv-conf join_timeout=0 t.py":        "join_timeout",
		"--rdzv-conf is_host t.py":               "true or false",
		"--nnodes 2 --rdzv-backend c10d --rdzv-conf store_type=file t.py": "only tcp",
		"--tee 4 t.py":                             "--tee",
		"--local-ranks-filter a t.py":              "--local-ranks-filter",
		"--numa-binding near t.py":                 "--numa-binding",
		"--nnodes 2 --rdzv-endpoint :29400 t.py":   "has no host",
		"--shutdown-timeout -1 t.py":               "--shutdown-timeout",
		"--parallel tp=2 --mesh dp=-1 t.py":        "give one of them",
		"--keep-within tp t.py":                    "KIND=UNIT",
		"--framework caffe t.py":                   "framework",
		inStep + "SLURM_STEP_NUM_TASKS=24 t.py":    "--ntasks-per-node=1",
		inStep + "SLURM_STEP_NODELIST=gpu[1- t.py": "SLURM_STEP_NODELIST",
	} {
		if _, err := resolve(line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q in it", line, err, want)
		}
	}
}

func TestAnyIDMakesItsOwnJobName(t *testing.T) {
	seen := map[string]string{}
	for _, id := range []string{"plain", "a b", "a/b", "../..", "模型", "\xff", "-x", strings.Repeat("x", 500), strings.Repeat("x", 501)} {
		name := jobName(id)
		if err := jobfile.CheckName("job", name); err != nil {
			t.Errorf("%q: %v", id, err)
		}
		if other, taken := seen[name]; taken {
			t.Errorf("%q and %q are both %q", id, other, name)
		}
		seen[name] = id
	}
	if seen["plain"] != "plain" {
		t.Error("a valid name was changed")
	}
}

func TestAnInferredPortStaysInTheRange(t *testing.T) {
	for job := range uint64(20) {
		if port := (step{job: job}).port(ports.Range{First: 5000, Last: 5004}); port < 5000 || port > 5004 {
			t.Errorf("job %d has port %d", job, port)
		}
	}
}
