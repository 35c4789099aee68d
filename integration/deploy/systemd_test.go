//go:build linux && system

package deploy

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

func TestSystemUnitsPassSystemdsOwnCheck(t *testing.T) {
	for _, file := range configFilesUnder(t, "configs/systemd", ".service") {
		name := filepath.Base(file)
		unit := rig.File(t, name, strings.ReplaceAll(rig.Text(t, file), "/usr/local/bin", filepath.Dir(rig.Binary("coordd"))))
		verify := rig.Start(t, rig.Env(t), "systemd-analyze", "verify", unit)
		verify.Succeed()
		// It only warns of a key that it does not know, or a value that it cannot read.
		if strings.Contains(verify.Stderr(), name+":") {
			t.Errorf("systemd says of %s:\n%s", name, verify.Stderr())
		}
	}
}
