package embedetcd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"
)

// application is an empty member's request to be let into a running cluster.
type application struct {
	Self  string   `json:"self"`
	Peers []string `json:"peers"`
}

// askAdmission returns the peer address of every member, this one now among them.
func (p *peerPort) askAdmission(ctx context.Context, leader string) (members []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*statusTimeout+changeTimeout)
	defer cancel()
	err = p.post(ctx, leader, admitPath, application{p.cfg.Self, p.cfg.Peers}, &members)
	return members, err
}

// admit removes the dead member that the applicant replaces, if there is one,
// and adds the applicant as a learner. Neither step can cost the quorum.
func (p *peerPort) admit(ctx context.Context, app application) (members []string, err error) {
	if !p.admitting.TryLock() {
		return nil, errors.New("it is admitting another member")
	}
	defer p.admitting.Unlock()
	etcd := p.state.Load().etcd
	if !leads(etcd) {
		return nil, errors.New("it no longer leads")
	}
	if app.Self, err = p.cfg.peerAddress(app.Self); err != nil {
		return nil, err
	}
	switch r := p.ask(ctx, app.Self); {
	case r.err != nil:
		return nil, fmt.Errorf("it cannot reach %s: %w", app.Self, r.err)
	case r.HasData || r.Founding != "":
		return nil, fmt.Errorf("another member is running at %s", app.Self)
	}
	old := predecessor(etcd.Cluster().Members(), app)
	if old != nil && addressOf(old) != app.Self && p.ask(ctx, addressOf(old)).err == nil {
		return nil, fmt.Errorf("the member at %s is running but is not in --peers: list it, or stop it to replace it", addressOf(old))
	}

	ctx, cancel := context.WithTimeout(ctx, changeTimeout)
	defer cancel()
	if old != nil {
		if _, err := etcd.RemoveMember(ctx, uint64(old.ID)); err != nil {
			return nil, fmt.Errorf("it could not remove the old member at %s: %w", addressOf(old), err)
		}
		p.cfg.Logger.Info("removed an etcd member for its replacement", "old", addressOf(old), "new", app.Self)
	}
	added, err := etcd.AddMember(ctx, p.cfg.newLearner(app.Self))
	if err != nil {
		return nil, fmt.Errorf("it could not add %s: %w", app.Self, err)
	}
	for _, m := range added {
		members = append(members, addressOf(m))
	}
	return members, nil
}

// predecessor returns the member that the applicant replaces: the one at its
// own address, or else one that its list of peers leaves out. With neither, the
// cluster grows.
func predecessor(members []*membership.Member, app application) *membership.Member {
	var unlisted *membership.Member
	for _, m := range members {
		if addressOf(m) == app.Self {
			return m
		}
		if !slices.Contains(app.Peers, addressOf(m)) {
			unlisted = m
		}
	}
	return unlisted
}
