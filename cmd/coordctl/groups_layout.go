package main

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/rankcoord/rankcoord/cmd/internal/cli"
	"github.com/rankcoord/rankcoord/groups"
)

// layoutFlags describe a job's groups with no job.
type layoutFlags struct {
	flags    *pflag.FlagSet
	world    int
	parallel string
	meshes   []string
}

func (l *layoutFlags) add(flags *pflag.FlagSet) {
	l.flags = flags
	flags.IntVar(&l.world, "world-size", 0, "with no cluster: the number of ranks, `W`")
	flags.StringVar(&l.parallel, "parallel", "", "with no cluster: Megatron's `LAYOUT`, such as tp=2,pp=2")
	flags.StringArrayVar(&l.meshes, "mesh", nil, "with no cluster: the `AXES` of a mesh, slowest first, such as pp=2,dp=-1,tp=4; may be repeated")
}

func (l *layoutFlags) given() bool {
	return l.flags.Changed("world-size") || l.flags.Changed("parallel") || l.flags.Changed("mesh")
}

func (l *layoutFlags) groups() (*groups.Map, error) {
	layout, err := l.parse()
	if err != nil {
		return nil, cli.Usage(err)
	}
	m, err := groups.New(layout, l.world)
	return m, cli.Usage(err)
}

func (l *layoutFlags) parse() (layout groups.Layout, err error) {
	if !l.flags.Changed("world-size") {
		return layout, errors.New("a layout needs the number of ranks: add --world-size")
	}
	if l.flags.Changed("parallel") {
		parallel, err := groups.ParseParallel(l.parallel)
		if err != nil {
			return layout, fmt.Errorf("--parallel: %w", err)
		}
		layout.Parallel = &parallel
	}
	for _, text := range l.meshes {
		mesh, err := groups.ParseMesh(text)
		if err != nil {
			return layout, fmt.Errorf("--mesh: %w", err)
		}
		layout.Meshes = append(layout.Meshes, mesh)
	}
	return layout, nil
}
