//go:build linux && frameworks

package frameworks

import (
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
