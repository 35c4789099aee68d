package show

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/probe/device"
)

// Nodes writes a row for each node, and below them each remark once, with the nodes that it is about.
func Nodes(w io.Writer, nodes []api.Node) {
	t := newTable("NAME", "STATE", "ADDRESS", "CORES", "DEVICES", "USE", "TOPOLOGY")
	var remarks grouping[string]
	for _, node := range nodes {
		if node.Cores == 0 && node.State == api.Lost { // only its name is known
			t.add(node.Name, state(node), "", "", "", "", "")
		} else {
			t.add(node.Name, state(node), node.Address, node.Cores, models(node.Devices), use(node), place(node.Topology, node.NVLinkDomain))
		}
		if node.Reason != "" {
			remarks.add(string(node.State)+": "+node.Reason, node.Name)
		}
		for _, why := range [][2]string{{"drained", node.DrainReason}, {"held out", node.HeldOutReason}, {"unfit", node.Unfit}} {
			if why[1] != "" {
				remarks.add(why[0]+": "+why[1], node.Name)
			}
		}
		if node.LeaseOnly {
			remarks.add("gossip has never reached it, so its lease alone says whether it is alive", node.Name)
		}
		for _, remark := range append(deviceFaults(node), node.Notes...) {
			remarks.add(remark, node.Name)
		}
	}
	t.write(w)
	if len(remarks.keys) > 0 {
		fmt.Fprintln(w)
	}
	for _, remark := range remarks.describe(aboutNodes) {
		linef(w, "%s", remark)
	}
}

func aboutNodes(remark string, names []string) string { return hostlist.Brief(names) + ": " + remark }

func state(node api.Node) string {
	return aside(string(node.State), when(node.Drained, "drained"), when(node.HeldOut, "held out"), when(node.Unfit != "", "unfit"),
		when(node.LeaseOnly, "lease only"), when(node.Launcher != "", "launcher"))
}

func place(topology []string, nvlink string) string {
	return join(", ", strings.Join(topology, "/"), when(nvlink != "", "nvlink "+nvlink))
}

// models counts a node's devices by what they are.
func models(devices []api.NodeDevice) string {
	var byModel grouping[api.NodeDevice]
	for _, d := range devices {
		byModel.add(model(d.Info), d)
	}
	counts := byModel.describe(func(model string, devices []api.NodeDevice) string {
		return fmt.Sprintf("%d x %s", len(devices), model)
	})
	return cmp.Or(join(", ", counts...), "cpu only")
}

func model(d device.Info) string {
	name := cmp.Or(d.Name, string(d.Kind))
	return aside(name, when(d.Simulated && !strings.Contains(strings.ToLower(name), "simulated"), "simulated"))
}

// use says which of a node's devices are free, busy, failed or held, and by which job.
func use(node api.Node) string {
	var byUse grouping[device.Info]
	holders := map[string]bool{}
	for _, d := range node.Devices {
		holders[d.Job] = true
		switch {
		case d.Job == "":
			byUse.add(string(d.Health), d.Info)
		case d.Health == device.Failed:
			byUse.add("failed, held by "+d.Job, d.Info)
		default:
			byUse.add("held by "+d.Job, d.Info)
		}
	}
	uses := byUse.describe(func(use string, devices []device.Info) string { return deviceList(devices) + " " + use })
	for _, job := range node.Jobs {
		if !holders[job] {
			uses = append(uses, "cpu used by "+job)
		}
	}
	return join("; ", uses...)
}

func deviceFaults(node api.Node) []string {
	var byReason grouping[device.Info]
	for _, d := range node.Devices {
		if d.Health == device.Failed {
			byReason.add(join(": ", "failed", d.Reason), d.Info)
		} else if d.Health == device.Free && d.Reason != "" && d.Reason != "being released" {
			byReason.add("degraded: "+d.Reason, d.Info)
		}
	}
	return byReason.describe(func(reason string, devices []device.Info) string {
		return deviceList(devices) + " " + reason
	})
}

// deviceList names devices as a device string does, with ranges: "gpu:0-3,6".
func deviceList(devices []device.Info) string {
	var byKind grouping[int]
	for _, d := range devices {
		byKind.add(string(d.Kind), d.Index)
	}
	return join(" ", byKind.describe(func(kind string, indices []int) string { return kind + ":" + hostlist.Ranges(indices) })...)
}
