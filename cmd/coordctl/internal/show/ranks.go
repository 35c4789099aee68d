package show

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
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
	writeRows(w, withAxes(axes, "RANK", "NODE", "LOCAL RANK", "PID", "DEVICES"), func(yield func([]string) bool) {
		var row []string
		for _, node := range plan.Nodes {
			for local := range node.Ranks {
				rank, pid := node.FirstRank+local, ""
				if rank < len(pids) && pids[rank] != 0 {
					pid = strconv.Itoa(pids[rank])
				}
				first, each := workerenv.DevicesOf(local, node.Ranks, len(node.Devices))
				row = append(row[:0], strconv.Itoa(rank), node.Name, strconv.Itoa(local), pid, seatDevices(node.Devices[first:first+each]))
				for _, axis := range axes {
					row = append(row, strconv.Itoa(axis.at(rank)))
				}
				if !yield(row) {
					return
				}
			}
		}
	})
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
		t.add(append(row, coordinates(axes, ranks)...)...)
	}
	return t
}

func seatDevices(devices []device.Info) string {
	if len(devices) == 0 {
		return "cpu"
	}
	if len(devices) == 1 { // as in most of the million rows that Ranks may write
		return string(devices[0].Kind) + ":" + strconv.Itoa(devices[0].Index) + when(devices[0].Simulated, " (simulated)")
	}
	return aside(deviceList(devices), when(devices[0].Simulated, "simulated"))
}

func withAxes(axes []axis, header ...string) []string {
	for _, axis := range axes {
		header = append(header, strings.ToUpper(axis.name))
	}
	return header
}

// axis is one along which ranks lie stride apart.
type axis struct {
	name           string
	stride, length int
}

func (a axis) at(rank int) int { return rank / a.stride % a.length }

// axesOf returns the axes longer than 1, fastest first. Of those that run
// alike, such as tp and etp in a model with no experts, it keeps the shortest name.
func axesOf(m *groups.Map) (axes []axis) {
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
				axes = append(axes, axis{name, stride, last[name] + 1})
			}
		}
	}
	return axes
}

// coordinates returns a cell for each axis, with the values that some ranks take on it.
func coordinates(axes []axis, ranks run) []any {
	var values []int
	cells := make([]any, len(axes))
	for i, axis := range axes {
		values = values[:0]
		for rank := ranks.first; rank <= ranks.last; rank++ {
			values = append(values, axis.at(rank))
		}
		slices.Sort(values)
		cells[i], _ = numbers(slices.Compact(values))
	}
	return cells
}
