package planner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/coordinator/internal/placement"
	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/model"
)

// mostTries bounds how many sizes of a job are put to placement in one step.
const mostTries = 64

// form gives a job its first plan, or says why it has none.
func (j *jobStep) form() {
	if j.head.Cluster != j.state.Cluster {
		// The job may have formed after the backup was taken.
		j.head.Cluster, j.head.Floor = j.state.Cluster, j.head.Floor+restoreGap
	}
	nodes := j.selected()
	j.kind, j.head.Commands = j.chooseKind(nodes), firstCommand(nodes, j.head.Commands)
	candidates := j.candidates(nodes)
	ready := j.naturalSeats(candidates)

	seats, err := j.firstSeats(nodes, candidates, ready)
	if err == nil && j.awaitLastCall(len(ready)) {
		_, most := j.spec.Size()
		err = fmt.Errorf("%d of at most %s: last call for more", len(ready), count(most, "node"))
	}
	if err == nil {
		err = j.publish(seats, "formed")
	}
	if err != nil {
		j.head.Reason, j.head.Arrived = err.Error(), arrivals(ready)
	}
}

func (j *jobStep) firstSeats(nodes []*node, candidates []candidate, ready []model.Seat) ([]model.Seat, error) {
	if fewest, _ := j.spec.Size(); len(ready) < fewest {
		j.lastCall = time.Time{}
		return nil, errors.New(j.shortage(nodes, candidates, ready))
	}
	if slices.ContainsFunc(ready, func(seat model.Seat) bool { return j.pin(seat) != nil }) {
		return j.pinnedSeats(ready)
	}
	return j.largestPlacement(ready)
}

// awaitLastCall reports whether a job that could have this many nodes should wait for more.
func (j *jobStep) awaitLastCall(nodes int) bool {
	if _, most := j.spec.Size(); nodes >= most || j.spec.LastCall == nil {
		return false
	}
	j.lastCall = cmp.Or(j.lastCall, j.now.Add(time.Duration(*j.spec.LastCall)))
	return j.until(j.lastCall)
}

// largestPlacement places the job on as many of the seats as it can use.
func (j *jobStep) largestPlacement(ready []model.Seat) ([]model.Seat, error) {
	fewest, most := j.spec.Size()
	uniform := !slices.ContainsFunc(ready, func(seat model.Seat) bool { return seat.Ranks != ready[0].Ranks })
	places := j.places(ready)
	var err error
	for size, tries := min(most, len(ready)), 0; size >= fewest && tries < mostTries; size-- {
		if world := size * ready[0].Ranks; uniform && size > fewest && (world > api.MaxRanks || !j.spec.Fits(world)) {
			continue
		}
		tries++
		var chosen []int
		if chosen, err = placement.Place(places, size, j.wish()); err == nil {
			return pick(ready, chosen), nil
		}
	}
	return nil, fmt.Errorf("%s ready (%s), but %w", count(len(ready), "node"), hostlist.Brief(names(ready)), err)
}

// pinnedSeats puts each launcher that has a node rank there, and the others in the gaps.
func (j *jobStep) pinnedSeats(ready []model.Seat) ([]model.Seat, error) {
	size, _ := j.spec.Size()
	seats := make([]model.Seat, size)
	var loose []model.Seat
	var trouble complaints
	for _, seat := range ready {
		switch pin := j.pin(seat); {
		case pin == nil:
			loose = append(loose, seat)
		case *pin >= size:
			trouble.add(model.NodeName(seat.Node), fmt.Sprintf("has node rank %d, in a job of %s", *pin, count(size, "node")))
		case seats[*pin].Node != "":
			trouble.add(model.NodeName(seat.Node), fmt.Sprintf("has node rank %d, as %s has", *pin, model.NodeName(seats[*pin].Node)))
		default:
			seats[*pin] = seat
		}
	}
	var missing []int
	for i := range seats {
		if seats[i].Node == "" && len(loose) > 0 {
			seats[i], loose = loose[0], loose[1:]
		} else if seats[i].Node == "" {
			missing = append(missing, i)
		}
	}
	if len(missing) > 0 {
		return nil, errors.New(join("; ", "no launcher has node rank "+brief(hostlist.Ranges(missing)), trouble.String()))
	}
	return seats, placement.Check(j.places(seats), j.wish())
}

func (j *jobStep) pin(seat model.Seat) *int {
	if launcher := j.state.Offers[seat.Offer].Launcher; launcher != nil {
		return launcher.NodeRank
	}
	return nil
}

// shortage says how many nodes there are, and names those that are missing or unfit.
func (j *jobStep) shortage(nodes []*node, candidates []candidate, ready []model.Seat) string {
	fewest, _ := j.spec.Size()
	var trouble complaints
	trouble.addUnfit(candidates)
	if j.spec.Select.Names != "" && !j.job.Launched {
		for _, name := range j.names.Names() {
			if n := j.byID[name]; n == nil {
				trouble.add(name, "has not registered")
			} else if !j.selects(n.offer) {
				trouble.add(name, "lacks the labels in select")
			}
		}
	}
	var pins, arrived, unselected string
	if slices.ContainsFunc(ready, func(seat model.Seat) bool { return j.pin(seat) != nil }) {
		_, err := j.pinnedSeats(ready)
		pins = err.Error()
	}
	if len(ready) > 0 {
		arrived = "ready: " + hostlist.Brief(names(ready))
	}
	if len(trouble.order) == 0 && !j.job.Launched {
		unselected = "no other agent has registered"
		if len(j.spec.Select.Labels) > 0 {
			unselected = "no other node has the labels in select"
		}
		if len(nodes) == 0 {
			unselected = "no " + unselected[len("no other "):]
		}
	}
	return join(": ", fmt.Sprintf("%d of %s", len(ready), count(fewest, "node")), join("; ", trouble.String(), pins, unselected, arrived))
}

// arrivals lists seats' nodes, unless their names are too many and irregular for a head to hold.
func arrivals(seats []model.Seat) string {
	if list := hostlist.Compress(names(seats)); len(list) <= 64<<10 {
		return list
	}
	return ""
}

func brief(text string) string {
	const limit = 200
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

func pick[T any](from []T, indices []int) []T {
	picked := make([]T, len(indices))
	for i, index := range indices {
		picked[i] = from[index]
	}
	return picked
}
