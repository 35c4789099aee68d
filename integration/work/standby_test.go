//go:build linux

package work

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// The library notes the generation in which it was really imported.
const (
	library = `import ctypes
getenv = ctypes.CDLL(None).getenv
getenv.restype = ctypes.c_char_p
LOADED_IN = getenv(b"COORD_GENERATION").decode()
`
	importer = `import os, time, library
env = os.environ
print(f"rank {env['RANK']} of generation {env['COORD_GENERATION']} imported in {library.LOADED_IN}")
while not os.path.exists(env["DIR"] + "/succeed"):
    time.sleep(0.1)
`
)

func TestMembersAndSparesStartWarm(t *testing.T) {
	s := newSite(t, "a", "b", "c", "d")
	packages := filepath.Join(t.TempDir(), "site-packages")
	rig.Must(t, os.Mkdir(packages, 0o700))
	rig.Must(t, os.WriteFile(filepath.Join(packages, "library.py"), []byte(library), 0o600))
	s.job = s.job.Running(rig.File(t, "main.py", importer)).With("PYTHONPATH=" + packages)
	s.Submit("llama", "nodes: 3, spares: 1, procs_per_node: 1")
	a, b, spare := s.work("a"), s.work("b"), s.work("d")
	off := s.start("c", []string{"work", "--job", "llama", "--warm", "off"})
	b.Await("rank 1 of generation 1")
	s.job.AwaitStandbys(a)
	s.job.AwaitStandbys(spare)

	s.Ctl("drain", "b").Succeed()
	for rank, supervisor := range []*rig.Process{a, spare, off} {
		supervisor.Await(fmt.Sprintf("rank %d of generation 2", rank))
		loadedIn := 1
		if supervisor == off {
			loadedIn = 2
		}
		if output := supervisor.Stdout(); !strings.Contains(output, fmt.Sprint("generation 2 imported in ", loadedIn)) {
			t.Errorf("rank %d should have had its library from generation %d:\n%s%s", rank, loadedIn, output, supervisor.Stderr())
		}
	}
	s.Equal("a standby's output", s.Ctl("logs", "--rank", "1").Succeed(), "rank 1 of generation 2 imported in 1\n")
	if stack := s.Ctl("stacks", "--rank", "1").Succeed(); !strings.Contains(stack, "main.py:") || strings.Contains(stack, "script.py") {
		t.Errorf("a standby's stack should be its script's alone:\n%s", stack)
	}
	s.job.Succeed(a, b, spare, off)
	rig.ExpectEnd(t, s.start("a", []string{"work", "--warm", "on"}), 2, `--warm "on" is neither auto nor off`)
}
