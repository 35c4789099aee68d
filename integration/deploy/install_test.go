//go:build linux && system

package deploy

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

func TestSystemInstallFromAnArchive(t *testing.T) {
	python := rig.Python(t)
	dist, name := t.TempDir(), "rankcoord-v1.2.3-linux-"+runtime.GOARCH
	rig.Tool(t, dist, "env", "DIST_TARGETS=host", "DIST_DIR="+dist, "VERSION=v1.2.3", "PYTHON="+python, rig.Root("scripts/dist.sh"))

	wheels, _ := filepath.Glob(filepath.Join(dist, "rankcoord-*-py3-none-any.whl"))
	checked := rig.Tool(t, dist, "sha256sum", "--check", "SHA256SUMS")
	if len(wheels) != 1 || !strings.Contains(checked, name+".tar.gz: OK") || !strings.Contains(checked, ".whl: OK") {
		t.Fatalf("SHA256SUMS covers\n%swant one archive and one wheel", checked)
	}
	rig.Tool(t, dist, "tar", "-xzf", name+".tar.gz")
	installed := filepath.Join(dist, name)
	rig.Tool(t, installed, "ls", "README.md", "docs/deploying.md", "configs/systemd/coordd.service")
	for _, program := range []string{"coordd", "coord-agent", "coordctl"} {
		if got := rig.Tool(t, installed, "./bin/"+program, "--version"); !strings.Contains(got, "v1.2.3") {
			t.Errorf("%s reports %q, want v1.2.3", program, got)
		}
	}

	site := t.TempDir()
	rig.Tool(t, dist, python, "-m", "pip", "install", "--no-index", "--target", site, wheels[0])
	installedJob(t, installed, "env", "PYTHONPATH="+site, python, "-c", `import rankcoord; me = rankcoord.fetch(); print("rank", me.rank, "of", me.world_size)`)
}

// The clone has what is committed, and nothing else of the checkout.
func TestSystemInstallFromAGitURL(t *testing.T) {
	clone := t.TempDir()
	rig.Tool(t, clone, "git", "clone", "--quiet", "--depth=1", "file://"+rig.Root(), ".")
	rig.Tool(t, clone, "make", "build")
	installedJob(t, clone, "sh", "-c", `echo "rank $RANK of $WORLD_SIZE"`)
}

// No test builds the image, so this is what shows that its build would find every package.
func TestSystemInstallDockerContextHasEveryPackage(t *testing.T) {
	allowed := rig.Text(t, rig.Root(".dockerignore"))
	for path := range strings.FieldsSeq(rig.Tool(t, rig.Root(), "go", "list", "-deps", "./cmd/...")) {
		if own, ok := strings.CutPrefix(path, "github.com/rankcoord/rankcoord/"); ok {
			if top, _, _ := strings.Cut(own, "/"); !strings.Contains(allowed, "\n!"+top+"\n") {
				t.Errorf(".dockerignore leaves out %s", own)
			}
		}
	}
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
