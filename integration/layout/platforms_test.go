//go:build linux

package layout

import (
	"go/build"
	"os"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// The tests compile these packages for Linux, and `make cross` for Windows. Nothing but `make dist` does for macOS.
func TestWhatImportsEtcdHasNoFileForMacOSAlone(t *testing.T) {
	t.Parallel()
	for _, p := range listPackages(t).product(t) {
		if firstUnder(p.Deps, "go.etcd.io") == "" {
			continue
		}
		dir := rig.Root(p.ImportPath)
		files, err := os.ReadDir(dir)
		rig.Must(t, err)
		for _, file := range files {
			builtFor := func(system string) bool {
				target := build.Default
				target.GOOS = system
				built, err := target.MatchFile(dir, file.Name())
				rig.Must(t, err)
				return built
			}
			if builtFor("darwin") && !builtFor("linux") && !builtFor("windows") {
				t.Errorf("no check compiles %s/%s: move it to a package that does not import etcd", p.ImportPath, file.Name())
			}
		}
	}
}
