package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/coordinator/internal/placement"
	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe/device"
)

// candidate is what one node could give one job.
type candidate struct {
	*node
	// ranks is how many the node would hold, left to itself.
	ranks int
	// usable lists the positions of the devices that the job may take, in the order to take them.
	usable []int
	// unfit says why the node cannot have a seat of its own size, and is empty if it can.
	unfit string
	// barred is set when the node can have no seat of any size.
	barred bool
}

// selected lists the nodes that belong to the job's kind of agent and match its select.
func (j *jobStep) selected() (nodes []*node) {
	for _, n := range j.nodes {
		if j.selects(n.offer) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

func (j *jobStep) selects(offer *model.Offer) bool {
	if offer.Launcher != nil || j.job.Launched {
		return offer.Launcher != nil && offer.Launcher.UID == j.job.UID
	}
	for key, want := range j.spec.Select.Labels {
		if have, ok := offer.Labels[key]; !ok || have != want {
			return false
		}
	}
	return j.spec.Select.Names == "" || j.names.Contains(offer.Name)
}

// chooseKind settles "auto" by what the nodes have, never by what happens to be
// free: a job must not fall back to the CPU because the GPUs are taken.
func (j *jobStep) chooseKind(nodes []*node) device.Kind {
	if j.selector.Kind != "" {
		return j.selector.Kind
	}
	count := map[device.Kind]int{}
	for _, n := range nodes {
		if kind := mainKind(n.offer); n.standing != gone && n.standing != silent && (kind != device.CPU || n.Status.Blind == "") {
			count[kind]++
		}
	}
	fewest, _ := j.spec.Size()
	kinds := device.DefaultPreference()
	if at := slices.IndexFunc(kinds, func(kind device.Kind) bool { return count[kind] >= fewest }); at >= 0 {
		return kinds[at]
	}
	return slices.MaxFunc(kinds, func(a, b device.Kind) int { return cmp.Compare(count[a], count[b]) })
}

// mainKind is the first kind in a node's order of preference that it has.
func mainKind(offer *model.Offer) device.Kind {
	prefer := offer.Prefer
	if len(prefer) == 0 {
		prefer = device.DefaultPreference()
	}
	for _, kind := range prefer {
		if kind == device.CPU || slices.ContainsFunc(offer.Devices, func(d device.Info) bool { return d.Kind == kind }) {
			return kind
		}
	}
	return device.CPU
}

// candidates weighs the selected nodes that are not in the job's plan.
// Where several agents report the same devices, the first by name has them.
func (j *jobStep) candidates(nodes []*node) []candidate {
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool {
		_, seated := j.current.NodeRank(n.ID)
		return seated
	})
	devices := 0
	for _, n := range nodes {
		devices += len(n.offer.Devices)
	}
	list, spoken := make([]candidate, 0, len(nodes)), make(map[string]*node, devices)
	for _, n := range nodes {
		c := j.weigh(n, spoken)
		c.usable = c.usable[:min(len(c.usable), c.ranks*j.devicesPerRank())]
		if !c.barred {
			for _, position := range c.usable {
				spoken[n.offer.Devices[position].Identity(n.offer.BootID)] = n
			}
		}
		list = append(list, c)
	}
	return list
}

func (j *jobStep) weigh(n *node, spoken map[string]*node) candidate {
	c := candidate{node: n, ranks: j.spec.ProcsPerNode}
	if n.offer.Launcher != nil {
		c.ranks = cmp.Or(n.offer.Launcher.Procs, c.ranks)
	}
	if why := j.bar(n); why != "" {
		c.unfit, c.barred = why, true
		return c
	}
	if n.Status.Blind != "" && len(n.offer.Devices) == 0 && j.selector.Kind != device.CPU {
		c.unfit, c.barred = "cannot read its devices ("+brief(n.Status.Blind)+"): mend that, or set device to cpu", true
		return c
	}
	if j.kind == device.CPU {
		c.ranks = max(c.ranks, 1)
		return c
	}

	wanted, problem := j.wantedDevices(n.offer, c.ranks)
	if problem != "" {
		c.unfit, c.barred = problem, true
		return c
	}
	var obstacles obstacles
	c.usable = make([]int, 0, len(wanted))
	for _, position := range wanted {
		why := j.obstacle(n, position, spoken)
		if why == "" {
			c.usable = append(c.usable, position)
			continue
		}
		obstacles.add(why, n.offer.Devices[position].Index)
	}
	// "One for each device" counts the failed ones too, or the job would be smaller than was asked for.
	c.ranks = cmp.Or(c.ranks, max(len(wanted)/j.devicesPerRank(), 1))
	if need := c.ranks * j.devicesPerRank(); len(c.usable) < need {
		c.unfit = fmt.Sprintf("has %d of %d usable devices%s", len(c.usable), need, obstacles)
	}
	return c
}

// bar says why a node may have no new ranks at all, or returns "".
func (j *jobStep) bar(n *node) string {
	switch share := n.Shares[j.job.UID]; {
	case n.standing == gone || n.standing == silent:
		return "is lost (" + n.reason + ")"
	case n.standing != present:
		return "is not ready (" + n.reason + ")"
	case n.drained:
		return "is drained"
	case j.runsAnotherCommand(n):
		return "runs another command (" + brief(n.offer.Launcher.Command.Line) + ")"
	case !j.heldUntil(n).IsZero():
		return "is held out for being lost again and again"
	case share != nil && share.Released:
		return "has yet to let go of its earlier ranks"
	}
	return ""
}

// wantedDevices lists the positions of the devices that the job's device string covers.
func (j *jobStep) wantedDevices(offer *model.Offer, ranks int) (positions []int, problem string) {
	var vendor device.Vendor
	positions = make([]int, 0, len(offer.Devices))
	for position, d := range offer.Devices {
		if d.Kind != j.kind || d.Alone() && j.devicesPerRank() > 1 {
			continue
		}
		// One mask covers one vendor.
		if vendor = cmp.Or(vendor, d.Vendor); d.Vendor == vendor || d.Kind == device.DirectML {
			positions = append(positions, position)
		}
	}
	if len(positions) == 0 {
		return nil, fmt.Sprintf("has no %s", j.kind)
	}
	indices := j.selector.Indices
	if len(indices) == 0 {
		return positions, ""
	}
	if ranks > 0 {
		indices = indices[:min(len(indices), ranks*j.devicesPerRank())]
	}
	named := make([]int, len(indices))
	for i, index := range indices {
		at := slices.IndexFunc(positions, func(position int) bool { return offer.Devices[position].Index == index })
		if at < 0 {
			return nil, fmt.Sprintf("has no %s %d", j.kind, index)
		}
		named[i] = positions[at]
	}
	return named, ""
}

// obstacle says in a word or two why the job cannot take a device, or returns "".
func (j *jobStep) obstacle(n *node, position int, spoken map[string]*node) string {
	condition := n.Status.Condition(position)
	if condition.Health == device.Failed {
		return string(device.Failed)
	}
	if other := spoken[n.offer.Devices[position].Identity(n.offer.BootID)]; other != nil {
		return "also offered by " + other.offer.Name
	}
	switch claim := j.allClaims().Of(n.offer, position); {
	case claim == nil, claim.UID == j.job.UID && claim.Node == n.ID:
	case j.abandoned(claim):
	case claim.Released:
		return "being released by job " + claim.Job
	default:
		return "held by job " + claim.Job
	}
	if condition.Health == device.Busy && !j.spec.AllowBusy {
		return string(device.Busy)
	}
	return ""
}

// abandoned reports whether a claim died with its launcher, whose workers did too.
func (j *jobStep) abandoned(claim *Claim) bool {
	holder := j.byID[claim.Node]
	return holder != nil && holder.offer.Launcher != nil && holder.standing == gone && (claim.Released || claim.UID == j.job.UID)
}

func (j *jobStep) devicesPerRank() int {
	if j.kind == device.CPU {
		return 0
	}
	return max(j.spec.DevicesPerProc, 1)
}

// canHold reports whether a candidate could take over a seat exactly as it is.
func (j *jobStep) canHold(c candidate, nodeRank, ranks int) bool {
	if l := c.offer.Launcher; l != nil && (l.Procs != 0 && l.Procs != ranks || l.NodeRank != nil && *l.NodeRank != nodeRank) {
		return false
	}
	return !c.barred && len(c.usable) >= ranks*j.devicesPerRank()
}

// seat gives a candidate some ranks, which publish numbers.
func (j *jobStep) seat(c candidate, ranks int) model.Seat {
	return model.Seat{Node: c.ID, Offer: c.Status.Offer, Ranks: ranks, Devices: c.usable[:ranks*j.devicesPerRank()]}
}

func (j *jobStep) places(seats []model.Seat) []placement.Node { return j.Places(j.state, seats) }

// Places describes seats to package placement.
func (c Config) Places(state *model.State, seats []model.Seat) []placement.Node {
	nodes := make([]placement.Node, len(seats))
	for i, seat := range seats {
		offer := state.Offers[seat.Offer]
		nodes[i] = placement.Node{Name: offer.Name, Path: c.Place(offer), NVLink: offer.NVLink, Ranks: seat.Ranks}
	}
	return nodes
}

// naturalSeats gives each candidate that is fit a seat of its own size.
func (j *jobStep) naturalSeats(candidates []candidate) []model.Seat {
	seats := make([]model.Seat, 0, len(candidates))
	for _, c := range candidates {
		if c.unfit == "" {
			seats = append(seats, j.seat(c, c.ranks))
		}
	}
	return seats
}

// obstacles groups devices' indices by what is wrong with them.
type obstacles []obstacleGroup

type obstacleGroup struct {
	why     string
	indices []int
}

func (o *obstacles) add(why string, index int) {
	at := slices.IndexFunc(*o, func(g obstacleGroup) bool { return g.why == why })
	if at < 0 {
		at, *o = len(*o), append(*o, obstacleGroup{why: why})
	}
	(*o)[at].indices = append((*o)[at].indices, index)
}

// String gives " (2, 3 busy; 5 failed)", or nothing.
func (o obstacles) String() string {
	if len(o) == 0 {
		return ""
	}
	parts := make([]string, len(o))
	for i, group := range o {
		list := hostlist.Ranges(group.indices)
		if len(group.indices) == 2 {
			list = fmt.Sprintf("%d,%d", group.indices[0], group.indices[1])
		}
		parts[i] = strings.ReplaceAll(list, ",", ", ") + " " + group.why
	}
	return " (" + strings.Join(parts, "; ") + ")"
}
