//go:build linux && system

package deploy

import (
	"debug/elf"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/probe/standin"
)

// checkOldGlibc forms a job with the programs in bin, on glibc 2.28 and the GPUs of a stand-in NVML.
func checkOldGlibc(t *testing.T, bin string) {
	for _, program := range programs {
		checkSymbolVersions(t, filepath.Join(bin, program))
	}

	old := filepath.Join(strings.TrimSpace(rig.Tool(t, rig.Root(), "make", "--silent", "--no-print-directory", "sysroot")), "lib64")
	machine := standin.NVML(t).Machine(t, "gpus 2")
	coordinator := rig.Addr(t)
	env := append(append(rig.Env(t), machine.Env()...), "COORD_COORDINATOR="+coordinator, "OLD="+old)
	start := func(program string, args ...string) *rig.Process {
		// The old loader covers the machine's in a private mount namespace. Running
		// it as a command would not reach the child process that calls NVML.
		const script = `mount --bind "$OLD/ld-2.28.so" "$(ldd "$0" | grep -o "/[^ ]*ld-linux[^ ]*")" &&
			LD_LIBRARY_PATH="$OLD:$LD_LIBRARY_PATH" exec "$0" "$@"`
		return rig.Start(t, env, append([]string{"unshare", "--mount", "sh", "-c", script, filepath.Join(bin, program)}, args...)...)
	}
	start("coordctl", "secret", "new").Succeed()
	start("coordd", "--listen", coordinator).Await("msg=serving")
	start("coord-agent", "--listen", rig.Addr(t), "--device", "gpu").Await("msg=registered")
	c := rig.Checks{T: t}
	c.Contains(rig.Text(t, fmt.Sprintf("/proc/%d/maps", machine.PID())), "libc-2.28.so", "libnvidia-ml.so.1")
	start("coordctl", "submit", rig.File(t, "job.yaml", "{name: old, nodes: 1, procs_per_node: 2}"), "--wait").Succeed()
	c.Contains(start("coordctl", "ranks", "old", "-o", "json").Succeed(), "Stand-in GPU")
	c.Contains(start("coordctl", "probe").Succeed(), "Stand-in GPU")
}

// checkSymbolVersions covers the calls that no run makes, since they are bound only when first made.
func checkSymbolVersions(t *testing.T, program string) {
	t.Helper()
	file, err := elf.Open(program)
	rig.Must(t, err)
	defer file.Close()
	symbols, err := file.ImportedSymbols()
	rig.Must(t, err)
	for _, symbol := range symbols {
		var minor int
		if _, err := fmt.Sscanf(symbol.Version, "GLIBC_2.%d", &minor); minor > 28 || err != nil && !strings.HasPrefix(symbol.Name, "nvml") {
			t.Errorf("%s needs %s of version %q, which glibc 2.28 lacks", program, symbol.Name, symbol.Version)
		}
	}
}
