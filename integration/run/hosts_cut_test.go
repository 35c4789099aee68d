//go:build linux && system

package run

import (
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/netlab"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

func TestSystemRunReplacesAHostThatIsCutOff(t *testing.T) {
	t.Parallel()
	netlab.Run(t, func(net *netlab.Lab) {
		machines := []*netlab.Host{net.AddHost(), net.AddHost(), net.AddHost(), net.AddHost()}
		// Launchers must reach each other without the proxy, where nothing listens.
		j := rig.NewJob(t, "--nnodes", "3", "--rdzv-endpoint", machines[0].IP).With("COORD_FAILURE_TIMEOUT=3s", "HTTPS_PROXY=http://127.0.0.1:1", "NO_PROXY=", "no_proxy=").
			Script(`[ $RANK = 0 ] && while echo $COORD_GENERATION >> "$DIR/writes"; do sleep 0.05; done &` + rig.Puppet)
		on := func(i int) *rig.Job { return j.Under(machines[i].Command()...) }
		a, b, c := on(0).Host("a"), on(1).Launch("b"), on(2).Launch("c")
		j.Expect(1, "NO_PROXY", "")
		d := on(3).Spare("d")
		d.Await("has a copy")
		awaitHosts(t, a, b, c, d)

		net.Partition(netlab.Cut{From: machines[:1], To: machines[1:]})
		j.Expect(2, "NODE", "d", "b", "c")
		a.Await("the workers are paused")
		net.Partition()
		a.Await("as a spare")
		j.Succeed(a, b, c, d)
		if _, later, _ := strings.Cut(j.Read("writes"), "2\n"); strings.Contains(later, "1\n") {
			t.Error("two generations of rank 0 have run side by side")
		}
	})
}

func TestSystemRunStartedAgainBehindACutFoundsNoSecondJob(t *testing.T) {
	t.Parallel()
	netlab.Run(t, func(net *netlab.Lab) {
		machines := []*netlab.Host{net.AddHost(), net.AddHost(), net.AddHost()}
		j := rig.NewJob(t, "--nnodes", "1:3", "--rdzv-endpoint", machines[0].IP).With("COORD_FAILURE_TIMEOUT=3s", "PET_RDZV_CONF=last_call_timeout=600")
		on := func(i int) *rig.Job { return j.Under(machines[i].Command()...) }
		a, b, c := on(0).Launch("a"), on(1).Launch("b"), on(2).Launch("c")
		first := j.Workers(1)[0]
		awaitHosts(t, a, b, c)

		net.Partition(netlab.Cut{From: machines[:1], To: machines[1:]})
		a.Kill()
		again := on(0).Launch("z")
		again.Await("may still be running on other launchers")
		j.Expect(2, "NODE", "b", "c")
		net.Partition()
		j.Expect(3, "NODE", "b", "c", "z")
		j.Expect(3, "COORD_JOB_UID", first["COORD_JOB_UID"])
		j.Succeed(again, b, c)
	})
}
