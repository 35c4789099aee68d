//go:build linux

package docs

import (
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
