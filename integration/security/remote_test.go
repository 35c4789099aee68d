//go:build linux && system

package security

import (
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/netlab"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/integration/internal/wire"
)

// What an agent lets its own machine do with no token, another machine may not.
func TestSystemAgentFromAnotherMachine(t *testing.T) {
	netlab.Run(t, func(lab *netlab.Lab) {
		host := lab.AddHost()
		c := rig.NewCluster(t)
		c.Coordinators = []string{host.IP + ":9000"}
		far := c.Under(host.Command()...)
		far.Start("coordd", "--listen", ":9000", "--advertise", host.IP)
		far.Start("coord-agent", "--name", "far", "--listen", ":9010", "--device", "cpu")
		c.AwaitReadyNode("far")
		c.Form("safe", "far", "nodes: 1")

		agent := c.Admin()
		agent.URL = "https://" + host.IP + ":9010"
		c.Equal("the master's address", wire.Decode[api.Assignment](agent.Do(t, "GET /v1/jobs/safe/assignment?rank=0&wait=90s")).MasterAddr, host.IP)
		checkRoles(c, agent, 0, rolesOfSharedRoutes)
		agent.URL = "http://" + host.IP + ":9010"
		agent.Do(t, "GET /v1/jobs").Expect(401, "https")
	})
}
