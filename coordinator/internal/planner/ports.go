package planner

import (
	"fmt"
	"slices"

	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/model"
)

// A plan may only name ports that are sure to be free, so each agent holds a few open and
// lists them in its status. The leader's orders tell it which are spent, and how many more to hold.

// mostRankPorts keeps a mistaken job from using up a machine's ports.
const mostRankPorts = 256

// portWait is the reason of a job whose ranks need a port each. It has how many each node that is short must hold, by id.
type portWait map[string]int

func (w portWait) Error() string {
	var short []string
	for id := range w {
		short = append(short, model.NodeName(id))
	}
	slices.SortFunc(short, hostlist.Compare)
	return "a port for each rank is being reserved on " + hostlist.Brief(short) + ", inside any --port-range"
}

// masterPort returns one of the ports that a node holds, and the orders that spend it.
func (u *usage) masterPort(n *node, not []int) (int, *model.OrdersChange, error) {
	free := slices.DeleteFunc(u.freePorts(n), func(p model.Port) bool { return slices.Contains(not, p.Number) })
	if len(free) == 0 {
		return 0, nil, fmt.Errorf("waiting for %s to hold a free master port; if this lasts, widen its --port-range", n.offer.Name)
	}
	// A token need be remembered only until the agent stops offering it.
	orders := u.ordersOf(n)
	orders.Spent = append(slices.DeleteFunc(slices.Clone(orders.Spent), func(token uint32) bool {
		return !slices.ContainsFunc(n.Status.Ports, func(p model.Port) bool { return p.Token == token })
	}), free[0].Token)
	return free[0].Number, &model.OrdersChange{Node: n.ID, Orders: orders}, nil
}

// freePorts lists the ports that a node holds and no plan uses.
func (u *usage) freePorts(n *node) []model.Port {
	spent, used := u.ordersOf(n).Spent, u.rankPorts(n)
	return slices.DeleteFunc(slices.Clone(n.Status.Ports), func(p model.Port) bool {
		return slices.Contains(spent, p.Token) || slices.Contains(used, p.Number)
	})
}

// rankPorts lists the ports that the ranks of all jobs have on a node.
func (u *usage) rankPorts(n *node) (ports []int) {
	for _, job := range u.portUsers {
		plan := u.planOf(job.UID)
		if at, seated := plan.NodeRank(n.ID); seated {
			ports = append(ports, plan.Seats[at].Ports...)
		}
	}
	return ports
}

// fillPorts gives a port to each of the seats' ranks that has none.
//
// An agent holds only as many ports as it is ordered to, and may drop any beyond that.
// So the order must cover every rank's port, even where enough happen to be free.
func (u *usage) fillPorts(seats []model.Seat) error {
	short := portWait{}
	for i, seat := range seats {
		if len(seat.Ports) == seat.Ranks {
			continue
		}
		n := u.node(seat.Node)
		if seat.Ranks > mostRankPorts {
			return fmt.Errorf("%s would have %d ranks, and the limit is %d where each needs a port", n.offer.Name, seat.Ranks, mostRankPorts)
		}
		free, needed := u.freePorts(n), len(u.rankPorts(n))+seat.Ranks
		if len(free) <= seat.Ranks || u.ordersOf(n).Extra < needed { // one is kept for a master
			short[n.ID] = needed
			continue
		}
		seats[i].Ports = nil
		for _, port := range free[:seat.Ranks] {
			seats[i].Ports = append(seats[i].Ports, port.Number)
		}
	}
	if len(short) > 0 {
		return short
	}
	return nil
}

// orderPorts tells nodes how many ports to hold for single ranks: none once no job could want them.
func (d *draft) orderPorts() {
	for _, n := range d.judged {
		orders := d.usage.ordersOf(n)
		if orders.Extra = max(orders.Extra, d.portsNeeded[n.ID]); orders.Extra > 0 && !d.usage.mayWantPorts(n) {
			orders.Extra = 0
		}
		if orders.Extra != n.Orders.Extra {
			d.Orders = append(d.Orders, model.OrdersChange{Node: n.ID, Orders: orders})
		}
	}
}

func (u *usage) mayWantPorts(n *node) bool {
	for _, job := range u.portUsers {
		if _, seated := u.planOf(job.UID).NodeRank(n.ID); seated || job.selects(n.offer) {
			return true
		}
	}
	return false
}
