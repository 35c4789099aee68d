//go:build linux

package tcpstore

import (
	"testing"

	. "github.com/rankcoord/rankcoord/launcher/tcpstore/storetest" //nolint:revive // requests then read as the protocol's table does
)

const gloo0, gloo1, ncclID = "/default_pg/0//cpu//0/0", "/default_pg/0//cpu//0/1", "/default_pg/0//cuda//0"

func (f *fixture) rank() *Client {
	c := f.open(Dial)
	c.Send(Add, arrivalKey, 1).Number()
	return c
}

func TestSecondInitAfterARankHasLeft(t *testing.T) {
	f := start(t)
	root, early, idle := f.rank(), f.rank(), f.rank()
	root.Send(Set, ncclID, "first", Set, "/own", "kept").Sync()
	f.expect(early.Send(Get, ncclID), "first")
	f.leave(early)

	early = f.rank()
	f.expect(early.Send(Check, 1, ncclID, Get, "/own", Wait, 1, ncclID), Op(notReady), "kept")
	f.expect(root.Send(Get, ncclID), "first")
	f.leave(root)
	f.leave(idle)
	f.rank().Send(Set, ncclID, "second")
	f.expect(early, Op(ready))
	f.expect(early.Send(Get, ncclID), "second")
	f.expect(f.rank().Send(Get, ncclID), "second")
}

func TestSecondInitWhileTheOldConnectionsAreOpen(t *testing.T) {
	f := start(t)
	old0, old1 := f.rank(), f.rank()
	old0.Send(Set, gloo0, "old 0").Sync()
	f.expect(old1.Send(Set, gloo1, "old 1", Get, gloo0), "old 0")

	f.expect(f.rank().Send(Set, gloo1, "new 1", Check, 1, gloo0), Op(notReady))
	f.expect(f.rank().Send(Set, gloo0, "new 0", Get, gloo1), "new 1")
	f.expect(old0.Send(Get, gloo1), "old 1")

	before := f.store.budget.used.Load()
	f.leave(old0)
	f.leave(old1)
	if f.store.budget.used.Load() > before-2*overhead {
		t.Error("the first round's keys are still paid for")
	}
}

func TestOneInitIsNeverSplit(t *testing.T) {
	f := start(t)
	root, slow := f.rank(), f.rank()
	f.expect(root.Send(Set, ncclID, "id", Set, "/default_pg/0//own", "a", Get, ncclID), "id")
	// Neither a script's own connections, nor more ranks than the job has, begin a round.
	helper, watcher := f.rank(), f.open(Dial)
	f.expect(watcher.Send(Get, ncclID), "id")
	f.leave(helper.Send(Set, "/note", ""))
	f.leave(watcher)
	for range 2 * f.cfg.Ranks {
		f.expect(f.rank().Send(Set, "/default_pg/0//own", "b", Get, ncclID), "id")
	}
	f.leave(root)
	f.expect(slow.Send(Get, ncclID), "id")
}
