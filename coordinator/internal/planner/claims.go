package planner

import (
	"cmp"
	"slices"

	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe/device"
)

// Claim is a job's hold on a device.
type Claim struct {
	Job, UID string
	// Node is the id of the node through which the job holds it.
	Node string
	// Released is set from the end of the hold until the agent has probed the device anew.
	Released bool
}

// Claims knows every held device by its identity, whichever node reports it.
type Claims struct {
	devices map[string]*Claim
	// releasing has the nodes that have shares of seats which they no longer hold.
	releasing set
}

func identityOf(offer *model.Offer, position int) string {
	return offer.Devices[position].Identity(offer.BootID)
}

// NewClaims gathers the devices in plans, in shares and of spares.
func NewClaims(state *model.State) *Claims {
	ranks := 0 // about as many as the devices
	for _, head := range state.Heads {
		if state.Plan(head.UID) != nil && head.Kind != device.CPU {
			ranks += head.WorldSize
		}
	}
	c := &Claims{devices: make(map[string]*Claim, ranks), releasing: set{}}
	for id, node := range state.Nodes {
		for uid, share := range node.Shares {
			if outlivesSeat(state, id, share) {
				c.Add(&Claim{Job: share.Job, UID: uid, Node: id, Released: true}, state.Offers[share.Seat.Offer], share.Seat.Devices...)
				c.releasing.add(id)
			}
		}
	}
	for _, head := range state.Heads {
		c.hold(state, head, state.Plan(head.UID))
	}
	return c
}

// outlivesSeat reports whether a node's share is all that is left of its hold on some devices.
func outlivesSeat(state *model.State, id string, share *model.Share) bool {
	plan := state.Plan(share.UID)
	at, seated := plan.NodeRank(id)
	return !seated || plan.Seats[at].Offer != share.Seat.Offer
}

// dependOn reports whether the claims may change with a node's shares. c may be nil.
func (c *Claims) dependOn(n *node) bool {
	if c == nil {
		return false
	}
	_, was := c.releasing[n.ID]
	return was || slices.ContainsFunc(n.shares, func(share *model.Share) bool { return outlivesSeat(n.cluster.state, n.ID, share) })
}

// after brings the claims, which may be nil, up to date with a step's changes of holdings. It returns
// nil if they must be gathered anew, as they must unless each change gave a job its first plan, and was written.
func (c *Claims) after(state *model.State, changes []model.JobChange) *Claims {
	for _, change := range changes {
		if c == nil || change.Plan == nil || change.Previous != nil && change.Previous.Generation > 0 || state.Plan(change.Head.UID) == nil {
			return nil
		}
		c.hold(state, change.Head, change.Plan)
	}
	return c
}

// Of returns the claim on the device at a position in an offer, or nil.
func (c *Claims) Of(offer *model.Offer, position int) *Claim {
	return c.devices[identityOf(offer, position)]
}

// Add records a claim on the devices at some positions in an offer.
func (c *Claims) Add(claim *Claim, offer *model.Offer, positions ...int) {
	for _, position := range positions {
		c.devices[identityOf(offer, position)] = claim
	}
}

// hold adds the devices of a head's spares and of its plan, which may be nil.
func (c *Claims) hold(state *model.State, head *model.Head, plan *model.Plan) {
	for _, seat := range heldSeats(head, plan) {
		c.Add(&Claim{Job: head.Job, UID: head.UID, Node: seat.Node}, state.Offers[seat.Offer], seat.Devices...)
	}
}

func heldSeats(head *model.Head, plan *model.Plan) []model.Seat {
	switch {
	case plan == nil:
		return head.Spares
	case len(head.Spares) == 0:
		return plan.Seats
	}
	return slices.Concat(head.Spares, plan.Seats)
}

// usage is what jobs hold, with the changes that a step has made so far. It keeps
// a job from the devices and ports that an older one was given a moment ago.
type usage struct {
	*cluster
	// plans, by uid, and orders, by node id, override the state's.
	plans  map[string]*model.Plan
	orders map[string]model.PortOrders
	// changes has those that give devices out or take them back.
	changes []model.JobChange
	// Most steps need no claims, so they are gathered at the first question. unread has the changes that they lack.
	claims *Claims
	unread []model.JobChange
	// portUsers has the live jobs whose ranks need a port each.
	portUsers map[string]*selection
}

// newUsage takes the state's claims, if they have been gathered already.
func newUsage(c *cluster, claims *Claims, portUsers map[string]*selection) *usage {
	return &usage{cluster: c, plans: map[string]*model.Plan{}, orders: map[string]model.PortOrders{}, claims: claims, portUsers: portUsers}
}

// add takes in a change. The devices that it gives up stay claimed, since their agents have yet to hear of it.
func (u *usage) add(change model.JobChange) {
	switch {
	case change.Head == nil:
		u.plans[change.Previous.UID], u.changes = nil, append(u.changes, change)
		return
	case change.Head.State.Over():
		u.plans[change.Head.UID], u.changes = nil, append(u.changes, change)
		return
	case change.Plan != nil:
		u.plans[change.Head.UID], u.orders[change.Orders.Node] = change.Plan, change.Orders.Orders
	}
	if !u.holdsTheSame(change) {
		u.unread, u.changes = append(u.unread, change), append(u.changes, change)
	}
}

// holdsTheSame reports whether a job that goes on has the same devices after a change, as it does after most restarts.
func (u *usage) holdsTheSame(change model.JobChange) bool {
	if plan := u.state.Plan(change.Head.UID); change.Plan != nil && (plan == nil || !slices.EqualFunc(plan.Seats, change.Plan.Seats, sameDevices)) {
		return false
	}
	return slices.EqualFunc(cmp.Or(change.Previous, &model.Head{}).Spares, change.Head.Spares, sameDevices)
}

func sameDevices(a, b model.Seat) bool {
	return a.Node == b.Node && a.Offer == b.Offer && slices.Equal(a.Devices, b.Devices)
}

func (u *usage) planOf(uid string) *model.Plan {
	if plan, changed := u.plans[uid]; changed {
		return plan
	}
	return u.state.Plan(uid)
}

func (u *usage) ordersOf(n *node) model.PortOrders {
	if orders, changed := u.orders[n.ID]; changed {
		return orders
	}
	return n.Orders
}

// claim returns the claim on the device with an identity, or nil.
func (u *usage) claim(identity string) *Claim {
	if u.claims == nil {
		u.claims = NewClaims(u.state)
	}
	for ; len(u.unread) > 0; u.unread = u.unread[1:] {
		u.claims.hold(u.state, u.unread[0].Head, u.unread[0].Plan)
	}
	return u.claims.devices[identity]
}

// rival returns the claim that keeps a job from using a device through a node, or nil.
//
// A launcher that is certainly gone has taken its workers with it, and will never
// let go of its devices. They are free for its own job, and for others once that has released them.
func (u *usage) rival(uid, nodeID, identity string) *Claim {
	claim := u.claim(identity)
	if claim == nil || claim.UID == uid && claim.Node == nodeID {
		return nil
	}
	if holder := u.node(claim.Node); holder != nil && holder.offer.Launcher != nil && holder.liveness == gone && (claim.Released || claim.UID == uid) {
		return nil
	}
	return claim
}
