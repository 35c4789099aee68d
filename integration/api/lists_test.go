//go:build linux

package api

import (
	"fmt"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/integration/internal/wire"
)

func TestListsAreAlikeHoweverTheyAreRead(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t).WithCoordinator()
	c.Agent("list1", "--simulate", "gpu=4,conditions="+rig.File(t, "conditions", "1 degraded <hot> & slow\n3 failed Xid 79\n"))
	c.Agent("list2", "--simulate", "gpu=4")
	c.Form("list", "list[1-2]", "nodes: 2, procs_per_node: 3")

	var printed struct {
		Nodes []api.Node
		Ranks []api.Assignment
	}
	c.CtlJSON(&printed, "nodes")
	c.CtlJSON(&printed, "ranks")
	nodes, err := c.Client().Nodes(t.Context())
	c.Must(err)
	c.Equal("the nodes that coordctl prints", printed.Nodes, nodes)
	c.Equal("the number of ranks", len(printed.Ranks), 6)
	for rank, listed := range printed.Ranks {
		told := wire.Decode[api.Assignment](c.Admin().Do(t, fmt.Sprint("GET /v1/jobs/list/assignment?rank=", rank)))
		told.Env, told.EnvDefaults, told.Meshes, told.VisibleDevices = nil, nil, nil, nil
		c.Equal("a listed rank", listed, told)
	}

	brief, err := c.Client().BriefNodes(t.Context())
	c.Must(err)
	var troubled []string
	for _, node := range brief {
		for _, d := range node.Devices {
			troubled = append(troubled, fmt.Sprint(node.Name, ":", d.Index, " ", d.Health))
		}
	}
	c.Equal("the devices in the brief list", troubled, []string{"list1:1 free", "list1:3 failed"})
	c.Contains(c.Ctl("status").Succeed(), "list1: gpu:1 degraded: <hot> & slow", "list1: gpu:3 failed: Xid 79")
}
