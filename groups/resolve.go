package groups

import "slices"

// Resolve returns the layout as meshes at a world size that it fits: no size is
// inferred, and every named group lists only axes, slowest first.
//
// Megatron's layout gives its dense mesh and then its expert mesh. Of its kinds
// of group they name dp_cp, over which weights are sharded, and the two that are
// an axis by another name.
func (l Layout) Resolve(world int) []Mesh {
	if l.Parallel != nil {
		dense, expert := l.Parallel.withDefaults().grids(world)
		return []Mesh{
			Mesh{dense.axes(), map[string][]string{"dp_cp": {"dp", "cp"}}}.resolve(world),
			Mesh{expert.axes(), map[string][]string{"ep_tp": {"etp"}, "ep_dp": {"edp"}}}.resolve(world),
		}
	}
	var meshes []Mesh
	for _, m := range l.Meshes {
		meshes = append(meshes, m.resolve(world))
	}
	return meshes
}

func (m Mesh) resolve(world int) Mesh {
	resolved := Mesh{Axes: newGrid(m.Axes, world).axes(), Groups: map[string][]string{}}
	named, _ := m.namedGroups() // the layout is valid
	for _, group := range named {
		resolved.Groups[group.name] = m.names(group.axes)
	}
	return resolved
}

// axes is the inverse of newGrid.
func (g grid) axes() []Axis {
	axes := make([]Axis, 0, len(g))
	for _, d := range slices.Backward(g) {
		axes = append(axes, Axis{d.name, d.size})
	}
	return axes
}
