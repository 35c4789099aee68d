//go:build linux

package run

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/internal/trust"
)

// awaitHosts returns once three of the launchers have the store.
func awaitHosts(t *testing.T, launchers ...*rig.Process) {
	t.Helper()
	rig.Eventually(t, "launchers to take copies of the store", func() error {
		var hosts []int
		for i, launcher := range launchers {
			log := launcher.Stderr()
			if max(strings.LastIndex(log, "launcher has a copy"), strings.Index(log, "hosting the")) > strings.LastIndex(log, "no longer has a copy") {
				hosts = append(hosts, i)
			}
		}
		if len(hosts) != 3 {
			return fmt.Errorf("those that have one are %v", hosts)
		}
		return nil
	})
}

func TestRunSurvivesItsHostAndThenAnother(t *testing.T) {
	t.Parallel()
	j := rig.NewHostedJob(t, "3").With("COORD_SECRET=" + trust.Generate())
	a, b, c := j.Host("a"), j.Launch("b"), j.Launch("c")
	j.Workers(1)
	d := j.Spare("d")
	d.Await("has a copy")
	awaitHosts(t, a, b, c, d)

	a.Kill()
	j.Expect(2, "NODE", "d", "b", "c")
	if status := rig.Start(t, j.Env, rig.Binary("coordctl"), "status", "none").Succeed(); !strings.Contains(status, "running") {
		t.Errorf("the status is %s", status)
	}
	e := j.Spare("e")
	e.Await("has a copy")
	awaitHosts(t, b, c, d, e)
	b.Kill()
	j.Expect(3, "NODE", "d", "e", "c")
	j.Expect(3, "COORD_JOB_UID", j.Workers(1)[0]["COORD_JOB_UID"])
	// They finish at different times.
	j.Exit(3, 2, 0)
	j.Exit(3, 0, 0)
	j.Succeed(c, d, e)
}

func TestRunStartedAgainOnTheEndpointRejoins(t *testing.T) {
	t.Parallel()
	for _, how := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		t.Run(how.String(), func(t *testing.T) {
			t.Parallel()
			// Only node rank 0 may take the endpoint's port.
			j := rig.NewJob(t, "--nnodes", "3", "--master-port", fmt.Sprint(rig.Ports(t))).With("COORD_SECRET=" + trust.Generate())
			a, b, c := j.Host("a", "--node-rank", "0"), j.Launch("b", "--node-rank", "1"), j.Launch("c", "--node-rank", "2")
			awaitHosts(t, a, b, c)
			a.Signal(how)
			a.Wait()
			again := j.Launch("z", "--node-rank", "0")
			j.Expect(2, "NODE", "z", "b", "c")
			j.Expect(2, "COORD_JOB_UID", j.Workers(1)[0]["COORD_JOB_UID"])
			j.Succeed(again, b, c)
		})
	}
}

func TestRunOfOneNodeIsNotFoundedTwice(t *testing.T) {
	t.Parallel()
	j := rig.NewHostedJob(t, "1")
	guest := j.With("PET_RDZV_CONF=is_host=0")
	a := j.Launch("a")
	first := j.Workers(1)[0]
	b, c := guest.Spare("b"), guest.Spare("c")
	awaitHosts(t, a, b, c)
	a.Kill()
	j.Workers(2)
	again := j.Spare("z")
	if j.Workers(1)[0]["PID"] != first["PID"] {
		t.Error("a second job has started")
	}
	j.Succeed(again, b, c)
}

func TestRunShrinksToItsHostOneLossAtATime(t *testing.T) {
	t.Parallel()
	j := rig.NewHostedJob(t, "1:3")
	a := j.Launch("a")
	a.Await("hosting the")
	b, c := j.Launch("b"), j.Launch("c")
	awaitHosts(t, a, b, c)
	c.Kill()
	j.Expect(2, "NODE", "a", "b")
	b.Await("no longer has a copy")
	b.Kill()
	j.Expect(3, "NODE", "a")
	j.Succeed(a)
}

func TestRunSurvivesAsManyLossesAtOnceAsItHasSpares(t *testing.T) {
	t.Parallel()
	j := rig.NewHostedJob(t, "3")
	a, b, c := j.Host("a"), j.Launch("b"), j.Launch("c")
	awaitHosts(t, a, b, c)
	d, e := j.Spare("d"), j.Spare("e")
	b.Await("no longer has a copy")
	c.Await("no longer has a copy")
	b.Signal(syscall.SIGKILL)
	c.Kill()
	j.Expect(2, "NODE", "a", "d", "e")
	j.Succeed(a, d, e)
}

func TestRunEndsWhenMostHostsDieAtOnce(t *testing.T) {
	t.Parallel()
	j := rig.NewHostedJob(t, "2")
	a, b := j.Host("a"), j.Launch("b")
	j.Workers(1)
	spare := j.Spare("c")
	awaitHosts(t, a, b, spare)
	a.Signal(syscall.SIGSTOP)
	b.Kill()
	a.Kill()
	rig.ExpectEnd(t, spare, 1, "recovery has ended", "--coordinator")
}
