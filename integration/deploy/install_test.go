//go:build linux && system

package deploy

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

const pythonWorker = `import rankcoord; me = rankcoord.fetch(); print("rank", me.rank, "of", me.world_size)`

var programs = []string{"coordd", "coord-agent", "coordctl"}

func TestSystemInstallFromMakeDist(t *testing.T) {
	dist, name := t.TempDir(), "rankcoord-v1.2.3-linux-"+runtime.GOARCH
	rig.Tool(t, rig.Root(), "make", "dist", "DIST_TARGETS=host", "DIST_DIR="+dist, "VERSION=v1.2.3")
	wheels, _ := filepath.Glob(filepath.Join(dist, "rankcoord-1.2.3-py3-none-manylinux_2_28_*.whl"))
	checked := rig.Tool(t, dist, "sha256sum", "--check", "SHA256SUMS")
	if len(wheels) != 1 || !strings.Contains(checked, name+".tar.gz: OK") || !strings.Contains(checked, ".whl: OK") {
		t.Fatalf("SHA256SUMS covers\n%swant one archive and one wheel", checked)
	}
	env := pipInstall(t, wheels[0])
	checkEnvironment(t, env, "v1.2.3")

	rig.Tool(t, dist, "tar", "-xzf", name+".tar.gz")
	unpacked := filepath.Join(dist, name)
	rig.Tool(t, unpacked, "ls", "README.md", "docs/deploying.md", "configs/systemd/coordd.service")
	for _, program := range programs {
		rig.Tool(t, unpacked, "cmp", filepath.Join("bin", program), filepath.Join(env, "bin", program))
	}
	t.Run("on glibc 2.28", func(t *testing.T) { checkOldGlibc(t, filepath.Join(env, "bin")) })
}

// pip's clone has what is committed, and nothing else of the checkout.
func TestSystemInstallFromAGitURL(t *testing.T) {
	commit := strings.TrimSpace(rig.Tool(t, rig.Root(), "git", "rev-parse", "HEAD"))
	version := strings.TrimSpace(rig.Tool(t, rig.Root(), "git", "describe", "--tags", "--always", "--abbrev=7"))
	checkEnvironment(t, pipInstall(t, "git+file://"+rig.Root()+"@"+commit), version)
}

func TestSystemInstallThePackageAlone(t *testing.T) {
	// From a copy, since setuptools writes beside the sources.
	dir, python := t.TempDir(), rig.Python(t)
	rig.Tool(t, dir, "cp", "-r", rig.Root("python"), ".")
	rig.Tool(t, dir, python, "-m", "pip", "install", "--no-index", "--no-build-isolation", "--target", "site", "./python")
	rig.Tool(t, filepath.Join(dir, "site"), python, "-c", "import rankcoord; rankcoord.torch.device_mesh")
}

// pipInstall returns a new virtual environment that has one thing installed, with no package index.
func pipInstall(t *testing.T, what string) (env string) {
	env = t.TempDir()
	rig.Tool(t, env, rig.Python(t), "-m", "venv", "--without-pip", ".")
	rig.Tool(t, env, rig.Python(t), "-m", "pip", "--python", env, "install", "--no-index", "--no-cache-dir", what)
	return env
}

func checkEnvironment(t *testing.T, env, version string) {
	t.Helper()
	for _, program := range programs {
		if got := rig.Tool(t, env, "./bin/"+program, "--version"); !strings.Contains(got, version) {
			t.Errorf("%s reports %q, want %s", program, got, version)
		}
	}
	installedJob(t, env, "./bin/python", "-c", pythonWorker)

	// The environment is not activated, and no other Python has the package.
	j := rig.NewJob(t, "--nproc-per-node", "2").Running(rig.File(t, "worker.py", pythonWorker))
	j.Launcher = []string{filepath.Join(env, "bin", "coordctl"), "run"}
	j.Contains(j.Start().Succeed(), "rank 0 of 2", "rank 1 of 2")
}

// installedJob has the three programs in dir's bin run a job of two workers, which print their ranks.
func installedJob(t *testing.T, dir string, worker ...string) {
	t.Helper()
	coordinator, agent := rig.Addr(t), rig.Addr(t)
	env := append(rig.Env(t), "COORD_COORDINATOR="+coordinator, "COORD_AGENT="+agent)
	start := func(program string, args ...string) *rig.Process {
		return rig.Program{Argv: append([]string{"./bin/" + program}, args...), Env: env, Dir: dir}.Start(t)
	}
	start("coordctl", "secret", "new").Succeed()
	start("coordd", "--listen", coordinator).Await("msg=serving")
	start("coord-agent", "--listen", agent, "--simulate", "gpu=2").Await("msg=registered")
	start("coordctl", "submit", rig.File(t, "job.yaml", "{name: first, nodes: 1}"), "--wait").Succeed()
	for _, rank := range []string{"0", "1"} {
		got := start("coordctl", append([]string{"env", "first", "--local-rank", rank, "--"}, worker...)...).Succeed()
		if want := "rank " + rank + " of 2\n"; got != want {
			t.Errorf("a worker printed %q, want %q", got, want)
		}
	}
}
