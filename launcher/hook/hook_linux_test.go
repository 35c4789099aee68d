package hook

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// python returns the interpreter itself, and not a version manager's wrapper of it.
func python(t *testing.T) string {
	t.Helper()
	path, err := exec.Command("python3", "-c", "import sys; print(sys.executable, end='')").Output()
	if err != nil {
		t.Skipf("there is no python3: %v", err)
	}
	return string(path)
}

func TestAScriptSeesNoTraceOfTheHook(t *testing.T) {
	t.Parallel()
	interpreter, site := python(t), t.TempDir()
	if err := os.WriteFile(filepath.Join(site, "sitecustomize.py"), []byte("print('the real one')"), 0o600); err != nil {
		t.Fatal(err)
	}
	const script = `import os, sys
print(sorted(os.environ.items()), sys.path, sys.modules.get("sitecustomize"), sep="\n")
sys.exit("_rankcoord_hook" in sys.modules and 7)`
	for name, c := range map[string]struct {
		env     []string
		wrapper string
	}{
		"unset":                {},
		"empty":                {env: []string{"PYTHONPATH="}},
		"a real sitecustomize": {env: []string{"PYTHONPATH=/a::" + site}},
		"a wrapper adds":       {env: []string{"PYTHONPATH=/a"}, wrapper: "export PYTHONPATH=/b:$PYTHONPATH:/c;"},
		"a wrapper sets":       {wrapper: "export PYTHONPATH=/b:$PYTHONPATH;"},
	} {
		t.Run(name, func(t *testing.T) {
			run := func(env []string, status int) string {
				cmd := exec.Command("/bin/sh", "-c", c.wrapper+`"$@"`, "-", interpreter, "-c", script)
				cmd.Env, cmd.Dir = append(env, "A=1"), "/"
				output, _ := cmd.CombinedOutput()
				if got := cmd.ProcessState.ExitCode(); got != status {
					t.Fatalf("status %d, want %d: %s", got, status, output)
				}
				return string(output)
			}
			hooked, err := Install(c.env)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(run(c.env, 0), run(hooked, 7)); diff != "" {
				t.Errorf("the hook shows (-without +with):\n%s", diff)
			}
		})
	}
}

func TestAPartThatFailsCostsOneLine(t *testing.T) {
	t.Parallel()
	cmd := exec.Command(python(t), "-c", "print('ran')")
	var err error
	if cmd.Env, err = Install([]string{"COORD_HOOK_STANDBY=nonsense"}); err != nil {
		t.Fatal(err)
	}
	output, err := cmd.CombinedOutput()
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	if err != nil || len(lines) != 2 || !strings.Contains(lines[0], "without its standby") || lines[1] != "ran" {
		t.Errorf("got %q, %v", output, err)
	}
}
