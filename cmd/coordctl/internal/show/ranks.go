package show

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/groups"
	"github.com/rankcoord/rankcoord/internal/workerenv"
	"github.com/rankcoord/rankcoord/probe/device"
)

// RanksByNode writes a plan with a row for each node, and a column for each axis.
func RanksByNode(w io.Writer, plan api.Plan, m *groups.Map) {
	planHeading(w, plan)
	seatTable(plan, m).write(w)
}

// Ranks writes a plan with a row for each rank, and a column for each axis. pids is by rank, with 0 where none is known.
func Ranks(w io.Writer, plan api.Plan, m *groups.Map, pids ...int) {
	planHeading(w, plan)
	axes := axesOf(m)
	t := newTable(withAxes(axes, "RANK", "NODE", "LOCAL RANK", "PID", "DEVICES")...)
	for _, node := range plan.Nodes {
		for local := range node.Ranks {
			rank := node.FirstRank + local
			var pid any = ""
			if rank < len(pids) && pids[rank] != 0 {
				pid = pids[rank]
			}
			first, each := workerenv.DevicesOf(local, node.Ranks, len(node.Devices))
			row := []any{rank, node.Name, local, pid, seatDevices(node.Devices[first : first+each])}
			t.add(append(row, coordinates(m, axes, run{rank, rank})...)...)
		}
	}
	t.write(w)
}

func planHeading(w io.Writer, plan api.Plan) {
	linef(w, "job %s, generation %d: %s on %s, master %s",
		plan.Job, plan.Generation, Count(plan.WorldSize, "rank"), Count(len(plan.Nodes), "node"), master(plan))
	fmt.Fprintln(w)
}

func seatTable(plan api.Plan, m *groups.Map) *table {
	axes := axesOf(m)
	t := newTable(withAxes(axes, "RANKS", "NODE", "ADDRESS", "DEVICES", "TOPOLOGY")...)
	for _, node := range plan.Nodes {
		ranks := run{node.FirstRank, node.FirstRank + node.Ranks - 1}
		row := []any{ranks, node.Name, node.Address, seatDevices(node.Devices), place(node.Topology, node.NVLinkDomain)}
		t.add(append(row, coordinates(m, axes, ranks)...)...)
	}
	return t
}

func seatDevices(devices []device.Info) string {
	if len(devices) == 0 {
		return "cpu"
	}
	return aside(deviceList(devices), when(devices[0].Simulated, "simulated"))
}

func withAxes(axes []string, header ...string) []string {
	for _, axis := range axes {
		header = append(header, strings.ToUpper(axis))
	}
	return header
}

// axesOf returns the axes longer than 1, fastest first. Of those that run
// alike, such as tp and etp in a model with no experts, it keeps the shortest name.
func axesOf(m *groups.Map) (axes []string) {
	world := m.WorldSize()
	last := m.Coordinates(world - 1)
	names := slices.SortedFunc(maps.Keys(last), func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	placed := map[string]bool{}
	for stride := 1; stride < world; stride++ {
		if world%stride != 0 {
			continue
		}
		at, lengths := m.Coordinates(stride), map[int]bool{}
		for _, name := range names {
			if at[name] == 0 || placed[name] {
				continue
			}
			if placed[name] = true; !lengths[last[name]] {
				lengths[last[name]] = true
				axes = append(axes, name)
			}
		}
	}
	return axes
}

// coordinates returns a cell for each axis, with the values that some ranks take on it.
func coordinates(m *groups.Map, axes []string, ranks run) []any {
	values := make([][]int, len(axes))
	for rank := ranks.first; rank <= ranks.last; rank++ {
		at := m.Coordinates(rank)
		for i, axis := range axes {
			values[i] = append(values[i], at[axis])
		}
	}
	cells := make([]any, len(axes))
	for i := range axes {
		slices.Sort(values[i])
		cells[i], _ = numbers(slices.Compact(values[i]))
	}
	return cells
}
