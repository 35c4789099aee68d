package placement

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A level is a height in the network. From 0 upward it is a tier of switches,
// counted from the leaf.
type level int

const (
	nodeLevel level = iota - 2
	nvlinkLevel
	leafLevel
)

func parseLevel(name string) (level, bool) {
	switch name {
	case "node":
		return nodeLevel, true
	case "nvlink":
		return nvlinkLevel, true
	}
	n, err := strconv.Atoi(strings.TrimPrefix(name, "tier"))
	return level(n), err == nil && n >= 0 && level(n).String() == name
}

func (l level) String() string {
	switch l {
	case nodeLevel:
		return "node"
	case nvlinkLevel:
		return "nvlink"
	}
	return fmt.Sprintf("tier%d", int(l))
}

// above returns the path down to the node's switch at a level of switches.
// A path that is too short for the level ends at its top switch.
func (n Node) above(l level) []string {
	if len(n.Path) == 0 {
		return nil
	}
	return n.Path[:max(1, len(n.Path)-int(l))]
}

// A tier divides the nodes into the units of one level. A node that names no
// unit there is a unit by itself: nothing is known to be near it.
type tier struct {
	level level
	partition
}

// A network is a list of nodes with the tiers that they have, nearest first.
// Tiers of switches nest, but an NVLink domain may lie across switches.
type network struct {
	nodes []Node
	tiers []tier
}

func newNetwork(nodes []Node) *network {
	net := &network{nodes: nodes, tiers: []tier{{nodeLevel, apart(len(nodes))}}}
	depth, linked := 0, false
	for _, n := range nodes {
		depth = max(depth, len(n.Path))
		linked = linked || n.NVLink != ""
	}
	if linked {
		net.tiers = append(net.tiers, tier{nvlinkLevel, partitionBy(len(nodes), func(i int) (string, bool) {
			return nodes[i].NVLink, nodes[i].NVLink != ""
		})})
	}
	for l := range level(depth) {
		// Neighbours by name mostly share their switches, and so can share a key.
		var last []string
		key := ""
		net.tiers = append(net.tiers, tier{l, partitionBy(len(nodes), func(i int) (string, bool) {
			if path := nodes[i].above(l); !slices.Equal(path, last) {
				last, key = path, strings.Join(path, "\x00")
			}
			return key, len(last) > 0
		})})
	}
	return net
}

// at returns the units of any level, also of one that these nodes lack.
func (net *network) at(l level) partition {
	top := net.tiers[len(net.tiers)-1]
	if l >= leafLevel && top.level >= leafLevel {
		l = min(l, top.level)
	}
	for _, t := range net.tiers {
		if t.level == l {
			return t.partition
		}
	}
	return net.tiers[0].partition
}

// domains divides the nodes by the nearest thing above each: its NVLink domain
// if it has one, else its leaf switch.
func (net *network) domains() partition {
	nvlink, leaf := net.at(nvlinkLevel), net.at(leafLevel)
	return partitionBy(len(net.nodes), func(i int) (int, bool) {
		if net.nodes[i].NVLink != "" {
			return nvlink.unit[i], true
		}
		return nvlink.units + leaf.unit[i], true
	})
}

// treeOrder lists the nodes switch by switch. Switches, and the nodes under a
// leaf, go by their first names.
func (net *network) treeOrder() []int {
	order := upTo(len(net.nodes))
	slices.SortFunc(order, func(a, b int) int {
		for _, t := range slices.Backward(net.tiers) {
			if c := cmp.Compare(t.unit[a], t.unit[b]); c != 0 {
				return c
			}
		}
		return 0
	})
	return order
}

// fullestFirst lists the nodes so that a prefix spans few units: those of the
// fullest units come first. Units with enough nodes go by name.
func (net *network) fullestFirst(enough int) []int {
	order := net.treeOrder()
	for _, t := range slices.Backward(net.tiers[1:]) {
		sizes := t.sizes()
		slices.SortStableFunc(order, func(a, b int) int {
			return cmp.Compare(min(sizes[t.unit[b]], enough), min(sizes[t.unit[a]], enough))
		})
	}
	return order
}

// largestFirst returns the nodes with those of one size next to each other,
// and otherwise in the order given.
func (net *network) largestFirst(nodes []int) []int {
	nodes = slices.Clone(nodes)
	slices.SortStableFunc(nodes, func(a, b int) int { return cmp.Compare(net.nodes[b].Ranks, net.nodes[a].Ranks) })
	return nodes
}
