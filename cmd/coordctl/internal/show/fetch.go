package show

import (
	"context"
	"hash/maphash"
	"slices"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/probe/device"
)

// FetchPlan is client.Plan, with no more of each device than this package shows.
func FetchPlan(ctx context.Context, client *api.Client, job api.JobRef) (api.Plan, error) {
	lists := sharedLists[device.Info]{}
	plan, nodes, err := api.MapPlan(ctx, client, job, func(node api.PlanNode) api.PlanNode {
		node.Devices, node.Ports = lists.share(node.Devices, shown), nil
		return node
	})
	plan.Nodes = nodes
	return plan, err
}

// FetchNodes is client.Nodes, with no labels and no more of each device than this package shows.
func FetchNodes(ctx context.Context, client *api.Client) ([]api.Node, error) {
	lists := sharedLists[api.NodeDevice]{}
	return api.MapNodes(ctx, client, func(node api.Node) api.Node {
		node.Labels = nil
		node.Devices = lists.share(node.Devices, func(d api.NodeDevice) api.NodeDevice {
			d.Info = shown(d.Info)
			return d
		})
		return node
	})
}

func shown(d device.Info) device.Info {
	return device.Info{Kind: d.Kind, Index: d.Index, Name: d.Name, Simulated: d.Simulated}
}

// sharedLists keeps one copy of each list of devices, by its hash. Without their serial
// numbers and addresses most nodes' lists are equal, and a million devices take little room.
type sharedLists[D comparable] map[uint64][]D

var listSeed = maphash.MakeSeed()

func (s sharedLists[D]) share(list []D, trim func(D) D) []D {
	var hash maphash.Hash
	hash.SetSeed(listSeed)
	for i := range list {
		list[i] = trim(list[i])
		maphash.WriteComparable(&hash, list[i])
	}
	key := hash.Sum64()
	if !slices.Equal(s[key], list) {
		s[key] = list
	}
	return s[key]
}
