package gossip

import "time"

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
	sweepInterval = 2500 * time.Millisecond
	sweepGap      = time.Second / 400
)

// Contact is what a Pinger knows of one target.
type Contact struct {
	Reach Reach
	// At is when the latest finished ping began, so Reach rests on nothing older than At.
	At time.Time
	// Since is when Reach last changed, or when tracking began.
	Since time.Time
	// Worked reports that the target has answered this Pinger at least once, at
	// this address and in this life. Until then a firewall may be the cause of
	// Refuses as well as of Silent.
	Worked bool
}

// urgentPace is the time between the pings of one of count urgent targets.
func (c Contact) urgentPace(now time.Time, count int) time.Duration {
	pace := max(urgentInterval, time.Duration(count)*urgentGap)
	if c.Reach != Answers {
		pace = max(pace, min(now.Sub(c.Since)/20, urgentIdle))
	}
	return pace
}

// routinePace is the time between the pings of one of count targets, when no decision waits on it.
func (c Contact) routinePace(now time.Time, count int) time.Duration {
	if c.Reach != Answers && c.Worked && now.Sub(c.Since) < recheckFor {
		return recheckInterval
	}
	return max(sweepInterval, time.Duration(count)*sweepGap)
}
