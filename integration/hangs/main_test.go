//go:build linux

package hangs

import (
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
