package planner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/model"
)

// mostComplaints bounds a reason's length however many nodes have something wrong.
const mostComplaints = 6

// reason is what is wrong with a node or a device. The zero value is nothing.
type reason struct {
	kind   reasonKind
	detail string
}

// reasonKind holds the words that follow the node's name or the device's index. %s stands for the detail.
type reasonKind string

const (
	// Of members, and the first four of candidates too.
	isLost         reasonKind = "is lost (%s)"
	isDrained      reasonKind = "is drained"
	isDrainedFor   reasonKind = "is drained (%s)"
	isUnfit        reasonKind = "is unfit (%s)"
	isSuspect      reasonKind = "is suspect (%s)"
	isDetached     reasonKind = "is detached (%s)"
	isOutOfContact reasonKind = "is out of contact"
	isAwaited      reasonKind = "is out of contact as the job finishes: waiting up to 5 minutes for word of its workers"
	hasNewLauncher reasonKind = "has a new launcher"
	hasRebooted    reasonKind = "has rebooted"
	reportsFault   reasonKind = "reports that %s"
	lacksDevices   reasonKind = "no longer offers all of its ranks' devices"

	// Of candidates.
	isUnregistered reasonKind = "has not registered"
	lacksLabels    reasonKind = "lacks the labels in select"
	isNotReady     reasonKind = "is not ready (%s)"
	isHeldOut      reasonKind = "is held out for being lost again and again"
	isBlamed       reasonKind = "is held out (%s)"
	isReleasing    reasonKind = "has yet to let go of its earlier ranks"
	isBlind        reasonKind = "cannot read its devices (%s): mend that, or set device to cpu"
	runsAnother    reasonKind = "runs another command (%s)"
	awaitsAddress  reasonKind = "is waiting for an address at which it can reach %s"
	hasNodeRank    reasonKind = "has node rank %s"
	hasNo          reasonKind = "has no %s"
	hasTooFew      reasonKind = "has %s"

	// Of devices.
	deviceFailed    reasonKind = "failed"
	deviceBusy      reasonKind = "busy"
	deviceShared    reasonKind = "also offered by %s"
	deviceHeld      reasonKind = "held by job %s"
	deviceReleasing reasonKind = "being released by job %s"
)

func (r reason) String() string { return strings.Replace(string(r.kind), "%s", r.detail, 1) }

// nodeWait is the reason of a job that must hear from some nodes, which are to be pinged if ping is set.
type nodeWait struct {
	what  string
	nodes []*node
	ping  bool
}

func (w nodeWait) Error() string {
	return w.what + " " + hostlist.Brief(mapped(w.nodes, func(n *node) string { return n.offer.Name }))
}

// noSuccessor is the reason of a degraded job, with what is wrong with the nodes that might have served.
type noSuccessor struct{ complaints }

func (n noSuccessor) Error() string { return join(": ", "no node can take over", n.String()) }

// complaints gathers what is wrong with nodes, to name together those with the same trouble.
type complaints struct {
	order []reason
	names map[reason][]string
}

func (c *complaints) add(name string, trouble reason) {
	if trouble == (reason{}) {
		return
	}
	if c.names == nil {
		c.names = map[reason][]string{}
	}
	if c.names[trouble] == nil {
		c.order = append(c.order, trouble)
	}
	c.names[trouble] = append(c.names[trouble], name)
}

func (c *complaints) addUnfit(candidates []candidate) {
	for _, candidate := range candidates {
		c.add(candidate.offer.Name, candidate.unfit)
	}
}

// String gives "each of gpu[01-02] is drained; gpu07 has no gpu".
func (c *complaints) String() string {
	var parts []string
	others := 0
	for i, trouble := range c.order {
		if names := c.names[trouble]; i >= mostComplaints {
			others += len(names)
		} else if len(names) > 1 {
			parts = append(parts, "each of "+hostlist.Brief(names)+" "+trouble.String())
		} else {
			parts = append(parts, names[0]+" "+trouble.String())
		}
	}
	if others > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", others))
	}
	return strings.Join(parts, "; ")
}

// obstacles groups devices' indices by what is wrong with them.
type obstacles []obstacleGroup

type obstacleGroup struct {
	why     reason
	indices []int
}

func (o obstacles) with(why reason, index int) obstacles {
	at := slices.IndexFunc(o, func(g obstacleGroup) bool { return g.why == why })
	if at < 0 {
		at, o = len(o), append(o, obstacleGroup{why: why})
	}
	o[at].indices = append(o[at].indices, index)
	return o
}

// String gives " (2, 3 busy; 5 failed)", or nothing.
func (o obstacles) String() string {
	if len(o) == 0 {
		return ""
	}
	return " (" + strings.Join(mapped(o, func(group obstacleGroup) string {
		if len(group.indices) == 2 {
			return fmt.Sprintf("%d, %d %s", group.indices[0], group.indices[1], group.why)
		}
		return strings.ReplaceAll(hostlist.Ranges(group.indices), ",", ", ") + " " + group.why.String()
	}), "; ") + ")"
}

// size is the reason of a job that runs.
func size(h *model.Head) string { return count(h.WorldSize, "rank") + " on " + count(h.Nodes, "node") }

// join puts the parts that are not empty together.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// brief cuts short a text whose length is another's choice.
func brief(text string) string {
	const limit = 200
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

func names(seats []model.Seat) []string {
	return mapped(seats, func(seat model.Seat) string { return model.NodeName(seat.Node) })
}

func candidateNames(candidates []candidate) []string {
	return mapped(candidates, func(c candidate) string { return c.offer.Name })
}

func mapped[T, U any](from []T, f func(T) U) []U {
	to := make([]U, len(from))
	for i, element := range from {
		to[i] = f(element)
	}
	return to
}

func pick[T any](from []T, indices []int) []T {
	return mapped(indices, func(i int) T { return from[i] })
}
