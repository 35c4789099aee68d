package coordinator

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/coordinator/internal/embedetcd"
	"github.com/rankcoord/rankcoord/internal/address"
	"github.com/rankcoord/rankcoord/internal/await"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/model"
)

const (
	// copyLimit is how long an invited launcher has to become a voter. One that has not is left
	// alone for as long, and for twice that each further time, up to longestCopyPause.
	copyLimit        = 15 * time.Second
	longestCopyPause = 5 * time.Minute
	// unheardLimit is how long a voter may have no connection before it gives way.
	unheardLimit = time.Second

	busyPace, calmPace = 10 * time.Millisecond, 100 * time.Millisecond
)

// replicator keeps copies of a hosted store on the launchers, for one term. Its maps are by a launcher's Process.
type replicator struct {
	*Server
	term     *etcdstore.Term
	recorded model.Hosts
	// invited and failed say since when, and heard when last.
	invited, heard, failed map[string]time.Time
	// pause is how long a launcher is left alone once it has failed.
	pause map[string]time.Duration
}

func (s *Server) replicate(ctx context.Context, term *etcdstore.Term) {
	r := &replicator{
		Server: s, term: term, pause: map[string]time.Duration{},
		invited: map[string]time.Time{}, heard: map[string]time.Time{}, failed: map[string]time.Time{},
	}
	for ctx.Err() == nil {
		changed, began := s.mirror.Changed(), time.Now()
		busy, err := r.step(ctx)
		if err != nil {
			s.cfg.Logger.Debug("copying the store to other launchers", "error", err)
		}
		switch {
		case busy && err == nil:
			await.Sleep(ctx, busyPace)
		case err != nil || r.recorded.StoreID != "":
			await.Sleep(ctx, max(calmPace, min(50*time.Since(began), time.Second))) // a large job takes longer to survey
		default:
			await.Sleep(ctx, min(restFactor*time.Since(began), longestRest))
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	}
}

// step makes one change, and reports whether more are to come.
func (r *replicator) step(ctx context.Context) (busy bool, err error) {
	members := r.group.Members()
	alone := len(members) == 1 && r.recorded.StoreID == "" && r.cfg.founder()
	if alone && !r.anyFormed() {
		return false, nil // this spares a survey for each launcher that arrives
	}
	all := r.survey(members)
	next := regroup(r.judge(ctx, members, all), len(all.candidates), len(all.spares))
	if alone && next.invite == 0 {
		return false, nil // a job of one or two launchers opens no port and writes nothing
	}
	if next.remove != nil {
		return true, r.group.Remove(ctx, next.remove.Member)
	}
	for _, m := range members {
		if at := all.addresses[m.Name]; at != "" && (at != m.Host() || address.Port(m.Peer) == 0) {
			return true, r.group.Readdress(ctx, m, at)
		}
	}
	if hosts := r.describe(r.invite(members, all, next.invite), all.addresses); !reflect.DeepEqual(hosts, r.recorded) {
		// Every launcher must know where the copies are before they count.
		if err := r.term.PutHosts(ctx, hosts); err != nil {
			return true, err
		}
		r.recorded = hosts
		return true, nil
	}
	for _, m := range next.promote {
		if err := r.group.Promote(ctx, m.Member); err != nil {
			return true, err
		}
	}
	return len(r.invited) > 0, nil
}

func (r *replicator) anyFormed() (formed bool) {
	r.mirror.Read(func(state *model.State) {
		for _, head := range state.Heads {
			formed = formed || head.Generation > 0
		}
	})
	return formed
}

// launchers is what the leader needs to know of them, by their Process.
type launchers struct {
	addresses     map[string]string
	working, lost map[string]bool
	// candidates could take a copy, and are in the order of their names. spares are those of them with no ranks.
	candidates, spares []string
}

func (r *replicator) survey(members []embedetcd.Member) launchers {
	all := launchers{addresses: map[string]string{}, working: map[string]bool{}, lost: map[string]bool{}}
	var offers []*model.Offer
	r.mirror.Read(func(state *model.State) {
		for id, n := range state.Nodes {
			offer := state.Offer(n)
			if offer == nil || offer.Launcher == nil {
				continue
			}
			l, head := offer.Launcher, state.Heads[offer.Launcher.Job]
			all.addresses[l.Process], all.lost[l.Process] = offer.Address, n.Verdict.State == api.Lost
			_, all.working[l.Process] = state.Plan(l.UID).NodeRank(id)
			// Copying waits until the job has formed, so that it does not slow the start.
			wanted := head != nil && head.UID == l.UID && head.Generation > 0 && !head.State.Over() &&
				(len(members) < embedetcd.GroupSize || !all.working[l.Process])
			able := n.Alive && !n.Status.Left && n.Verdict.State == "" && time.Since(r.failed[l.Process]) > r.pause[l.Process] && !r.group.Died(l.Process)
			if wanted && able && !isMember(members, l.Process) {
				offers = append(offers, offer)
			}
		}
	})
	slices.SortFunc(offers, func(a, b *model.Offer) int {
		return cmp.Or(hostlist.Compare(a.Name, b.Name), cmp.Compare(a.Launcher.UID, b.Launcher.UID))
	})
	for _, offer := range offers {
		name := offer.Launcher.Process
		if all.candidates = append(all.candidates, name); !all.working[name] {
			all.spares = append(all.spares, name)
		}
	}
	return all
}

func isMember(members []embedetcd.Member, name string) bool {
	return slices.ContainsFunc(members, func(m embedetcd.Member) bool { return m.Name == name })
}

// judge also ends the invitations that have been taken up, or have run out.
func (r *replicator) judge(ctx context.Context, members []embedetcd.Member, all launchers) (replicas []replica) {
	for name, since := range r.invited {
		if time.Since(since) > copyLimit {
			r.failed[name], r.pause[name] = time.Now(), min(max(2*r.pause[name], copyLimit), longestCopyPause)
			delete(r.invited, name)
		}
	}
	for _, m := range members {
		if m.Heard || r.heard[m.Name].IsZero() {
			r.heard[m.Name] = time.Now()
		}
		judged := replica{Member: m, working: all.working[m.Name]}
		if _, invited := r.invited[m.Name]; m.Learner {
			judged.out, judged.ready = !invited, r.group.Ready(ctx, m)
		} else {
			// etcd's connections to one that is frozen or cut off seem to work for many minutes.
			judged.out = all.lost[m.Name] || r.group.Died(m.Name) || time.Since(r.heard[m.Name]) > unheardLimit
			delete(r.invited, m.Name)
		}
		replicas = append(replicas, judged)
	}
	return replicas
}

// invite returns the candidates that are to make a copy: spares if there are any. New ones are
// taken from far apart in the list, since neighbours by name tend to share a rack, and fail together.
func (r *replicator) invite(members []embedetcd.Member, all launchers, wanted int) (invited []string) {
	maps.DeleteFunc(r.invited, func(name string, _ time.Time) bool {
		stands := len(invited) < wanted && slices.Contains(all.candidates, name)
		if stands {
			invited = append(invited, name)
		}
		return !stands && !isMember(members, name)
	})
	for taken := func(name string) bool { return slices.Contains(invited, name) }; len(invited) < wanted; {
		from := slices.DeleteFunc(slices.Clone(all.spares), taken)
		if len(from) == 0 {
			from = slices.DeleteFunc(slices.Clone(all.candidates), taken)
		}
		name := from[(len(from)-1)/(wanted-len(invited))]
		r.invited[name], invited = time.Now(), append(invited, name)
	}
	return invited
}

func (r *replicator) describe(invited []string, addresses map[string]string) model.Hosts {
	hosts := r.hosts()
	hosts.Shared = hosts.Shared || r.recorded.Shared
	if len(invited) > 0 {
		hosts.Invited = map[string]string{}
	}
	for _, name := range invited {
		hosts.Invited[name] = addresses[name]
	}
	return hosts
}

// buryDead ends the leases of launchers that have been seen to die. The next
// leader has not seen that, and would give ranks to one that still had its lease.
func (s *Server) buryDead(ctx context.Context, verdicts []model.VerdictChange) {
	if s.group == nil || !s.hosts().Shared {
		return
	}
	s.mirror.Read(func(state *model.State) {
		for _, change := range verdicts {
			if n := state.Nodes[change.Node]; n != nil && n.Alive && change.Verdict.State == api.Lost {
				go s.store.EndLease(ctx, n.ID, n.Registration)
			}
		}
	})
}

// hosts describes the store's present members.
func (s *Server) hosts() model.Hosts {
	hosts := model.Hosts{StoreID: s.storeID}
	for _, m := range s.group.Members() {
		if hosts.Addresses = append(hosts.Addresses, hostPort(m.Host(), m.ClientPort)); m.Self {
			hosts.Leader = m.Peer
		}
	}
	hosts.Shared = len(hosts.Addresses) > 1 || !s.cfg.founder()
	return hosts
}
