package gossip

import (
	"time"

	"github.com/rankcoord/rankcoord/internal/model"
)

const (
	// An urgent target is pinged every urgentInterval, slowing towards urgentIdle
	// while it does not answer. All together repeat at most once in urgentGap,
	// for the day when every lease expires at once.
	urgentInterval = 200 * time.Millisecond
	urgentIdle     = 2 * time.Second
	urgentGap      = time.Second / 2000

	// A target that has stopped answering is rechecked for a while, so that a
	// short pause does not leave it in doubt for a large cluster's whole sweep.
	recheckInterval = time.Second
	recheckFor      = 30 * time.Second

	// The others are pinged every sweepInterval, or as often as one ping in sweepGap allows.
	// A killed launcher is found no sooner, unless a peer's worker fails and exits first.
	sweepInterval = 250 * time.Millisecond
	sweepGap      = time.Second / 400
	// unansweredInterval takes its place for a target that has long given no answer.
	unansweredInterval = 2500 * time.Millisecond
)

// urgentPace is the time between the pings of one of count urgent targets.
func urgentPace(seen model.Sighting, now time.Time, count int) time.Duration {
	pace := max(urgentInterval, time.Duration(count)*urgentGap)
	if seen.Reach != model.Answers {
		pace = max(pace, min(now.Sub(seen.Since)/20, urgentIdle))
	}
	return pace
}

// routinePace is the time between the pings of one of count targets, when no decision waits on it.
func routinePace(seen model.Sighting, now time.Time, count int) time.Duration {
	sweep := time.Duration(count) * sweepGap
	switch {
	case seen.Reach == model.Answers:
		return max(sweepInterval, sweep)
	case seen.Worked && now.Sub(seen.Since) < recheckFor:
		return recheckInterval
	default: // a ping that gets no answer tries every route, and so costs more
		return max(unansweredInterval, sweep)
	}
}
