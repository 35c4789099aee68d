package topology

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/internal/document"
	"github.com/rankcoord/rankcoord/internal/hostlist"
)

// maxSteps bounds the work of tracing paths, which a file can make quadratic by
// giving every leaf a large set of switches of its own above it.
const maxSteps = 8 * maxLinks

// A fabric is the switches of a topology.conf. It need not be a tree: in a fat
// tree a leaf has many spines, and a node may have several leaves.
type fabric struct {
	switches []*netSwitch // in the file's order
	byName   map[string]*netSwitch
	sizes    []int // of blocks, in nodes
	includes int
	links    int
	steps    int
	traced   map[string][]string
}

type netSwitch struct {
	at    document.Pos
	name  string
	nodes []string
	below []string
	block bool

	index int
	above []*netSwitch
	// height is 1 for a leaf, else 1 more than that of the highest switch below.
	height int
}

func (f *fabric) add(s *netSwitch) error {
	if err := checkSwitchName(s.name); err != nil {
		return s.at.Errorf("%v", err)
	}
	if strings.ContainsAny(s.name, " ,[]") {
		return s.at.Errorf("%.64q is not the name of one switch", s.name)
	}
	if first := f.byName[s.name]; first != nil {
		return s.at.Errorf("switch %q is repeated; it is first defined on line %d", s.name, first.at.Line)
	}
	if f.byName == nil {
		f.byName = make(map[string]*netSwitch)
	}
	s.index = len(f.switches)
	f.switches, f.byName[s.name] = append(f.switches, s), s
	return nil
}

// paths returns the path of every node.
func (f *fabric) paths() (map[string][]string, error) {
	if err := f.aggregateBlocks(); err != nil {
		return nil, err
	}
	leaves := make(map[string][]*netSwitch)
	for _, s := range f.switches {
		if err := f.link(s, nil); err != nil {
			return nil, err
		}
		for _, node := range s.nodes {
			leaves[node] = append(leaves[node], s)
		}
	}
	f.traced = make(map[string][]string)
	paths := make(map[string][]string, len(leaves))
	for node, own := range leaves {
		paths[node] = closeGaps(slices.Clone(f.trace(own, 1)))
		if f.steps > maxSteps {
			return nil, document.Pos{File: own[0].at.File}.Errorf("the switches have too many different routes between them; list fewer of the parallel ones")
		}
	}
	return paths, nil
}

// link gives s and the switches below it their heights and tells them what is
// above them. trail is the way by which s was reached.
func (f *fabric) link(s *netSwitch, trail []string) error {
	if s.height > 0 {
		return nil
	}
	if i := slices.Index(trail, s.name); i >= 0 {
		return s.at.Errorf("switch %q is below itself: %s/%s", s.name, strings.Join(trail[i:], "/"), s.name)
	}
	trail = append(trail, s.name)
	height := 1
	for _, name := range s.below {
		child := f.byName[name]
		if child == nil {
			return s.at.Errorf("switch %q lists %q, which no SwitchName defines", s.name, name)
		}
		if len(trail) == maxTiers {
			return s.tooHigh()
		}
		if err := f.link(child, trail); err != nil {
			return err
		}
		child.above = append(child.above, s)
		height = max(height, child.height+1)
	}
	if s.height = height; height > maxTiers {
		return s.tooHigh()
	}
	return nil
}

func (s *netSwitch) tooHigh() error {
	return s.at.Errorf("switch %q is in a chain of more than the limit of %d tiers", s.name, maxTiers)
}

// trace returns the tiers from the top down to height, for a node that has reached
// the given switches, in order of index. A tier at which it has none is empty.
func (f *fabric) trace(reached []*netSwitch, height int) []string {
	if len(reached) == 0 {
		return nil
	}
	key := []byte{byte(height)}
	for _, s := range reached {
		key = binary.AppendUvarint(key, uint64(s.index))
	}
	if tiers, ok := f.traced[string(key)]; ok {
		return tiers
	}
	var names []string
	var next []*netSwitch
	for _, s := range reached {
		if s.height == height {
			names, next = append(names, s.name), append(next, s.above...)
		} else {
			next = append(next, s)
		}
	}
	f.steps += len(next)
	slices.SortFunc(next, func(a, b *netSwitch) int { return cmp.Compare(a.index, b.index) })
	tiers := append(slices.Clip(f.trace(slices.Compact(next), height+1)), hostlist.Compress(names))
	f.traced[string(key)] = tiers
	return tiers
}
