package placement

import (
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
	net, order := newNetwork(nodes), upTo(len(nodes))
	domains, seatOf := net.domains(), seatsByRank(sizesOf(nodes), world)

	var report []api.Locality
	for _, name := range m.Kinds() {
		k := newKind(m, name)
		footprints := k.footprints(seatOf)
		loc := api.Locality{Kind: name, Groups: k.groups, Crossing: crossing(footprints, domains, order)}
		for _, t := range net.tiers {
			loc.Tiers = append(loc.Tiers, api.TierCrossing{Tier: t.level.String(), Crossing: crossing(footprints, t.partition, order)})
		}
		loc.InNode = loc.Groups - loc.Tiers[0].Crossing
		loc.InDomain = loc.Groups - loc.InNode - loc.Crossing
		report = append(report, loc)
	}
	return report, nil
}
