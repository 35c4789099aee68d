package embedetcd

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rankcoord/rankcoord/internal/await"
)

const (
	pollInterval = 100 * time.Millisecond
	quietPeriod  = time.Second // a shorter wait is not worth a word
)

// waitingError is a step's way of saying "not yet", and why.
type waitingError string

func (e waitingError) Error() string { return string(e) }

// startWithPeers takes steps until the member is a voter in a working cluster.
func (s *Server) startWithPeers(ctx context.Context) error {
	if s.dir.hasMember() {
		if err := s.launchWithPeers(origin{token: s.dir.founding()}); err != nil {
			return err
		}
	}
	began := time.Now()
	var reason, logged waitingError = "its peers", ""
	for ctx.Err() == nil {
		step := s.enter
		if s.etcd != nil {
			step = s.settle
		}
		err := step(ctx)
		why, waiting := errors.AsType[waitingError](err)
		if !waiting {
			return err
		}
		if ctx.Err() == nil { // or the reason would merely be that ctx has ended
			reason = why
		}
		if reason != logged && time.Since(began) > quietPeriod {
			s.cfg.Logger.Info("etcd is waiting", "for", string(reason))
			logged = reason
		}
		await.Sleep(ctx, pollInterval)
	}
	return fmt.Errorf("etcd was still waiting for %s: %w", string(reason), context.Cause(ctx))
}

func (s *Server) launchWithPeers(from origin) error {
	if err := s.dir.setFounding(from.token); err != nil {
		return err
	}
	s.peers.announce(from.token, nil)
	if err := s.launch(from); err != nil {
		return err
	}
	if err := s.checkIdentity(); err != nil {
		return err
	}
	s.peers.announce(from.token, s.etcd)
	return nil
}

// enter is a step of a member that has no data.
func (s *Server) enter(ctx context.Context) error {
	next := decide(s.cfg.Self, s.cfg.Peers, s.peers.survey(ctx))
	var err error
	switch next.action {
	case wait:
		return waitingError(next.reason)
	case found:
		if err := s.launchWithPeers(origin{token: rand.Text()}); err != nil {
			return err
		}
	case cofound:
		err = s.launchWithPeers(origin{token: next.token})
	case join:
		err = s.join(ctx, next.leader)
	}
	if err != nil && !s.dir.hasMember() {
		// The cluster may have changed since the survey, so look again.
		s.peers.announce("", nil)
		return waitingError("a place in the cluster: " + err.Error())
	}
	return cmp.Or(err, error(waitingError("a quorum")))
}

func (s *Server) join(ctx context.Context, leader string) error {
	members, err := s.peers.askAdmission(ctx, leader)
	if err != nil {
		return fmt.Errorf("asked the leader, %s: %w", leader, err)
	}
	s.cfg.Logger.Info("joining the running etcd cluster with no data", "members", strings.Join(members, ","))
	s.joined = true
	return s.launchWithPeers(origin{members: members})
}

// settle is a step of a member whose etcd has been launched.
func (s *Server) settle(ctx context.Context) error {
	etcd := s.etcd
	if s.ready() {
		s.peers.announce("", etcd)
		if err := s.dir.setFounding(""); err != nil {
			return err
		}
		return s.becomeVoter(ctx)
	}
	reports := s.peers.survey(ctx)
	outsider := excludes(reports, uint64(etcd.MemberID()))
	if outsider && s.dir.founding() != "" {
		// Another founder was quicker. This member has served nobody, so nothing is lost.
		s.peers.announce("", nil)
		s.stopEtcd()
		if err := s.dir.discardMember(); err != nil {
			return err
		}
		return waitingError("admission")
	}
	select {
	case <-etcd.StoppingNotify():
		return s.errStopped()
	default:
	}
	if outsider {
		return waitingError("its own cluster, but its peers run one that it is not in: to join that, move " + s.cfg.Dir + " aside")
	}
	return waitingError("a quorum: " + describe(reports))
}

// ready reports whether the member has got its name through Raft since it was
// launched, which takes a quorum and everything that came before.
func (s *Server) ready() bool {
	etcd := s.etcd
	select {
	case <-etcd.ReadyNotify():
		return true
	default:
		// A newcomer may get its name back inside a snapshot, which etcd itself
		// notices only by trying again 7 s later.
		m := etcd.Cluster().Member(etcd.MemberID())
		return s.joined && m != nil && m.Name != "" && len(m.ClientURLs) > 0
	}
}

// becomeVoter ends the time that a newcomer spends as a learner.
func (s *Server) becomeVoter(ctx context.Context) error {
	etcd := s.etcd
	m := etcd.Cluster().Member(etcd.MemberID())
	if m == nil {
		return s.errStopped()
	}
	if !m.IsLearner {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, changeTimeout)
	defer cancel()
	if _, err := etcd.PromoteMember(ctx, uint64(m.ID)); err != nil {
		return waitingError("its copy of the store: " + err.Error())
	}
	return waitingError("its vote")
}
