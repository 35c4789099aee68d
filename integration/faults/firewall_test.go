//go:build linux && system

package faults

import (
	"fmt"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/netlab"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// rejectIncoming lets a host open connections, and refuses all that others open to it.
const rejectIncoming = `table inet firewall {
	chain input {
		type filter hook input priority 0;
		iifname "lo" accept
		tcp flags & (syn | ack) == syn reject with tcp reset
		meta l4proto udp reject
	}
}`

func TestSystemALapsedLeaseBehindAFirewallStopsNoWorker(t *testing.T) {
	t.Parallel()
	netlab.Run(t, func(net *netlab.Lab) {
		c, server, node := rig.NewCluster(t), net.AddHost(), net.AddHost()
		rig.Start(t, c.Env, node.Command("nft", "-f", rig.File(t, "rules", rejectIncoming))...).Succeed()
		c.Coordinators = []string{fmt.Sprint(server.IP, ":", labAPIPort)}
		c.Under(server.Command()...).StartCoordinator(c.Coordinators[0], "--failure-timeout", labTimeout.String()).AwaitReady()
		j := rig.NewJob(t, "--nnodes", "1", "--coordinator", c.Coordinators[0], "--rdzv-id", "walled").With("COORD_SECRET=" + c.Secret)
		launcher := j.Under(node.Command()...).Launch("a")
		j.Workers(1)

		net.Partition(netlab.Cut{From: []*netlab.Host{node}, To: []*netlab.Host{server}, Port: labEtcdPort})
		c.AwaitReason("walled", api.Running, "a is out of contact")
		net.Partition()
		c.AwaitReadyNode("a")
		j.Succeed(launcher)
		j.ExpectNoGeneration(2)
	})
}
