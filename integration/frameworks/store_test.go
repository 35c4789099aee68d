//go:build linux && frameworks

package frameworks

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/launcher/tcpstore"
	st "github.com/rankcoord/rankcoord/launcher/tcpstore/storetest"
)

func TestFrameworksStoreServesPyTorchsClient(t *testing.T) {
	t.Parallel()
	endpoint := rig.Addr(t)
	host, port, _ := net.SplitHostPort(endpoint)
	j := rig.NewJob(t, "--nnodes", "2", "--master-addr", host, "--master-port", port).
		Script(`"$PYTHON" "$SCRIPT" "$ENDPOINT" "$PRIVATE" && touch "$DIR/rank $RANK has gone"`).
		With("PYTHON="+rig.Python(t), "SCRIPT="+rig.Root("integration", "frameworks", "testdata", "store.py"),
			"ENDPOINT=tcp://"+endpoint, "PRIVATE=tcp://"+rig.Addr(t))
	first, second := j.Launch("a", "--node-rank", "0"), j.Launch("b", "--node-rank", "1")
	first.Succeed()
	j.Contains(second.Succeed(), "met: in a child, privately", "rank 0 said: words")
}

func TestFrameworksStoreLeavesMasterPortToJAX(t *testing.T) {
	t.Parallel()
	// The stand-in is for a script that takes only its data loader from PyTorch.
	j := rig.NewJob(t, "--nproc-per-node", "2", "--no-python").Running(rig.JAXPython(t), "-c", `import os, sys
sys.modules["torch"] = type(sys)("torch")
import jax
e = os.environ
jax.distributed.initialize(e["MASTER_ADDR"] + ":" + e["MASTER_PORT"], 2, int(e["RANK"]))
print("process", jax.process_index(), "of", jax.process_count(), "with", e["TORCHELASTIC_USE_AGENT_STORE"])`)
	j.Contains(j.Start().Succeed(), "process 0 of 2 with 1", "process 1 of 2 with 1")
}

func TestFrameworksStoreAnswersAsPyTorchsServerDoes(t *testing.T) {
	t.Parallel()
	theirs := rig.Start(t, rig.Env(t), rig.Python(t), "-u", "-c", `import signal, torch.distributed as d
store = d.TCPStore("127.0.0.1", 0, is_master=True)
print("port", store.port, "listens")
signal.pause()`)
	theirs.Await("listens")
	port := rig.Ports(t)
	ours, err := tcpstore.Listen(tcpstore.Config{Hosts: []string{"127.0.0.1"}, Port: port, Logger: slog.Default()})
	rig.Must(t, err)
	defer ours.Close()

	const steps = 5000
	want := converse(t, "127.0.0.1:"+runFind(t, theirs.Stdout(), `port (\d+)`), steps)
	got := converse(t, "127.0.0.1:"+strconv.Itoa(port), steps)
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("step %d is %s, and with PyTorch's server %s, after:\n%s", i, got[i], want[i], strings.Join(want[max(i-20, 0):i], "\n"))
		}
	}
}

// converse makes the same random requests of any server, and returns them with their replies.
// In some steps a second client waits meanwhile, and cancels afterwards, which shows whether it was woken.
func converse(t *testing.T, address string, steps int) (transcript []string) {
	dial := func() *st.Client {
		c, err := st.Dial(address)
		rig.Must(t, err)
		t.Cleanup(func() { c.Close() })
		return c
	}
	c, waiter, random := dial(), dial(), rand.New(rand.NewPCG(1, 2))
	for step := range steps {
		// Keys go out of use, so that new ones keep being created.
		key := func() string { return fmt.Sprint("/", step/10+random.IntN(3)) }
		request, read := randomRequest(random, key)
		// PyTorch's server wakes those who wait for a key that a compare-and-set has failed to create.
		waits, line := random.IntN(2) == 0 && request[0] != st.CompareSet, fmt.Sprint(request)
		if waits {
			wait := []any{st.Wait, 1, key()}
			if line += fmt.Sprint(" during ", wait); c.Send(st.Check, 1, wait[2]).Byte() == 0 {
				line += fmt.Sprint(" at once ", waiter.Send(wait...).Byte())
			} else {
				waiter.Send(wait...).Sync()
			}
		}
		line += fmt.Sprintf(" gives %q", read(c.Send(request...)))
		c.Sync()
		transcript = append(transcript, line+"; the waiter is "+untilCanceled(waiter.Send(st.CancelWait)))
		rig.Must(t, c.Err)
		rig.Must(t, waiter.Err)
	}
	return transcript
}

// randomRequest returns a request's fields, and the way to read its reply.
func randomRequest(random *rand.Rand, key func() string) (fields []any, read func(*st.Client) string) {
	digits := func() string { return strconv.Itoa(random.IntN(3)) }
	none := func(*st.Client) string { return "" }
	status := func(c *st.Client) string { return strconv.Itoa(c.Byte()) }
	number := func(c *st.Client) string { return strconv.Itoa(c.Number()) }
	switch op := st.Set + st.Op(random.IntN(int(st.Barrier))); op {
	case st.Set, st.Append, st.QueuePush:
		return []any{op, key(), digits()}, none
	case st.CompareSet:
		return []any{op, key(), digits()[random.IntN(2):], digits()}, (*st.Client).Text
	case st.Add:
		return []any{op, key(), random.IntN(7) - 3}, number
	case st.Check:
		return []any{op, 2, key(), key()}, status
	case st.Delete, st.QueueLen:
		return []any{op, key()}, number
	case st.MultiSet:
		return []any{op, 2, key(), digits(), key(), digits()}, none
	case st.MultiGet:
		return []any{op, 2, key(), key()}, func(c *st.Client) string { return c.Text() + "," + c.Text() }
	case st.CountKeys:
		return []any{op}, number
	case st.Wait:
		return []any{op, 2, key(), key(), st.CancelWait}, untilCanceled
	case st.Barrier:
		return []any{op, key() + "/barrier", 1 + random.IntN(3), st.CancelWait}, untilCanceled
	case st.QueuePop:
		return []any{op, key()}, func(c *st.Client) string {
			if length := c.Number(); length > 0 {
				return fmt.Sprint(length, ",", c.Text())
			}
			return "nothing"
		}
	case st.ListKeys:
		return []any{op}, func(c *st.Client) string {
			keys := make([]string, c.Number())
			for i := range keys {
				keys[i] = c.Text()
			}
			slices.Sort(keys)
			return strings.Join(keys, " ")
		}
	}
	return []any{st.Get, key()}, (*st.Client).Text
}

// untilCanceled reads the answers to a wait and its cancel.
func untilCanceled(c *st.Client) string {
	if c.Byte() == 1 {
		return "canceled"
	}
	return fmt.Sprint("ended, then ", c.Byte())
}
