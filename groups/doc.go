// Package groups works out the communicator groups of a distributed training
// job from its layout and its number of ranks.
//
// A mesh lays named axes over the ranks, so that a rank is the sum of its
// coordinates times their strides. A kind of group is a set of axes, and one
// group is the ranks that agree on all the other axes. A [Layout] is either
// Megatron's pair of meshes, given by [Parallel], or any list of [Mesh].
//
// [New] turns a layout into a [Map], which stores no ranks: one rank's groups
// cost time in proportion to their size, and the full list streams.
//
//	m, err := groups.New(groups.Layout{Parallel: &groups.Parallel{TP: 2, PP: 2}}, 8)
//	...
//	for _, g := range m.Of(5) {
//		fmt.Println(g.Comm, g.Ranks) // default_group [0 1 2 3 4 5 6 7], tp_2 [4 5], pp_1 [1 5], …
//	}
//
// The package is pure arithmetic and needs only the standard library.
// Its tests compare it with a naive enumeration and, if COORD_REFERENCE_DATA is
// set, with groups recorded from Megatron Core 0.20 and PyTorch 2.13's DeviceMesh.
package groups
