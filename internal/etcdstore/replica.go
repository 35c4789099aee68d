package etcdstore

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unique"

	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

// replica builds a model.State out of keys and values.
type replica struct {
	*model.State
	// chunks holds the pieces of plans that no head has named yet, by key.
	chunks map[string][]model.Seat
	// planned is the generation of each job's assembled plan, by uid.
	planned map[string]int64
	// touched collects the names of the jobs whose status has changed.
	touched []string
	// unplanned is what has changed since the leader last looked.
	unplanned model.Touched
	keys      keys
}

func newReplica(k keys) *replica {
	return &replica{State: model.NewState(), chunks: map[string][]model.Seat{}, planned: map[string]int64{}, unplanned: model.Touched{All: true}, keys: k}
}

// apply takes in one key. kv is nil if the key has been deleted.
func (r *replica) apply(key string, kv *mvccpb.KeyValue) error {
	kind, name, _ := strings.Cut(key[len(r.keys):], "/")
	switch kind {
	case "format":
		return checkFormat(value(kv))
	case "leader":
		r.Leader = string(value(kv))
	case "coordinators":
		if r.Coordinators[name] = string(value(kv)); kv == nil {
			delete(r.Coordinators, name)
		}
	case "offers":
		return store(r.Offers, name, kv, shareStrings)
	case "nodes", "alive", "drains", "undrains", "verdicts", "inbox":
		return r.applyToNode(kind, name, kv)
	case "faults":
		return r.applyFaults(name, kv)
	case "jobs":
		r.unplanned.Job(name)
		r.touched = append(r.touched, name)
		return store(r.Jobs, name, kv, func(job *model.Job) { job.Revision = kv.ModRevision })
	case "heads":
		r.unplanned.Job(name)
		r.touched = append(r.touched, name)
		return store(r.Heads, name, kv, func(head *model.Head) { head.Revision = kv.ModRevision })
	case "runs":
		return r.applyToRun(key, name, kv)
	case "events":
		return r.applyEvent(name, kv)
	}
	return nil
}

func store[T any](records map[string]*T, name string, kv *mvccpb.KeyValue, finish func(*T)) error {
	record, err := decode[T](kv)
	if record == nil {
		delete(records, name)
		return err
	}
	finish(record)
	records[name] = record
	return nil
}

// shareStrings keeps one copy of the text that is the same on most devices of a cluster.
func shareStrings(offer *model.Offer) {
	offer.Devices = slices.Clone(offer.Devices)
	for i := range offer.Devices {
		d := &offer.Devices[i]
		d.Kind, d.Vendor = unique.Make(d.Kind).Value(), unique.Make(d.Vendor).Value()
		for _, text := range []*string{&d.Name, &d.PCIAddress, &d.CPUs, &d.Interface, &d.RDMA, &d.ComputeCapability} {
			*text = unique.Make(*text).Value()
		}
	}
}

func (r *replica) applyToNode(kind, path string, kv *mvccpb.KeyValue) (err error) {
	id, item, _ := strings.Cut(path, "/")
	node := r.Node(id)
	r.unplanned.Node(id)
	switch kind {
	case "nodes":
		node.Status, err = decode[model.Status](kv)
		node.StatusRevision = kv.GetModRevision()
	case "alive":
		node.Alive, node.Registration = kv != nil, cmp.Or(kv.GetModRevision(), node.Registration)
	case "drains":
		r.unplanned.All = true // it holds for every launcher on the machine
		node.Drained, node.DrainReason = kv != nil, string(value(kv))
	case "undrains":
		node.Undrained = kv.GetModRevision()
	case "verdicts":
		err = assign(&node.Verdict, kv)
	case "inbox":
		if node.Shares == nil {
			node.Shares = map[string]*model.Share{}
		}
		inbox := Inbox{Shares: node.Shares, Orders: node.Orders}
		err = inbox.apply(item, kv)
		node.Orders = inbox.Orders
	}
	if kv == nil && node.Status == nil && !node.Alive && !node.Drained && len(node.Shares) == 0 {
		delete(r.Nodes, id)
	}
	return err
}

func (r *replica) applyFaults(path string, kv *mvccpb.KeyValue) error {
	machine, instance, _ := strings.Cut(path, "/")
	if r.Faults[machine] == nil {
		r.Faults[machine] = map[string]*model.Faults{}
	}
	err := store(r.Faults[machine], instance, kv, func(*model.Faults) {})
	if len(r.Faults[machine]) == 0 {
		delete(r.Faults, machine)
	}
	return err
}

func (r *replica) applyToRun(key, path string, kv *mvccpb.KeyValue) error {
	uid, path, _ := strings.Cut(path, "/")
	kind, name, _ := strings.Cut(strings.TrimPrefix(path, "now/"), "/")
	if kind == "plan" {
		seats, err := decode[[]model.Seat](kv)
		if delete(r.chunks, key); seats != nil {
			r.chunks[key] = *seats
		}
		return err
	}
	if kv == nil && r.Runs[uid] == nil {
		return nil
	}
	run := r.Run(uid)
	if kind != "fetched" { // which is only for people to see
		r.unplanned.Run(uid)
	}
	switch kind {
	case "generation":
		if kv == nil {
			delete(r.Runs, uid)
			delete(r.planned, uid)
		}
	case "start":
		return assign(&run.Start, kv)
	case "stop":
		var err error
		run.Stop, err = decode[model.Stop](kv)
		return err
	case "done":
		rank, err := strconv.Atoi(name)
		if run.Done[rank] = struct{}{}; kv == nil {
			delete(run.Done, rank)
		}
		return err
	case "fetched":
		fetched, err := decode[model.Fetched](kv)
		if delete(run.Fetched, name); fetched != nil {
			run.Fetched[name] = *fetched
		}
		return err
	}
	return nil
}

func (r *replica) applyEvent(name string, kv *mvccpb.KeyValue) error {
	sequence, err := strconv.ParseInt(name, 10, 64)
	if err != nil {
		return fmt.Errorf("the store has an event numbered %q", name)
	}
	at, found := slices.BinarySearchFunc(r.Events, sequence, func(e api.Event, s int64) int { return cmp.Compare(e.Sequence, s) })
	if found {
		r.Events = slices.Delete(r.Events, at, at+1)
	}
	event, err := decode[api.Event](kv)
	if event != nil {
		r.Events = slices.Insert(r.Events, at, *event)
	}
	return err
}

// settle assembles the plans that the touched heads name. It is called between
// revisions, when a head's chunks have all arrived, and returns the touched names.
func (r *replica) settle() ([]string, error) {
	touched := r.touched
	r.touched = nil
	for _, name := range touched {
		head := r.Heads[name]
		if head == nil || head.State.Over() || head.Generation == r.planned[head.UID] {
			continue
		}
		seats := make([]model.Seat, 0, head.Nodes)
		for i := 0; len(seats) < head.Nodes; i++ {
			key := r.keys.chunk(head.UID, head.Generation, i)
			if len(r.chunks[key]) == 0 {
				return nil, fmt.Errorf("the store lacks the key %q, which is part of job %s's plan", key, name)
			}
			seats = append(seats, r.chunks[key]...)
			delete(r.chunks, key)
		}
		plan, err := model.NewPlan(seats)
		if err != nil {
			return nil, fmt.Errorf("job %s: %w", name, err)
		}
		r.Run(head.UID).Plan, r.planned[head.UID] = plan, head.Generation
	}
	return touched, nil
}
