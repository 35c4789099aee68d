//go:build linux

package work

import (
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
