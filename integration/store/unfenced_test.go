//go:build linux && system

package store

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/history"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// TestSystemCheckerCatchesAnUnfencedLeader shows that the checker can fail on the real binaries.
func TestSystemCheckerCatchesAnUnfencedLeader(t *testing.T) {
	tr, relay, _ := delayLeadersWrite(t, buildUnfencedCoordd(t))
	relay.letGo()
	rig.Eventually(t, "the checker to object", func() error {
		broken := tr.History.Check()
		if !slices.ContainsFunc(broken, func(v history.Violation) bool { return v.Promise == 5 }) {
			return errors.New("it has not seen a generation go down")
		}
		t.Log(broken)
		return nil
	})
}

// buildUnfencedCoordd builds a coordd whose writes compare neither the leader's key nor the previous head.
func buildUnfencedCoordd(t *testing.T) string {
	const fence = "append(conditions, unchanged(leader, w.fence))"
	path := rig.Root("internal", "etcdstore", "commit.go")
	source, err := os.ReadFile(path)
	if err != nil || strings.Count(string(source), fence) != 1 {
		t.Fatalf("%s no longer has the fence as %s: %v", path, fence, err)
	}
	overlay, err := json.Marshal(map[string]map[string]string{
		"Replace": {path: rig.File(t, "commit.go", strings.Replace(string(source), fence, "nil", 1))},
	})
	if err != nil {
		t.Fatal(err)
	}
	return rig.Build(t, "-overlay", rig.File(t, "overlay.json", string(overlay)), "./cmd/coordd")
}
