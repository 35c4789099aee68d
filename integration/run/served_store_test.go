//go:build linux

package run

import (
	"errors"
	"net"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
	st "github.com/rankcoord/rankcoord/launcher/tcpstore/storetest"
)

// asPython makes a launcher take a shell's script for one that runs Python.
const asPython = "# python\n"

func storeOf(j *rig.Job, generation int) *st.Client {
	j.T.Helper()
	worker := j.Workers(generation)[0]
	store, err := st.Dial(net.JoinHostPort(worker["MASTER_ADDR"], worker["MASTER_PORT"]))
	j.Must(err)
	j.T.Cleanup(func() { store.Close() })
	return store
}

func TestServedStoreLastsForItsGeneration(t *testing.T) {
	t.Parallel()
	j := rig.NewHostedJob(t, "2", "--max-restarts", "1").Script(asPython + rig.Puppet)
	first, second := j.Host("a"), j.Launch("b")
	old := storeOf(j, 1).Send(st.Set, "/k", "v")
	j.Exit(1, 0, 0)
	rig.Eventually(t, "rank 0 to exit", func() error {
		if rig.Lives(j.Workers(1)[0]["PID"]) {
			return errors.New("it lives")
		}
		return nil
	})
	j.Equal("a key after rank 0's exit", old.Send(st.Get, "/k").Text(), "v")

	// Rank 1 reports an error of NCCL's, and would run on for ever.
	old.Send(st.Set, "/exception_dump", "\x01\x00\x00\x00")
	fresh := storeOf(j, 2)
	j.Equal("the next generation's number of keys", fresh.Send(st.CountKeys).Number(), 0)
	j.Must(fresh.Err)
	if old.Sync(); old.Err == nil {
		t.Error("the first generation's store is still served")
	}

	fresh.Send(st.Set, "/exception_dump", "\x01\x00\x00\x00")
	rig.ExpectEnd(t, first, 1, "rank 1 on b", "NCCL")
	rig.ExpectEnd(t, second, 1, "rank 1 on b", "NCCL")
}

func TestMasterPortIsLeftToWorkersThatMayWantIt(t *testing.T) {
	t.Parallel()
	for name, j := range map[string]*rig.Job{
		"no Python":         rig.NewJob(t),
		"another framework": rig.NewJob(t, "--framework", "jax").Script(asPython + rig.Puppet),
		"told to":           rig.NewJob(t).Script(asPython + rig.Puppet).With("TORCH_DISABLE_SHARE_RDZV_TCP_STORE=1"),
	} {
		launcher := j.Start()
		worker := j.Workers(1)[0]
		if l, err := net.Listen("tcp", "127.0.0.1:"+worker["MASTER_PORT"]); err != nil {
			t.Errorf("%s: %v", name, err)
		} else {
			l.Close()
		}
		j.Succeed(launcher)
	}
}
