//go:build linux && system

package run

import (
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/netlab"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// torchrun's default backend hosts in node rank 0, wherever the endpoint seems to be.
func TestSystemRunHostsWhereTheEndpointLeads(t *testing.T) {
	t.Parallel()
	for name, lines := range map[string][2][]string{
		"a Service":           {{"--rdzv-endpoint", "service", "--node-rank", "0"}, {"--rdzv-endpoint", "service", "--node-rank", "1"}},
		"every interface":     {{"--rdzv-endpoint", "0.0.0.0", "--node-rank", "0"}, {"--rdzv-endpoint", "service", "--node-rank", "1"}},
		"rank 0 by default":   {{"--master-addr", "service", "--master-port", "29400"}, {"--rdzv-endpoint", "service", "--node-rank", "1"}},
		"rank 0 is not at it": {{"--rdzv-endpoint", "192.0.2.1", "--node-rank", "1"}, {"--rdzv-endpoint", "192.0.2.1", "--node-rank", "0"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			netlab.Run(t, func(net *netlab.Lab) {
				const service = "203.0.113.10 service"
				a, b := newMachine(t, net, service), newMachine(t, net, service)
				for _, m := range []machine{a, b} {
					m.sh("ip route add default via 192.0.2.254; nft 'table ip service { chain out { type nat hook output priority -100; " +
						"ip daddr 203.0.113.10 dnat to " + a.IP + "; }; }'")
				}
				j := rig.NewJob(t, "--nnodes", "2")
				second := b.runs(j).Launch("b", lines[1]...)
				second.Await("waiting for the coordinator")
				first := a.runs(j).Launch("a", lines[0]...)
				first.Await("hosting the coordinator")
				j.Workers(1)
				j.Succeed(first, second)
			})
		})
	}
}
