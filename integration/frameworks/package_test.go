//go:build linux && frameworks

package frameworks

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// withPackage returns a job whose workers run a Python that finds the checkout's package.
func withPackage(t *testing.T, python string, flags ...string) *rig.Job {
	return rig.NewJob(t, flags...).With("PYTHON_EXEC="+python, "PYTHONPATH="+rig.Root("python", "src"))
}

func TestFrameworksTensorParallelismWithFSDP2(t *testing.T) {
	j := withPackage(t, rig.Python(t))
	want := losses(rig.Start(t, j.Env, rig.Python(t), "testdata/unsharded.py").Succeed())

	j = j.Running(rig.Root("examples", "fsdp_tp.py"), "--steps", "3", "--checkpoint-dir", j.Dir)
	output := j.Start("--nproc-per-node", "4", "--mesh", "dp=-1,tp=2").Succeed()
	output += j.Start("--nproc-per-node", "2", "--parallel", "tp=2").Succeed()
	near := func(a, b float64) bool { return math.Abs(a-b) < 1e-5 }
	if got := losses(output); len(got) != 6 || !slices.EqualFunc(got, want, near) {
		t.Errorf("in one layout and, from its checkpoint, another, the losses are %v; unsharded they are %v", got, want)
	}
}

func losses(output string) (values []float64) {
	for _, match := range regexp.MustCompile(`loss (\d+\.\d+)`).FindAllStringSubmatch(output, -1) {
		value, _ := strconv.ParseFloat(match[1], 64) // the pattern admits only numbers
		values = append(values, value)
	}
	return values
}

func TestFrameworksMeshesInAnExistingProcessGroup(t *testing.T) {
	j := withPackage(t, rig.Python(t), "--nproc-per-node", "4", "--mesh", "pp=2,dp=-1,cp=2,fsdp=dp+cp", "--mesh", "ep=-1")
	output := j.Running("testdata/meshes.py").Start().Succeed()
	for rank := range 4 {
		j.Contains(output, fmt.Sprintf("rank %d has right meshes", rank))
	}
}

func TestFrameworksOneScriptUnderAnyLauncher(t *testing.T) {
	python := rig.Python(t)
	script := rig.File(t, "portable.py", `
import rankcoord, sys, torch, torch.distributed as dist
groups, mesh = rankcoord.torch.init(), rankcoord.torch.device_mesh()
count = torch.ones(1, dtype=int, device=rankcoord.torch.device())
dist.all_reduce(count, group=mesh.get_group("dp"))
try:
    groups["tp"]
except KeyError as err:
    sys.stdout.write(f"{count.item()} in {list(groups)}: {err}\n")
dist.barrier()
dist.destroy_process_group()
`)
	const advice = "`coordctl run --mesh dp=-1,tp=N`"
	j := withPackage(t, python, "--nproc-per-node", "2").Running(script).With("CUDA_VISIBLE_DEVICES=")
	j.Contains(j.Start().Succeed(), "2 in ['default_group']: job ", advice)
	j.Contains(rig.Start(t, j.Env, python, script).Succeed(), "1 in ['default_group']: this process", advice)
	j.Launcher = []string{python, "-m", "torch.distributed.run", "--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1"}
	j.Contains(j.Start().Succeed(), "2 in ['default_group']: this process", advice)
}

func TestFrameworksJAXInitialize(t *testing.T) {
	script := rig.File(t, "gather.py", `
import jax, rankcoord
from jax.experimental.multihost_utils import process_allgather
rankcoord.jax.initialize()
print(f"process {jax.process_index()} sees {process_allgather(jax.process_index()).tolist()}")
`)
	j := withPackage(t, rig.JAXPython(t), "--nproc-per-node", "2", "--framework", "jax").With("JAX_PLATFORMS=cpu")
	j.Contains(j.Running(script).Start().Succeed(), "process 0 sees [0, 1]", "process 1 sees [0, 1]")
}
