//go:build unix

package main

import (
	"bytes"
	"errors"
	"log/slog"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/cmd/internal/cli"
	"github.com/rankcoord/rankcoord/launcher/cmdline"
)

func TestRunOnOneMachine(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	t.Setenv("COORD_COORDINATOR", "not an address") // --standalone must win
	var stdout, stderr bytes.Buffer
	root := newCommand()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	root.SetArgs([]string{"run", "--standalone", "--simulate", "gpu=2", "--device", "gpu:1", "--name", "gpu07", "--max_restarts=1",
		"sh", "-c", `echo $TORCHELASTIC_RESTART_COUNT $CUDA_VISIBLE_DEVICES; printf 'no\033[2Jdata' >&2; exit 7`})

	if err := root.ExecuteContext(t.Context()); !errors.Is(err, cli.ExitStatus(7)) {
		t.Fatalf("err = %v, want status 7\n%s", err, &stderr)
	}
	if want := "0 1\n1 1\n"; stdout.String() != want {
		t.Errorf("stdout = %q, want %q", &stdout, want)
	}
	_, last, _ := strings.Cut(stderr.String(), "coordctl: job ")
	if !strings.Contains(last, "rank 0 on gpu07") || !strings.Contains(last, `no\x1b[2Jdata`) {
		t.Errorf("the failure is not named, or its output not escaped:\n%s", &stderr)
	}
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestRunDecidesWhereToHost(t *testing.T) {
	const elsewhere = "192.0.2.1:7" // only looked for among this machine's addresses
	for _, test := range []struct {
		address       string
		isHost        *bool
		nodeRank      *int
		listen, reach string
		secret        bool
	}{
		{address: "localhost:7", listen: "localhost:7", reach: "localhost:7"},
		{address: "localhost:7", isHost: new(false), reach: "localhost:7"},
		{address: "localhost:7", nodeRank: new(0), listen: ":7", reach: "localhost:7", secret: true},
		{address: elsewhere, reach: elsewhere, secret: true},
		{address: elsewhere, isHost: new(true), listen: ":7", reach: "127.0.0.1:7", secret: true},
	} {
		t.Setenv("HOME", t.TempDir())
		t.Setenv("XDG_CONFIG_HOME", "")
		c := runCluster{
			launch: &cmdline.Launch{Rendezvous: cmdline.Rendezvous{Way: cmdline.Hosted, Address: test.address, IsHost: test.isHost}, NodeRank: test.nodeRank},
			logger: slog.New(slog.DiscardHandler),
		}
		c.launch.Job.Nodes = 2
		if err := errors.Join(c.open(t.Context()), c.reconsider(t.Context())); err != nil {
			t.Fatal(err)
		}
		if c.listen != test.listen || c.node.Coordinator != test.reach || (c.node.Secret != "") != test.secret {
			t.Errorf("%+v: listens on %q, reaches %q, has a secret: %t", test, c.listen, c.node.Coordinator, c.node.Secret != "")
		}
	}
}

func TestRunThatLosesThePort(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	c := runCluster{launch: &cmdline.Launch{Rendezvous: cmdline.Rendezvous{Way: cmdline.Hosted}}, listen: taken.Addr().String()}
	if _, err := c.Reach(t.Context()); err != nil || c.atEndpoint {
		t.Errorf("Reach = %v, want to join whoever has the port", err)
	}
	c.launch.IsHost = new(true)
	if _, err := c.Reach(t.Context()); err == nil || !strings.Contains(err.Error(), "choose another port") {
		t.Errorf("Reach = %v, want a refusal, since this launcher was told to host", err)
	}
}
