package supervise

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/rankcoord/rankcoord/api"
)

// Binding keeps each worker on CPUs near its device. The zero Binding binds nothing.
type Binding struct {
	mode    bindMode
	machine machine
}

// NewBinding returns the Binding on this machine for a value of --numa-binding.
func NewBinding(mode string) (b Binding, err error) {
	if b.mode = bindMode(mode); mode == "" {
		return b, nil
	}
	if modes := []bindMode{byNode, bySocket, byExclusive, byCoreComplex}; !slices.Contains(modes, b.mode) {
		return b, fmt.Errorf("--numa-binding %q is none of %v", mode, modes)
	}
	b.machine, err = readMachine(os.DirFS("/"))
	return b, err
}

// cpus returns the CPUs of each worker, or nil for one that may use any.
func (b Binding) cpus(assignments []api.Assignment) ([][]int, error) {
	if b.mode == "" {
		return make([][]int, len(assignments)), nil
	}
	nodes := make([]*int, len(assignments))
	for i, a := range assignments {
		nodes[i] = a.Device.NUMANode
	}
	return b.machine.bind(b.mode, nodes)
}

// bindMode is how closely a worker is bound.
type bindMode string

// The modes, which are torchrun's.
const (
	byNode        bindMode = "node"         // the device's NUMA node
	bySocket      bindMode = "socket"       // every NUMA node of the device's socket
	byExclusive   bindMode = "exclusive"    // an equal part of the node's cores, shared with no other worker
	byCoreComplex bindMode = "core-complex" // cores of the node that share a last-level cache
)

// logicalCPU is a CPU and its place in the machine. Core and Cache are the
// lowest CPU that shares its physical core, and its last-level cache.
type logicalCPU struct {
	ID, Core, Cache, Node, Socket int
}

// machine is the CPUs that this process may use, in ascending order.
type machine []logicalCPU

// bind returns the CPUs for each worker, given the NUMA node of its device.
// Workers whose node is nil, as on the CPU, take the machine's nodes in turn.
func (m machine) bind(mode bindMode, nodes []*int) ([][]int, error) {
	all := m.split(func(c logicalCPU) int { return c.Node })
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
func (m machine) divide(mode bindMode, node, workers int) ([]machine, error) {
	near := m.where(func(c logicalCPU) bool { return c.Node == node })
	if len(near) == 0 {
		return nil, fmt.Errorf("--numa-binding %s: this process may use no CPU of NUMA node %d; widen its cpuset or drop the flag", mode, node)
	}
	switch mode {
	case bySocket:
		return []machine{m.where(func(c logicalCPU) bool { return c.Socket == near[0].Socket })}, nil
	case byCoreComplex:
		caches := near.split(func(c logicalCPU) int { return c.Cache })
		slices.SortStableFunc(caches, func(a, b machine) int { return cmp.Compare(len(b), len(a)) })
		return caches, nil
	case byExclusive:
		cores := near.split(func(c logicalCPU) int { return c.Core })
		if len(cores) < workers {
			return nil, fmt.Errorf("--numa-binding exclusive: NUMA node %d has %d usable cores for %d workers; bind by node instead", node, len(cores), workers)
		}
		parts := make([]machine, workers)
		for i := range parts {
			left := workers - i
			take := (len(cores) + left - 1) / left
			parts[i], cores = slices.Concat(cores[:take]...), cores[take:]
		}
		return parts, nil
	default:
		return []machine{near}, nil
	}
}

func (m machine) where(keep func(logicalCPU) bool) machine {
	return slices.DeleteFunc(slices.Clone(m), func(c logicalCPU) bool { return !keep(c) })
}

// split groups the CPUs by key, in the keys' order.
func (m machine) split(key func(logicalCPU) int) []machine {
	byKey := map[int]machine{}
	for _, cpu := range m {
		byKey[key(cpu)] = append(byKey[key(cpu)], cpu)
	}
	var parts []machine
	for _, k := range slices.Sorted(maps.Keys(byKey)) {
		parts = append(parts, byKey[k])
	}
	return parts
}
