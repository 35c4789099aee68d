package placement

import (
	"slices"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/groups"
)

// Report says how each kind of group sits on the network when the nodes hold
// the ranks in this order.
func Report(nodes []Node, l groups.Layout) ([]api.Locality, error) {
	if err := checkRanks(nodes); err != nil {
		return nil, err
	}
	world := worldOf(nodes)
	m, err := groups.New(l, world)
	if err != nil {
		return nil, err
	}
	var kinds []kind
	for _, name := range m.Kinds() {
		kinds = append(kinds, newKind(m, name))
	}
	return report(nodes, kinds), nil
}

// ReportGroups is Report for any groups of the nodes' ranks. Those of one kind but different sizes are counted apart.
func ReportGroups(nodes []Node, all []groups.Group) []api.Locality {
	var kinds []kind
	for _, g := range all {
		at := slices.IndexFunc(kinds, func(k kind) bool { return k.name == g.Kind && k.size == len(g.Ranks) })
		if at < 0 {
			at, kinds = len(kinds), append(kinds, kind{name: g.Kind, size: len(g.Ranks)})
		}
		kinds[at].groups++
		for _, rank := range g.Ranks {
			kinds[at].ranks = append(kinds[at].ranks, int32(rank))
		}
	}
	return report(nodes, kinds)
}

func report(nodes []Node, kinds []kind) []api.Locality {
	net, order := newNetwork(nodes), upTo(len(nodes))
	domains, seatOf := net.domains(), seatsByRank(sizesOf(nodes), worldOf(nodes))

	report := []api.Locality{}
	for _, k := range kinds {
		footprints := k.footprints(seatOf)
		loc := api.Locality{Kind: k.name, Groups: k.groups, Crossing: crossing(footprints, domains, order)}
		for _, t := range net.tiers {
			loc.Tiers = append(loc.Tiers, api.TierCrossing{Tier: t.level.String(), Crossing: crossing(footprints, t.partition, order)})
		}
		loc.InNode = loc.Groups - loc.Tiers[0].Crossing
		loc.InDomain = loc.Groups - loc.InNode - loc.Crossing
		report = append(report, loc)
	}
	return report
}
