// Package numa chooses, for each of a node's workers, the CPUs near its device.
package numa

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// Mode is how closely a worker is bound. The zero Mode binds nothing.
type Mode string

// The modes, which are torchrun's.
const (
	Node        Mode = "node"         // the device's NUMA node
	Socket      Mode = "socket"       // every NUMA node of the device's socket
	Exclusive   Mode = "exclusive"    // an equal part of the node's cores, shared with no other worker
	CoreComplex Mode = "core-complex" // cores of the node that share a last-level cache
)

// Modes lists the modes that bind.
func Modes() []Mode { return []Mode{Node, Socket, Exclusive, CoreComplex} }

// CPU is a logical CPU and its place in the machine. Core and Cache are the
// lowest CPU that shares its physical core, and its last-level cache.
type CPU struct {
	ID, Core, Cache, Node, Socket int
}

// Machine is the CPUs that this process may use, in ascending order.
type Machine []CPU

// Bind returns the CPUs for each worker, given the NUMA node of its device.
// Workers whose node is nil, as on the CPU, take the machine's nodes in turn.
func (m Machine) Bind(mode Mode, nodes []*int) ([][]int, error) {
	all := m.split(func(c CPU) int { return c.Node })
	workersOn := map[int][]int{}
	for worker, node := range nodes {
		if node == nil {
			node = &all[worker%len(all)][0].Node
		}
		workersOn[*node] = append(workersOn[*node], worker)
	}

	bound := make([][]int, len(nodes))
	for _, node := range slices.Sorted(maps.Keys(workersOn)) {
		workers := workersOn[node]
		parts, err := m.divide(mode, node, len(workers))
		if err != nil {
			return nil, err
		}
		for i, worker := range workers {
			for _, cpu := range parts[i%len(parts)] {
				bound[worker] = append(bound[worker], cpu.ID)
			}
			slices.Sort(bound[worker])
		}
	}
	return bound, nil
}

// divide returns the sets of CPUs that the workers of one node take in turn.
func (m Machine) divide(mode Mode, node, workers int) ([]Machine, error) {
	near := m.where(func(c CPU) bool { return c.Node == node })
	if len(near) == 0 {
		return nil, fmt.Errorf("--numa-binding %s: this process may use no CPU of NUMA node %d; widen its cpuset or drop the flag", mode, node)
	}
	switch mode {
	case Socket:
		return []Machine{m.where(func(c CPU) bool { return c.Socket == near[0].Socket })}, nil
	case CoreComplex:
		caches := near.split(func(c CPU) int { return c.Cache })
		slices.SortStableFunc(caches, func(a, b Machine) int { return cmp.Compare(len(b), len(a)) })
		return caches, nil
	case Exclusive:
		cores := near.split(func(c CPU) int { return c.Core })
		if len(cores) < workers {
			return nil, fmt.Errorf("--numa-binding exclusive: NUMA node %d has %d usable cores for %d workers; bind by node instead", node, len(cores), workers)
		}
		parts := make([]Machine, workers)
		for i := range parts {
			left := workers - i
			take := (len(cores) + left - 1) / left
			parts[i], cores = slices.Concat(cores[:take]...), cores[take:]
		}
		return parts, nil
	default:
		return []Machine{near}, nil
	}
}

func (m Machine) where(keep func(CPU) bool) Machine {
	return slices.DeleteFunc(slices.Clone(m), func(c CPU) bool { return !keep(c) })
}

// split groups the CPUs by key, in the keys' order.
func (m Machine) split(key func(CPU) int) []Machine {
	byKey := map[int]Machine{}
	for _, cpu := range m {
		byKey[key(cpu)] = append(byKey[key(cpu)], cpu)
	}
	var parts []Machine
	for _, k := range slices.Sorted(maps.Keys(byKey)) {
		parts = append(parts, byKey[k])
	}
	return parts
}
