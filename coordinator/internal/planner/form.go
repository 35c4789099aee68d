package planner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/coordinator/internal/placement"
	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/model"
)

// longestArrivals is the longest list of arrivals that a head holds. Many irregular names could exceed it.
const longestArrivals = 64 << 10

// tooFewNodes is the reason of a job that cannot form until more nodes are ready.
type tooFewNodes string

func (t tooFewNodes) Error() string { return string(t) }

// whenForming gives a job its first plan, or says why it has none.
func (j *job) whenForming(o outcome) outcome {
	o = j.confirmUnformed(o)
	nodes := j.outsiders(nil)
	o.head.Commands = firstCommand(nodes, o.head.Commands)
	fewest, most := j.Spec.Size()
	// While thousands of nodes register, to weigh them all at each step would only reword a reason that is not yet to be written.
	if len(nodes) < fewest && !j.mayReword() && !j.worthWriting(o) {
		o.timers.lastCall = time.Time{}
		return o.wait(tooFewNodes(o.head.Reason))
	}
	d := j.demand(&o.head, j.chooseKind(nodes), nil)
	candidates := d.candidates(nodes, nil)
	ready := fit(candidates)

	// The last call begins once the job could form. Until it ends, more nodes need no new search.
	var seats []model.Seat
	var err error
	if len(ready) < fewest {
		o.timers.lastCall = time.Time{}
	}
	o.timers.lastCall = byDeadline(o.timers.lastCall, ready)
	if len(ready) >= most || !j.now.Before(o.timers.lastCall) {
		seats, err = j.firstSeats(d, candidates, ready)
	}
	if err == nil {
		if o.timers.lastCall = byDeadline(j.lastCall(len(ready)), ready); j.now.Before(o.timers.lastCall) {
			err = fmt.Errorf("%d of at most %s: last call for more", len(ready), count(most, "node"))
		} else if o, err = j.publish(o, d.kind, seats, "formed"); err == nil {
			return o
		}
	}
	if !searching(err) || j.searchIsSlow() {
		o.head.Arrived, o.head.Unfit = hostlist.Compress(candidateNames(ready)), j.unfitLaunchers(candidates)
		if len(o.head.Arrived)+len(o.head.Unfit) > longestArrivals {
			o.head.Arrived, o.head.Unfit = "", ""
		}
	}
	return o.wait(err)
}

// lastCall returns until when a job that could have this many nodes waits for more. It is zero if the job does not.
func (j *job) lastCall(nodes int) time.Time {
	if _, most := j.Spec.Size(); nodes >= most || j.Spec.LastCall == nil {
		return time.Time{}
	}
	return cmp.Or(j.timers.lastCall, j.now.Add(time.Duration(*j.Spec.LastCall)))
}

// firstSeats chooses among the candidates that are ready.
func (j *job) firstSeats(d *demand, candidates, ready []candidate) ([]model.Seat, error) {
	if fewest, _ := j.Spec.Size(); len(ready) < fewest {
		return nil, tooFewNodes(d.shortage(candidates, ready))
	}
	if _, most := j.Spec.Size(); len(ready) > 0 {
		if err := model.CheckFramework(j.Spec.Framework, d.kind, most*ready[0].ranks); err != nil {
			return nil, err
		}
	}
	if slices.ContainsFunc(ready, pinned) {
		return d.pinnedSeats(ready)
	}
	if seats := d.preferredSeats(ready); seats != nil {
		return seats, nil
	}
	seats, err := j.find(d, slot{goal: toForm}, seating{free: ready})
	if err != nil && !searching(err) {
		err = fmt.Errorf("%s ready (%s), but %w", count(len(ready), "node"), hostlist.Brief(candidateNames(ready)), err)
	}
	return seats, err
}

func pinned(c candidate) bool { return c.offer.Launcher != nil && c.offer.Launcher.NodeRank != nil }

// pinnedSeats puts each launcher that has a node rank there, and the others in the gaps.
func (d *demand) pinnedSeats(ready []candidate) ([]model.Seat, error) {
	size, _ := d.Spec.Size()
	seats := make([]model.Seat, size)
	var loose []candidate
	var trouble complaints
	for _, c := range ready {
		switch pin := c.offer.Launcher.NodeRank; {
		case pin == nil:
			loose = append(loose, c)
		case *pin >= size:
			trouble.add(c.offer.Name, reason{hasNodeRank, fmt.Sprintf("%d, in a job of %s", *pin, count(size, "node"))})
		case seats[*pin].Node != "":
			trouble.add(c.offer.Name, reason{hasNodeRank, fmt.Sprintf("%d, as %s has", *pin, model.NodeName(seats[*pin].Node))})
		default:
			seats[*pin] = d.seat(c, c.ranks)
		}
	}
	var missing []int
	for i := range seats {
		if seats[i].Node == "" && len(loose) > 0 {
			seats[i], loose = d.seat(loose[0], loose[0].ranks), loose[1:]
		} else if seats[i].Node == "" {
			missing = append(missing, i)
		}
	}
	if len(missing) > 0 {
		return nil, errors.New(join("; ", "no launcher has node rank "+brief(hostlist.Ranges(missing)), trouble.String()))
	}
	return seats, placement.Check(d.Places(d.state, seats), placementOf(&d.Spec))
}

// shortage says how many nodes there are, and names those that are missing or unfit.
func (d *demand) shortage(candidates, ready []candidate) string {
	var trouble complaints
	trouble.addUnfit(candidates)
	if d.Spec.Select.Names != "" && !d.Launched {
		for _, name := range d.names.Names() {
			if n := d.node(name); n == nil {
				trouble.add(name, reason{kind: isUnregistered})
			} else if !d.selects(n.offer) {
				trouble.add(name, reason{kind: lacksLabels})
			}
		}
	}
	parts, no := []string{trouble.String()}, "no "
	if slices.ContainsFunc(ready, pinned) {
		_, err := d.pinnedSeats(ready)
		parts = append(parts, err.Error())
	}
	if len(candidates) > 0 {
		no = "no other "
	}
	switch {
	case len(trouble.order) > 0 || d.Launched:
	case len(d.Spec.Select.Labels) > 0:
		parts = append(parts, no+"node has the labels in select")
	default:
		parts = append(parts, no+"agent has registered")
	}
	if len(ready) > 0 {
		parts = append(parts, "ready: "+hostlist.Brief(candidateNames(ready)))
	}
	fewest, _ := d.Spec.Size()
	return join(": ", fmt.Sprintf("%d of %s", len(ready), count(fewest, "node")), join("; ", parts...))
}

// Preview returns the seats that a job would get if it were submitted now to the nodes
// of a state, with some of their devices claimed, and as many taken in the order of their names.
func Preview(cfg Config, spec api.JobSpec, state *model.State, claims *Claims) (placed, byName []model.Seat, err error) {
	unseen := func(string) model.Sighting { return model.Sighting{} }
	j := newJob(New(cfg, time.Time{}).begin(time.Time{}, state, model.Touched{All: true}, unseen), *newJobMemory(&model.Job{Spec: spec}))
	j.usage.claims = claims
	nodes := j.outsiders(nil)
	d := j.demand(&j.head, j.chooseKind(nodes), nil)
	candidates := d.candidates(nodes, nil)
	ready := fit(candidates)

	placed, err = j.firstSeats(d, candidates, ready)
	for wait := (searchWait{}); errors.As(err, &wait); {
		wait.Run()
		j.searches[wait.slot] = wait.Search
		placed, err = j.firstSeats(d, candidates, ready)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("the job could not form now: %w", err)
	}
	number(placed)
	return placed, d.seats(ready[:len(placed)]), nil
}
