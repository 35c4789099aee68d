package embedetcd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/types"
	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"

	"github.com/rankcoord/rankcoord/internal/httpserve"
)

// changeTimeout bounds one change of membership.
const changeTimeout = 4 * time.Second

// application is an empty member's request to be let into a running cluster.
type application struct {
	Self  string   `json:"self"`
	Peers []string `json:"peers"`
}

// askAdmission returns the peer address of every member, this one now among them.
func (p *peerPort) askAdmission(ctx context.Context, leader string) (members []string, err error) {
	body, err := json.Marshal(application{p.cfg.Self, p.cfg.Peers})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*statusTimeout+changeTimeout)
	defer cancel()
	err = p.call(ctx, http.MethodPost, leader, admitPath, body, &members)
	return members, err
}

func (p *peerPort) serveAdmit(w http.ResponseWriter, r *http.Request) {
	var app application
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxMessage)).Decode(&app); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	// The listener's limit on an idle read would end r's context too early.
	members, err := p.admit(context.WithoutCancel(r.Context()), app)
	if err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	_ = httpserve.WriteJSON(w, http.StatusOK, members)
}

// admit removes the dead member that the applicant replaces, if there is one,
// and adds the applicant as a learner. Neither step can cost the quorum.
func (p *peerPort) admit(ctx context.Context, app application) (members []string, err error) {
	if !p.admitting.TryLock() {
		return nil, errors.New("it is admitting another member")
	}
	defer p.admitting.Unlock()
	etcd := p.state.Load().etcd
	if etcd == nil || etcd.Leader() != etcd.MemberID() {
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
	// etcd makes IDs from the time in seconds, so a quick retry would get a removed one.
	added, err := etcd.AddMember(ctx, membership.Member{
		ID:             types.ID(rand.Uint64()),
		RaftAttributes: membership.RaftAttributes{PeerURLs: []string{p.cfg.url(app.Self).String()}, IsLearner: true},
	})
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

func addressOf(m *membership.Member) string { return hostOf(m.PeerURLs[0]) }

func hostOf(rawURL string) string {
	u, err := url.Parse(rawURL)
	if err != nil {
		return rawURL
	}
	return u.Host
}
