package agent

import (
	"encoding/json"
	"math"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/internal/gossip"
	"github.com/rankcoord/rankcoord/internal/model"
)

// What a peer may reply, in generation 5.
var (
	silent   = gossip.Reply{Reach: model.Silent}
	refuses  = gossip.Reply{Reach: model.Refuses}
	answers  = answerWith(gossip.Report{Generation: 5, Member: true})
	vouches  = calmFor(math.MaxInt64)
	behind   = answerWith(gossip.Report{Generation: 4, Member: true})
	movedOn  = answerWith(gossip.Report{Generation: 6, Member: true})
	released = answerWith(gossip.Report{Generation: 5})
)

func answerWith(r gossip.Report) gossip.Reply { return gossip.Reply{Reach: model.Answers, Report: r} }

func calmFor(d time.Duration) gossip.Reply {
	return answerWith(gossip.Report{Generation: 5, Member: true, Calm: d})
}

// A cutDrill plays rounds to the contact of node rank 0, which has reached its
// peers, and whose lease ends as the drill begins.
type cutDrill struct {
	*contact
	moment
	share model.Share
	done  map[int]bool // the peers that have finished
	host  model.Reach
}

func newCutDrill(nodes int) *cutDrill {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	return &cutDrill{
		contact: &contact{Generation: 5, Nodes: nodes, Reached: 5, advanced: now},
		moment:  moment{now: now, started: now.Add(-time.Hour), leaseEnd: now, failureTimeout: 5 * time.Second},
		share:   model.Share{Outline: model.Outline{Generation: 5, Nodes: nodes}, Pool: model.Pool{Size: nodes}},
	}
}

// play has the peers give the same replies for a while, and returns whether the node is then cut off.
func (d *cutDrill) play(span time.Duration, replies ...gossip.Reply) bool {
	for end := d.now.Add(span); d.now.Before(end); {
		r := round{began: d.now, peers: map[int]gossip.Peer{}, replies: map[int]gossip.Reply{}, host: d.host}
		for i, reply := range replies {
			r.peers[i+1], r.replies[i+1] = gossip.Peer{Finished: d.done[i+1]}, reply
		}
		d.now = d.now.Add(quickPace)
		d.advance(d.moment)
		d.take(d.moment, &d.share, r)
		d.advance(d.moment)
	}
	return d.cutOff(d.moment)
}

func TestWhoIsCutOff(t *testing.T) {
	type replies = []gossip.Reply
	for name, tc := range map[string]struct {
		replies replies
		setUp   func(*cutDrill)
		want    bool
	}{
		"only the control plane is down": {replies{answers, answers, answers}, nil, false},
		"alone":                          {replies{silent, silent}, nil, true},
		"one of two":                     {replies{silent}, nil, true},
		"half":                           {replies{answers, silent, silent}, nil, true},
		"more than half":                 {replies{answers, silent}, nil, false},
		"a peer's agent restarts":        {replies{refuses}, nil, false},
		"a peer's share is late":         {replies{behind}, nil, false},
		"the peers are out of the job":   {replies{released, released}, nil, true},
		"a peer has a later generation":  {replies{answers, answers, movedOn}, nil, true},
		"alone, with a lease":            {replies{silent, silent}, func(d *cutDrill) { d.leaseEnd = d.now.Add(11 * time.Second) }, false},
		"alone, and finished":            {replies{silent, silent}, func(d *cutDrill) { d.finished = true }, false},
		"alone, and always was":          {replies{silent, silent}, func(d *cutDrill) { d.Reached = 0 }, false},
		"alone, and the host is dead":    {replies{silent, silent}, func(d *cutDrill) { d.host = model.Refuses }, false},
		"alone, and the host is silent":  {replies{silent, silent}, func(d *cutDrill) { d.host = model.Silent }, true},
		"the silent have finished":       {replies{silent, silent}, func(d *cutDrill) { d.done = map[int]bool{1: true, 2: true} }, false},
		"only the finished answer":       {replies{answers, answers, silent}, func(d *cutDrill) { d.done = map[int]bool{1: true, 2: true} }, true},
		"most were never heard of":       {replies{answers}, func(d *cutDrill) { d.share.Pool.Size, d.share.Nodes = 4, 4 }, true},
	} {
		d := newCutDrill(len(tc.replies) + 1)
		if tc.setUp != nil {
			tc.setUp(d)
		}
		if got := d.play(10*time.Second, tc.replies...); got != tc.want {
			t.Errorf("%s: cut off is %v", name, got)
		}
	}
}

func TestPauseBeginsAsTheLeaseEnds(t *testing.T) {
	for _, timeout := range []time.Duration{time.Second, 5 * time.Second, time.Minute} {
		d := newCutDrill(2)
		d.failureTimeout, d.leaseEnd = timeout, d.now.Add(timeout)
		d.now = d.overdue()
		if d.play(quickPace, silent) {
			t.Errorf("%v: paused with a lease", timeout)
		}
		if d.now = d.leaseEnd; !d.cutOff(d.moment) {
			t.Errorf("%v: not paused as the lease ends", timeout)
		}
		// A cut that comes later must be known before the leader has waited a failure timeout.
		if d.now = d.now.Add(time.Hour); d.pace()+650*time.Millisecond >= timeout {
			t.Errorf("%v: rounds are %v apart", timeout, d.pace())
		}
	}
}

func TestRefusalIsExcusedForLessTimeThanTheLeaderGives(t *testing.T) {
	d := newCutDrill(2)
	if d.play(40*time.Second, refuses) || d.play(time.Second, answers) || d.play(40*time.Second, refuses) {
		t.Error("paused while a peer's agent restarted")
	}
	if !d.play(10*time.Second, refuses) {
		t.Error("not paused after 50 s of refusals")
	}
}

func TestRefusalDoesNotProveThatPeersCanBeReached(t *testing.T) {
	d := newCutDrill(2)
	d.Reached = 0
	if d.play(time.Minute, refuses) || d.play(time.Minute, silent) {
		t.Error("paused behind a firewall")
	}
	if d.play(time.Second, answers) || !d.play(time.Second, silent) {
		t.Error("not protected once the peer has answered")
	}
}

func TestFrozenAgentWakesPaused(t *testing.T) {
	d := newCutDrill(2)
	d.advanced, d.now = d.now.Add(-2*time.Second), d.now.Add(time.Second)
	if !d.cutOff(d.moment) || !d.play(time.Minute, answers) {
		t.Error("the workers may run, though the node may have been replaced")
	}

	d = newCutDrill(2)
	d.advanced, d.started, d.now = time.Time{}, d.now, d.now.Add(time.Second)
	if d.cutOff(d.moment) {
		t.Error("an agent that is slow to start is taken for a frozen one")
	}
}

func TestWhatEndsAPause(t *testing.T) {
	type replies = []gossip.Reply
	for name, tc := range map[string]struct {
		replies replies
		want    bool
	}{
		"hearing everyone":                       {replies{answers, answers, answers}, false},
		"most vouch":                             {replies{vouches, vouches, silent}, true},
		"half vouch":                             {replies{vouches, answers, answers}, false},
		"the leader was away throughout":         {replies{calmFor(time.Hour), calmFor(time.Hour), silent}, true},
		"the leader went away during the pause":  {replies{calmFor(30 * time.Second), calmFor(30 * time.Second), silent}, false},
		"most vouch, but one knows better":       {replies{vouches, vouches, movedOn}, false},
		"the job has ended, and its ports close": {replies{refuses, refuses, refuses}, false},
	} {
		d := newCutDrill(4)
		if !d.play(time.Minute, silent, silent, silent) || !d.play(settleTime, tc.replies...) {
			t.Errorf("%s: the pause did not last until the leader had had time to act", name)
		}
		d.host = model.Refuses
		if got := !d.play(time.Second, tc.replies...); got != tc.want {
			t.Errorf("%s: resuming is %v", name, got)
		}
	}
}

func TestPauseOutlastsALeaseAndARestart(t *testing.T) {
	d := newCutDrill(2)
	d.play(time.Second, silent)
	saved, err := json.Marshal(d.contact)
	if d.contact = new(contact); err != nil || json.Unmarshal(saved, d.contact) != nil {
		t.Fatalf("%s cannot be read back: %v", saved, err)
	}
	d.started, d.leaseEnd = d.now, d.now.Add(time.Hour)
	if !d.play(time.Minute, answers) {
		t.Error("resumed without knowing the ranks' fate")
	}
	if d.confirmed = true; !d.play(settleTime, answers) || d.play(time.Second, answers) {
		t.Errorf("the pause does not end %v after the inbox has confirmed the ranks", settleTime)
	}
}

func TestNextGenerationKeepsTheProtectionAndNothingElse(t *testing.T) {
	d := newCutDrill(2)
	d.play(time.Second, silent)
	d.Peers = map[int]gossip.Peer{1: {Target: gossip.Target{Name: "peer"}, Finished: true}}
	d.share.Generation++
	if next := d.follow(d.now, &d.share); next.paused() || next.Reached == 0 || next.Peers[1] != (gossip.Peer{Target: gossip.Target{Name: "peer"}}) {
		t.Errorf("got %+v", next)
	}
	d.share.Pool = model.Pool{}
	if next := d.follow(d.now, &d.share); next.Reached != 0 {
		t.Error("a share that names no pool is taken to be protected")
	}
}
