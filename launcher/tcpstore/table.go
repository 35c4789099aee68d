package tcpstore

import (
	"container/list"
	"fmt"
	"strconv"
)

// table is a set of keys, with the clients that wait for them.
type table struct {
	memory account
	values map[string][]byte
	queues map[string][][]byte // none is empty
	// waiters has lists of *client, oldest first. A client knows its own places in
	// them, so that N clients that leave cost N steps.
	waiters map[awaited]*list.List
}

// awaited is a key's creation, or a barrier's being full.
type awaited struct {
	key     string
	barrier bool
}

func newTable(b *budget) *table {
	return &table{memory: account{budget: b}, values: map[string][]byte{}, queues: map[string][][]byte{}, waiters: map[awaited]*list.List{}}
}

func (t *table) has(key string) bool {
	_, exists := t.values[key]
	return exists || t.queues[key] != nil
}

func (t *table) set(key string, value []byte) error {
	if err := t.resize(key, len(value)); err != nil {
		return err
	}
	t.values[key] = value
	return nil
}

func (t *table) append(key string, more []byte) error {
	if err := t.resize(key, len(t.values[key])+len(more)); err != nil {
		return err
	}
	t.values[key] = append(t.values[key], more...)
	return nil
}

// resize pays for a key's next value, and wakes those who wait for it to have one.
func (t *table) resize(key string, size int) error {
	if old, exists := t.values[key]; exists {
		return t.memory.charge(size - len(old))
	}
	if err := t.memory.charge(overhead + len(key) + size); err != nil {
		return err
	}
	for t.wakeOne(awaited{key: key}) {
	}
	return nil
}

// add keeps a counter as decimal text, which is what a client that gets it expects.
func (t *table) add(key string, n int64) (total int64, err error) {
	if text, exists := t.values[key]; exists {
		if total, err = strconv.ParseInt(string(text), 10, 64); err != nil {
			return 0, refusal(fmt.Sprintf("it added to %q, which holds no number", key))
		}
	}
	return total + n, t.set(key, strconv.AppendInt(nil, total+n, 10))
}

// compareSet returns what is then stored, or expected if nothing is.
func (t *table) compareSet(key string, expected, desired []byte) ([]byte, error) {
	switch stored, exists := t.values[key]; {
	case string(stored) == string(expected):
		return desired, t.set(key, desired)
	case exists:
		return stored, nil
	}
	return expected, nil
}

// delete returns how many keys it has removed.
func (t *table) delete(key string) int64 {
	value, exists := t.values[key]
	if !exists {
		return 0
	}
	t.memory.refund(overhead + len(key) + len(value))
	delete(t.values, key)
	return 1
}

func (t *table) push(key string, item []byte) error {
	if err := t.memory.charge(overhead + len(key) + len(item)); err != nil {
		return err
	}
	t.queues[key] = append(t.queues[key], item)
	t.wakeOne(awaited{key: key})
	return nil
}

// pop takes the oldest item of a queue that has one.
func (t *table) pop(key string) (item []byte) {
	queue := t.queues[key]
	item, queue[0] = queue[0], nil
	if t.queues[key] = queue[1:]; len(queue) == 1 {
		delete(t.queues, key)
	}
	t.memory.refund(overhead + len(key) + len(item))
	return item
}

func (t *table) enlist(c *client, what awaited) *list.Element {
	if t.waiters[what] == nil {
		t.waiters[what] = list.New()
	}
	return t.waiters[what].PushBack(c)
}

// delist does nothing about a place that has been given up already.
func (t *table) delist(what awaited, place *list.Element) {
	if waiters := t.waiters[what]; waiters != nil {
		if waiters.Remove(place); waiters.Len() == 0 {
			delete(t.waiters, what)
		}
	}
}

// wakeOne tells the oldest waiter that something has come, and reports whether there was one.
func (t *table) wakeOne(what awaited) bool {
	waiters := t.waiters[what]
	if waiters != nil {
		oldest := waiters.Front()
		t.delist(what, oldest)
		oldest.Value.(*client).arrived()
	}
	return waiters != nil
}
