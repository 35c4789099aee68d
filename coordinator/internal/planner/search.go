package planner

import (
	"errors"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/coordinator/internal/placement"
	"github.com/rankcoord/rankcoord/internal/model"
)

// slowSearch is how long a job waits for its searches before it says so, stops
// holding up younger jobs, and makes do with an answer for the nodes as they were.
const slowSearch = time.Second

// goal is what a search is for.
type goal int

const (
	toForm goal = iota
	toReplace
	toResize
	toGrow
)

// slot tells a job's searches apart. It has one at a time in each, and remembers the latest.
type slot struct {
	goal    goal
	attempt int
	// sound marks the search that goes without degraded nodes.
	sound bool
}

// option is all that a search knows of a node. Offers never change, so it can be read without a lock.
type option struct {
	offer *model.Offer
	// ranks is how many it would hold, left to itself, and room the most that it could.
	ranks, room int
}

// canHold reports whether a node could take over a seat exactly as it is.
func (o option) canHold(nodeRank, ranks int) bool {
	l := o.offer.Launcher
	return ranks <= o.room && (l == nil || (l.Procs == 0 || l.Procs == ranks) && (l.NodeRank == nil || *l.NodeRank == nodeRank))
}

// Search is one job's choice of nodes, which can take seconds in a large cluster.
type Search struct {
	slot
	cfg         Config
	spec        *api.JobSpec
	seats, free []option
	gaps        []int
	began       time.Time
	// retry is set if the search before it in its slot found nothing.
	retry bool

	// done is closed once the rest is set. order lists the plan's nodes as indices into seats followed by free.
	done  chan struct{}
	order []int
	err   error
	bug   *Bug
}

// Run does the search. It may be called once, on any goroutine.
func (s *Search) Run() {
	defer close(s.done)
	s.bug = contain(s.spec.Name, func() error {
		seats, free := s.cfg.places(s.seats), s.cfg.places(s.free)
		fewest, most := s.spec.Size()
		switch s.goal {
		case toForm:
			s.order, s.err = placement.Largest(free, fewest, most, placementOf(s.spec))
		case toReplace:
			fits := func(seat, candidate int) bool { return s.free[candidate].canHold(seat, seats[seat].Ranks) }
			s.order = placement.Refill(seats, s.gaps, free, fits, placementOf(s.spec))
		case toResize, toGrow:
			s.order = placement.Resize(seats, s.gaps, free, fewest, most, placementOf(s.spec))
		}
		return nil
	})
}

func (s *Search) running() bool {
	select {
	case <-s.done:
		return false
	default:
		return true
	}
}

// searchWait is the reason of a job that waits for a search, which may have yet to be started.
type searchWait struct{ *Search }

func (searchWait) Error() string { return "searching for the best nodes" }

func searching(err error) bool { return errors.As(err, new(searchWait)) }

func (j *job) searchIsSlow() bool {
	since := j.timers.searchingSince
	return !since.IsZero() && j.now.Sub(since) >= slowSearch
}

// search completes a seating from the answer of a search. It returns no seats if there are
// none to be had, and a searchWait if the job has no answer to this question yet.
func (j *job) search(d *demand, at slot, s seating) ([]model.Seat, error) {
	last := j.searches[at]
	if last != nil && last.running() {
		return nil, searchWait{last}
	}
	next := &Search{
		slot: at, cfg: j.Config, spec: &j.Spec, seats: seatOptions(j.state, s.seats), gaps: s.gaps, free: make([]option, len(s.free)),
		began: j.now, retry: last != nil && last.order == nil, done: make(chan struct{}),
	}
	for i, c := range s.free {
		next.free[i] = d.option(c)
	}
	// To fill one gap, with no keep_within, is one pass over the nodes. That is less work than a second step.
	if at.goal == toReplace && len(s.gaps) == 1 && len(j.Spec.KeepWithin) == 0 {
		next.Run()
		last = next
	}
	order, answered := last.answer(next, j.searchIsSlow() && last != nil && !last.began.Before(j.timers.searchingSince))
	switch {
	case !answered:
		return nil, searchWait{next}
	case last.bug != nil:
		panic(last.bug)
	case order == nil:
		return nil, last.err
	}
	seats := make([]model.Seat, len(order))
	for i, k := range order {
		if k < len(s.seats) {
			seats[i] = s.seats[k]
		} else if c := s.free[k-len(s.seats)]; at.goal == toReplace {
			seats[i] = d.seat(c, s.seats[i].Ranks)
		} else {
			seats[i] = d.seat(c, c.ranks)
		}
	}
	return seats, nil
}

// answer returns the order of a search that has ended, which may be nil, if it serves for another.
//
// It does when the question is the same. But where free nodes come and go faster than
// a search takes, it never is. A lenient caller is therefore given any answer whose
// chosen nodes are still free: the plan that it would have had if searches took no time.
func (s *Search) answer(other *Search, lenient bool) (order []int, ok bool) {
	if s == nil || !slices.Equal(s.seats, other.seats) || !slices.Equal(s.gaps, other.gaps) {
		return nil, false
	}
	if same := slices.Equal(s.free, other.free); same || !lenient {
		return s.order, same
	}
	indices := make(map[option]int, len(other.free))
	for i, o := range other.free {
		indices[o] = len(s.seats) + i
	}
	for _, k := range s.order {
		if k >= len(s.seats) {
			if k, ok = indices[s.free[k-len(s.seats)]]; !ok {
				return nil, false
			}
		}
		order = append(order, k)
	}
	return order, true
}

// Place returns the switches above a node.
func (c Config) Place(offer *model.Offer) []string {
	if len(offer.Topology) == 0 && c.Topology != nil {
		return c.Topology(offer.Name)
	}
	return offer.Topology
}

// Places describes seats to package placement.
func (c Config) Places(state *model.State, seats []model.Seat) []placement.Node {
	return c.places(seatOptions(state, seats))
}

func (c Config) places(options []option) []placement.Node {
	nodes := make([]placement.Node, len(options))
	for i, o := range options {
		nodes[i] = placement.Node{Name: o.offer.Name, Path: c.Place(o.offer), NVLink: o.offer.NVLink, Ranks: o.ranks}
	}
	return nodes
}

func seatOptions(state *model.State, seats []model.Seat) []option {
	options := make([]option, len(seats))
	for i, seat := range seats {
		options[i] = option{offer: state.Offers[seat.Offer], ranks: seat.Ranks}
	}
	return options
}

func placementOf(spec *api.JobSpec) placement.Spec {
	return placement.Spec{Layout: spec.Layout, KeepWithin: spec.KeepWithin}
}
