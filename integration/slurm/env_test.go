//go:build linux && system

package slurm

import (
	"slices"

	"github.com/rankcoord/rankcoord/internal/trust"
)

// A standing service has planned a job on the GPUs 2 and 3 of gpu1 and gpu2.
func envTellsOfOtherHardware(u *user) {
	u.env = append(slices.Clip(u.env), "COORD_COORDINATOR="+u.hosts["login"].IP, "COORD_SECRET="+trust.Generate())
	u.daemon("login", "coordd", "--listen=0.0.0.0", "--data-dir=/run/coordd", "--failure-timeout=1m")
	u.write("conditions", "0 busy\n1 busy\n")
	for _, node := range nodeNames[:3] {
		u.daemon(node, "coord-agent", "--data-dir=/run/agent", "--simulate=gpu=4,conditions=conditions")
	}
	u.write("job.yaml", "name: llama\nnodes: 2\nprocs_per_node: 2\nselect: {names: 'gpu[1-2]'}\n")
	u.awaitOutput("gpu3", "coordctl", "nodes")
	u.do("coordctl", "submit", "job.yaml", "--wait")

	worker := []string{"coordctl", "env", "llama", "--", "python", "train.py"}
	u.Refused(u.start(slices.Concat([]string{"srun", "--nodelist=gpu3"}, worker)...), 1,
		"picked different nodes", "gpu3 has no ranks in generation 1 of job llama", "--nodelist")
	u.Refused(u.start("srun", "--nodelist=gpu3", "coordctl", "env", "llama"), 1, "picked different nodes")
	u.Refused(u.start(slices.Concat([]string{"srun", "--nodelist=gpu1", "--gpus-per-node=2"}, worker)...), 1,
		"picked different devices", "the GPUs [0,1]", "rank 0 has gpu 2")
	tooFew := u.start("srun", "--nodelist=gpu1", "--gpus-per-node=8", "coordctl", "env", "llama")
	tooFew.Succeed()
	u.Contains(tooFew.Stderr(), "job llama has 4 ranks")

	// None of that has cost the job anything.
	u.write("finish", "")
	output := u.start(slices.Concat([]string{"srun", "--nodelist=gpu[1-2]", "--ntasks-per-node=2", "--gpus-per-node=8"}, worker)...).Succeed()
	u.Contains(output, "rank 0 of 4 on gpu1 trains in generation 1", "rank 3 of 4 on gpu2 has finished")
	u.awaitOutput("succeeded", "coordctl", "status", "llama")
}

// daemon runs a program on a host until the subtest ends.
func (u *user) daemon(host string, argv ...string) {
	u.on(host, slices.Concat([]string{"setpriv", "--pdeathsig=KILL"}, argv)...).Start(u.T)
}
