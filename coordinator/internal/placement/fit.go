package placement

import (
	"maps"
	"slices"
)

// maxWorlds bounds the world sizes that fit tries.
const maxWorlds = 4096

// fit chooses count of the preferred nodes whose ranks make a world that the
// layout fits. It starts from the first count and, breadth first, exchanges
// nodes of one size for nodes of another.
func (j *job) fit(net *network, preferred []int, count int) (nodes []int, ok bool) {
	ofSize := map[int][]int{}
	for _, node := range preferred {
		size := net.nodes[node].Ranks
		ofSize[size] = append(ofSize[size], node)
	}
	sizes := slices.Sorted(maps.Keys(ofSize))

	type mixture struct {
		world int
		taken []int // by index in sizes
	}
	first := mixture{taken: make([]int, len(sizes))}
	for _, node := range preferred[:count] {
		i, _ := slices.BinarySearch(sizes, net.nodes[node].Ranks)
		first.world += sizes[i]
		first.taken[i]++
	}

	seen := map[int]bool{first.world: true}
	for queue := []mixture{first}; len(queue) > 0; queue = queue[1:] {
		m := queue[0]
		if j.layout.Fits(m.world) {
			for i, size := range sizes {
				nodes = append(nodes, ofSize[size][:m.taken[i]]...)
			}
			return nodes, true
		}
		if len(seen) >= maxWorlds {
			continue
		}
		// Small nodes leave first and large ones enter first, to keep the world large.
		for out := range sizes {
			for in, size := range slices.Backward(sizes) {
				world := m.world - sizes[out] + size
				if m.taken[out] == 0 || m.taken[in] == len(ofSize[size]) || seen[world] {
					continue
				}
				seen[world] = true
				taken := slices.Clone(m.taken)
				taken[out]--
				taken[in]++
				queue = append(queue, mixture{world, taken})
			}
		}
	}
	return nil, false
}
