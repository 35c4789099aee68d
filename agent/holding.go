package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/groups"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/internal/workerapi"
	"github.com/rankcoord/rankcoord/internal/workerenv"
)

// holding is the node's part in one job. The exported fields outlast a restart.
type holding struct {
	// Share always has its Terms.
	Share model.Share `json:"share"`
	// Offer is JSON, kept as bytes so that saving does not parse it again.
	Offer     []byte `json:"offer"`
	Endpoints string `json:"endpoints,omitempty"`
	// Workers maps the ids that have asked for local ranks in this generation to those
	// ranks. It does not carry over: in the next, the store may give a rank to a new id.
	Workers map[string]int `json:"workers,omitempty"`
	// Done lists the node's ranks that have exited with status 0 in this generation.
	Done []int `json:"done,omitempty"`

	// Unchecked keeps the ranks from their workers until the health check has passed.
	Unchecked bool `json:"unchecked,omitempty"`

	part       *workerenv.Part
	generation *workerapi.Generation
}

// prepare makes a holding ready to answer from. all is the groups of the job's previous generation, or nil.
func (h *holding) prepare(offer *model.Offer, all *groups.Map) (err error) {
	share := &h.Share
	if all == nil || all.WorldSize() != share.WorldSize {
		if all, err = groups.New(share.Terms.Layout, share.WorldSize); err != nil {
			return fmt.Errorf("job %s: %w", share.Job, err)
		}
	}
	h.part = &workerenv.Part{
		Job: share.Job, UID: share.UID, Outline: share.Outline, Terms: share.Terms, Groups: all,
		NodeRank: share.NodeRank, Seat: share.Seat, Offer: offer, Endpoints: h.Endpoints,
	}
	h.part.KeepJSON()
	h.generation = &workerapi.Generation{Generation: etcdstore.Generation{UID: share.UID, Number: share.Generation}, Groups: all, Locate: h.locate}
	return nil
}

func (h *holding) locate(node string, rank int) (*workerenv.Part, error) {
	name, seat := h.part.Offer.Name, h.part.Seat
	switch {
	case node != "" && node != name:
		return nil, api.Errorf(api.CodeInvalid, "this is the agent of %s: ask that of %q, or a coordinator", name, node)
	case rank != workerapi.AnyRank && (rank < seat.First || rank >= seat.First+seat.Ranks):
		return nil, api.Errorf(api.CodeInvalid, "%s has ranks %d to %d: ask a coordinator for rank %d", name, seat.First, seat.First+seat.Ranks-1, rank)
	}
	return h.part, nil
}

// receive brings the holdings into line with an inbox. A share that cannot be
// completed keeps none of the others from being taken in.
func (n *Node) receive(ctx context.Context, inbox etcdstore.Inbox) error {
	var failures []error
	var arrived []*holding
	for _, share := range n.unheld(inbox) {
		h, err := n.complete(ctx, share)
		if h != nil {
			arrived = append(arrived, h)
		}
		failures = append(failures, err)
	}

	// A generation is saved before any worker is told of it, so that a restart cannot take
	// it back. An end is told at once, so that a slow disk keeps no stale worker running.
	n.mu.Lock()
	wasMaster := len(n.masterPorts()) > 0
	dropped, changed := n.endAndDrop(inbox.Shares)
	if n.arriving = arrived; changed || len(arrived) > 0 {
		n.remember()
	}
	n.mu.Unlock()
	if changed {
		n.changed.Notify()
	}
	n.awaitSaved()

	n.mu.Lock()
	ordered := !slices.Equal(inbox.Orders.Spent, n.inbox.Orders.Spent) || inbox.Orders.Extra != n.inbox.Orders.Extra
	n.Holdings, n.arriving, n.inbox = n.withArriving(), nil, inbox
	due := ordered || wasMaster || n.requests().any() || !maps.Equal(n.ahead(), n.status.Ahead)
	n.mu.Unlock()

	n.changed.Notify()
	if due {
		n.wakeReporter()
	}
	for _, h := range arrived {
		n.log.Info("holding a generation", "job", h.Share.Job, "generation", h.Share.Generation,
			"first_rank", h.Share.Seat.First, "ranks", h.Share.Seat.Ranks)
	}
	for _, h := range dropped {
		n.log.Info("out of a job", "job", h.Share.Job)
		removeFiles(h.part)
	}
	return errors.Join(failures...)
}

// unheld lists the shares of generations that the node has yet to hold.
func (n *Node) unheld(inbox etcdstore.Inbox) (shares []*model.Share) {
	n.mu.RLock()
	defer n.mu.RUnlock()
	for uid, share := range inbox.Shares {
		held := n.Holdings[uid]
		if !share.Released && share.Generation >= n.latest(uid) && (held == nil || held.Share.Generation != share.Generation) {
			shares = append(shares, share)
		}
	}
	return shares
}

// withArriving returns the holdings as they will be once the arriving ones are saved. n.mu must be held.
func (n *Node) withArriving() map[string]*holding {
	holdings := maps.Clone(n.Holdings)
	for _, h := range n.arriving {
		holdings[h.Share.UID] = h
	}
	return holdings
}

// endAndDrop marks the holdings whose generations have ended or had a roll call, and
// drops those of the jobs that the node is out of. n.mu must be held.
func (n *Node) endAndDrop(shares map[string]*model.Share) (dropped []*holding, changed bool) {
	for uid, h := range n.Holdings {
		switch share := shares[uid]; {
		case share == nil || share.Released:
			delete(n.Holdings, uid)
			n.see(uid, h.Share.Generation)
			dropped, changed = append(dropped, h), true
		case !h.Share.Ended && (share.Generation > h.Share.Generation || share.Generation == h.Share.Generation && share.Ended):
			h.Share.Ended, changed = true, true
		case !h.Share.Ended && h.Share.RollCall == 0 && share.Generation == h.Share.Generation && share.RollCall != 0:
			h.Share.RollCall, changed = share.RollCall, true // for reportToPeer: the inbox may know it from the head alone
		}
	}
	for uid, share := range shares {
		if share.Released && share.Generation > n.latest(uid) {
			n.see(uid, share.Generation)
			changed = true
		}
	}
	return dropped, changed
}

// complete fetches whatever a share leaves out. It returns nil for a share that
// this node must not serve, which the leader is about to replace.
func (n *Node) complete(ctx context.Context, share *model.Share) (*holding, error) {
	var previous *groups.Map
	n.mu.RLock()
	store, own := n.store, n.offer
	if held := n.Holdings[share.UID]; held != nil {
		previous = held.part.Groups
	}
	unchecked := n.needsCheck(share)
	n.mu.RUnlock()

	h, offer, ref := &holding{Share: *share, Offer: []byte(own.JSON), Unchecked: unchecked}, own.Offer, api.JobRef{Name: share.Job, UID: share.UID}
	if share.Seat.Offer != own.Hash {
		var err error
		if offer, err = store.Offer(ctx, share.Seat.Offer); err != nil || offer == nil || offer.Life() != own.Life() {
			return nil, err
		}
		h.Offer = []byte(etcdstore.Seal(offer).JSON)
	}
	if share.Terms == nil {
		job, err := store.Job(ctx, ref)
		if err != nil {
			return nil, unlessGone(err)
		}
		h.Share.Terms = model.TermsOf(&job.Spec)
	}

	var err error
	if h.Share.Terms.Framework == api.Paddle {
		if h.Endpoints, err = n.cfg.Coordinator.Endpoints(ctx, ref, share.Generation); err != nil {
			return nil, unlessGone(err)
		}
	}
	if err = h.prepare(offer, previous); err == nil && h.Share.Terms.Framework == api.MindSpore {
		err = n.fetchRankTable(ctx, h.part)
	}
	if err != nil {
		return nil, unlessGone(err)
	}
	return h, nil
}

func unlessGone(err error) error {
	if api.CodeOf(err) == api.CodeGone {
		return nil
	}
	return err
}

// masterPorts lists the ports on which this node's rank 0s listen. n.mu must be held.
func (n *Node) masterPorts() (numbers []int) {
	for _, h := range n.Holdings {
		if h.Share.NodeRank == 0 {
			numbers = append(numbers, h.Share.MasterPort)
		}
	}
	return numbers
}

// rankPorts lists the ports that single ranks have here. n.mu must be held.
func (n *Node) rankPorts() (numbers []int) {
	for _, h := range n.Holdings {
		numbers = append(numbers, h.Share.Seat.Ports...)
	}
	return numbers
}
