package tcpstore

import (
	"cmp"
	"encoding/binary"
	"slices"
)

// store is the keys, and what each request does to them. It does no I/O and has no lock.
type store struct {
	budget *budget
	shared *table
	newest *round
}

func newStore(memory int64) *store {
	b := &budget{limit: memory}
	return &store{budget: b, shared: newTable(b), newest: &round{table: newTable(b)}}
}

func (s *store) newClient(woken func()) *client {
	return &client{woken: woken, unsent: account{budget: s.budget}, waiting: account{budget: s.budget}}
}

// apply carries out a request, and adds any reply to the client's. After an error the client must leave.
func (s *store) apply(c *client, r *request) (err error) {
	if c.missing > 0 && (r.op == opWait || r.op == opBarrier) {
		return refusal("it began a wait during another")
	}
	switch r.op {
	case opValidate:
	case opPing:
		c.replies = binary.LittleEndian.AppendUint32(c.replies, uint32(r.number))
	case opCancelWait:
		c.stopWaiting()
		c.sendByte(canceled)
	case opCheck:
		answer := byte(ready)
		if slices.ContainsFunc(r.keys, func(key string) bool { return !s.tableFor(c, r.op, key).has(key) }) {
			answer = notReady
		}
		c.sendByte(answer)
	case opCountKeys, opListKeys:
		err = s.list(c, r.op)
	default:
		for i, key := range r.keys {
			if err = c.applyTo(s.tableFor(c, r.op, key), r, i); err != nil {
				return err
			}
		}
		if r.op == opWait && c.missing == 0 {
			c.sendByte(ready)
		}
	}
	return err
}

// applyTo carries out a request for its ith key, which is in t.
func (c *client) applyTo(t *table, r *request, i int) error {
	switch key := r.keys[i]; r.op {
	case opSet, opMultiSet:
		return t.set(key, r.values[i])
	case opAppend:
		return t.append(key, r.values[0])
	case opGet, opMultiGet:
		return c.sendValue(t.values[key])
	case opCompareSet:
		value, err := t.compareSet(key, r.values[0], r.values[1])
		return cmp.Or(err, c.sendValue(value))
	case opAdd:
		total, err := t.add(key, r.number)
		c.sendNumber(total)
		return err
	case opDelete:
		c.sendNumber(t.delete(key))
	case opWait:
		if !t.has(key) {
			return c.await(t, awaited{key: key})
		}
	case opBarrier:
		return c.enterBarrier(t, key, r.number)
	case opQueuePush:
		return t.push(key, r.values[0])
	case opQueueLen, opQueuePop:
		if c.sendNumber(int64(len(t.queues[key]))); r.op == opQueuePop && t.queues[key] != nil {
			return c.sendValue(t.pop(key))
		}
	}
	return nil
}

// enterBarrier never resets the count, so those who come after the last pass at once.
func (c *client) enterBarrier(t *table, key string, size int64) error {
	count, err := t.add(key, 1)
	if err != nil {
		return err
	}
	full := awaited{key: key, barrier: true}
	if count < size {
		return c.await(t, full)
	}
	for t.wakeOne(full) {
	}
	c.sendByte(ready)
	return nil
}

// list counts the keys that a client can see, and for opListKeys names them.
func (s *store) list(c *client, o op) error {
	own := cmp.Or(c.round, s.newest).table
	if c.sendNumber(int64(len(s.shared.values) + len(own.values))); o == opCountKeys {
		return nil
	}
	for _, t := range []*table{s.shared, own} {
		for key := range t.values {
			if err := c.sendValue([]byte(key)); err != nil {
				return err
			}
		}
	}
	return nil
}
