package topology

import (
	"slices"

	"github.com/rankcoord/rankcoord/internal/document"
)

// addBlockSizes takes in a list of sizes, which may be nil.
func (f *fabric) addBlockSizes(list *document.Node) error {
	for _, item := range itemsOf(list) {
		size, err := item.Int()
		if err != nil {
			return err
		}
		if size > 0 { // an older scontrol prints 0 for unknown
			f.sizes = append(f.sizes, size)
		}
	}
	return nil
}

// aggregateBlocks adds a tier for each block size above the smallest. As in Slurm,
// a larger block is a run of smaller ones in the file's order. It is named "first..last".
func (f *fabric) aggregateBlocks() error {
	type run struct{ name, first, last string }
	var level []run
	var at document.Pos
	for _, s := range f.switches {
		if s.block {
			level, at = append(level, run{s.name, s.name, s.name}), s.at
		}
	}
	sizes := slices.Compact(slices.Sorted(slices.Values(f.sizes)))
	for i := 1; i < len(sizes) && len(level) > 1; i++ {
		if sizes[i]%sizes[i-1] != 0 {
			return document.Pos{File: at.File}.Errorf("the block size %d is not a multiple of the one before it, %d", sizes[i], sizes[i-1])
		}
		var next []run
		for parts := range slices.Chunk(level, sizes[i]/sizes[i-1]) {
			whole := run{first: parts[0].first, last: parts[len(parts)-1].last}
			if whole.name = whole.first + ".." + whole.last; len(parts) == 1 {
				next = append(next, parts[0])
				continue
			}
			s := &netSwitch{at: at, name: whole.name}
			for _, part := range parts {
				s.below = append(s.below, part.name)
			}
			if err := f.add(s); err != nil {
				return err
			}
			next = append(next, whole)
		}
		level = next
	}
	return nil
}
