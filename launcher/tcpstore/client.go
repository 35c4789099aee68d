package tcpstore

import (
	"container/list"
	"encoding/binary"
)

// client is what a store knows of one connection.
type client struct {
	// replies are yet to be sent. Their values are charged to unsent.
	replies []byte
	unsent  account
	// woken is called when the end of a wait has been added to replies. It must not block.
	woken func()

	// places are the client's in the tables' lists of waiters, charged to
	// waiting, and missing counts those that it still waits for.
	places  []place
	waiting account
	missing int

	membership
}

type place struct {
	table   *table
	what    awaited
	element *list.Element
}

func (c *client) sendByte(b byte) { c.replies = append(c.replies, b) }

func (c *client) sendNumber(n int64) {
	c.replies = binary.LittleEndian.AppendUint64(c.replies, uint64(n))
}

func (c *client) sendValue(value []byte) error {
	err := c.unsent.charge(8 + len(value))
	if err == nil {
		c.sendNumber(int64(len(value)))
		c.replies = append(c.replies, value...)
	}
	return err
}

// await adds to what the client waits for.
func (c *client) await(t *table, what awaited) error {
	err := c.waiting.charge(2*overhead + len(what.key))
	if err == nil {
		c.places = append(c.places, place{t, what, t.enlist(c, what)})
		c.missing++
	}
	return err
}

// arrived counts off one of the things that the client waits for.
func (c *client) arrived() {
	if c.missing--; c.missing == 0 {
		c.stopWaiting()
		c.sendByte(ready)
		c.woken()
	}
}

func (c *client) stopWaiting() {
	for _, p := range c.places {
		if c.missing > 0 {
			p.table.delist(p.what, p.element)
		}
	}
	c.places, c.missing = nil, 0
	c.waiting.settle()
}
