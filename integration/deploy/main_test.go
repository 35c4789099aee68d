//go:build linux

package deploy

import (
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
