package gossip

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/internal/model"
)

func TestSweepNoticesSilenceAndReturn(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		w, endpoints := n.cluster(2)
		time.Sleep(settling)
		<-w.Changed()
		w.TakeNews()

		expect := func(want model.Reach, limit time.Duration) {
			t.Helper()
			select {
			case <-w.Changed():
			case <-time.After(limit):
			}
			if got := w.Sighting("node1"); got.Reach != want || !got.Since.Equal(time.Now()) {
				t.Fatalf("got %+v at %v, want %v since now", got, time.Now(), want)
			}
			if news := w.TakeNews(); !slices.Equal(news, []string{"node1"}) || len(w.TakeNews()) > 0 {
				t.Errorf("the news is of %v, and must be of node1, once", news)
			}
		}
		n.isolate(endpoints[1])
		expect(model.Silent, sweepInterval+time.Second)
		n.heal()
		expect(model.Answers, recheckInterval)
	})
}

func TestRackIsJudgedInOneSecond(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		w, _ := n.cluster(3)
		n.cut(func(r route) bool { return r.to.Port() == 1 })
		var rack []string
		for i := range 400 {
			rack = append(rack, fmt.Sprint("rack", i))
			w.Track(rack[i], netip.MustParseAddrPort(fmt.Sprintf("[2001:db8::%x]:1", i)), "first")
		}
		w.SetUrgent(rack)
		time.Sleep(settling)
		for _, name := range rack {
			if got := w.Sighting(name); got.Reach != model.Silent || got.Worked {
				t.Fatalf("%s: got %+v, want silent, never having worked", name, got)
			}
		}
	})
}

func TestClosedEndpointJudgesNobody(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		w, endpoints := n.cluster(1)
		w.SetUrgent([]string{"node1"})
		time.Sleep(settling)
		_ = endpoints[0].Close()
		time.Sleep(time.Minute)
		if got := w.Sighting("node1"); got.Reach != model.Answers {
			t.Errorf("got %v, want the last real answer", got.Reach)
		}
	})
}

func TestPaceOfPings(t *testing.T) {
	now := time.Now()
	answers := model.Sighting{Reach: model.Answers, Since: now, Worked: true}
	justSilent, longSilent := model.Sighting{Reach: model.Silent, Since: now, Worked: true}, model.Sighting{Reach: model.Silent, Since: now.Add(-time.Minute), Worked: true}
	for name, tc := range map[string]struct{ got, want time.Duration }{
		"routine":                  {routinePace(answers, now, 10), 250 * time.Millisecond},
		"routine, among thousands": {routinePace(answers, now, 4000), 10 * time.Second},
		"routine, just silent":     {routinePace(justSilent, now, 4000), time.Second},
		"routine, long silent":     {routinePace(longSilent, now, 10), 2500 * time.Millisecond},
		"urgent":                   {urgentPace(justSilent, now, 1), 200 * time.Millisecond},
		"urgent, long silent":      {urgentPace(longSilent, now, 1), 2 * time.Second},
		"urgent, among thousands":  {urgentPace(answers, now, 2000), time.Second},
	} {
		if tc.got != tc.want {
			t.Errorf("%s: every %v, want %v", name, tc.got, tc.want)
		}
	}
}

func TestUrgencyBeginsAndEnds(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		w, endpoints := n.cluster(1)
		pingsIn := func(span time.Duration) int {
			r := route{from: endpoints[0].Addr(), to: endpoints[1].Addr()}
			before := n.count(r)
			time.Sleep(span)
			return n.count(r) - before
		}
		time.Sleep(settling)
		w.SetUrgent([]string{"node1"})
		time.Sleep(time.Millisecond)
		if got := pingsIn(10 * time.Second); got != 50 {
			t.Errorf("%d urgent pings in 10 s, want 50", got)
		}
		w.SetUrgent(nil)
		time.Sleep(time.Second)
		if got := pingsIn(10 * time.Second); got != 40 {
			t.Errorf("%d routine pings in 10 s, want 40", got)
		}
		w.Forget("node1")
		if got := pingsIn(time.Minute); got != 0 {
			t.Errorf("%d pings of a forgotten node", got)
		}
	})
}

func TestUrgentPingOvertakesRoutineWork(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		w, _ := n.cluster(1)
		n.cut(func(r route) bool { return r.to.Port() == 1 })
		for i := range 2 * queueLimit {
			w.Track(fmt.Sprint("dead", i), netip.MustParseAddrPort(fmt.Sprintf("[2001:db8::%x]:1", i)), "first")
		}
		time.Sleep(time.Millisecond)
		if got := pingNow(t, w, "node1", time.Millisecond); got.Reach != model.Answers {
			t.Errorf("got %v, want answers", got.Reach)
		}
	})
}

func TestNewLifeStartsAfresh(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		w, endpoints := n.cluster(1)
		time.Sleep(settling)
		n.isolate(endpoints[1])
		if w.Track("node1", endpoints[1].Addr(), "first"); w.Sighting("node1").Reach != model.Answers {
			t.Errorf("tracking again left %+v", w.Sighting("node1"))
		}
		w.SetUrgent([]string{"node1"})
		time.Sleep(700 * time.Millisecond)
		w.Track("node1", endpoints[1].Addr(), "second")
		want := model.Sighting{Since: time.Now()}
		time.Sleep(200 * time.Millisecond) // the first life's ping ends
		if got := w.Sighting("node1"); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}

func TestSilenceDoesNotOverwriteALaterAnswer(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		w, endpoints := n.cluster(1)
		time.Sleep(settling)
		n.isolate(endpoints[1])
		w.SetUrgent([]string{"node1"})
		time.Sleep(700 * time.Millisecond) // its last datagram has been sent
		n.heal()
		w.SetUrgent(nil)
		pingNow(t, w, "node1", time.Millisecond)
		time.Sleep(150 * time.Millisecond)
		if got := w.Sighting("node1"); got.Reach != model.Answers {
			t.Errorf("got %v, want answers", got.Reach)
		}
	})
}
