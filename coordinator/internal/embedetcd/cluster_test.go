package embedetcd

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// wantVoters checks the membership as s sees it.
func wantVoters(t *testing.T, s *Server, want []string) {
	t.Helper()
	var got []string
	for _, m := range s.etcd.Cluster().Members() {
		if got = append(got, addressOf(m)); m.IsLearner {
			t.Errorf("%s is still a learner", addressOf(m))
		}
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("the members are %v, want %v", got, want)
	}
}

func TestReplaceMembers(t *testing.T) {
	t.Parallel()
	cfgs := clusterConfigs(t, newSecret(t), 3)
	servers := startAll(t, cfgs...)
	before := put(t, servers[0], "k", "v")

	t.Log("a lost disk: the same address, with an empty folder")
	oldID, oldCfg := servers[2].etcd.MemberID(), cfgs[2]
	servers[2].Close()
	cfgs[2].Dir = t.TempDir()
	servers[2] = start(t, cfgs[2])
	if servers[2].etcd.MemberID() == oldID {
		t.Error("a member that lost its log kept its ID")
	}
	wantValue(t, servers[2], "k", "v")
	wantVoters(t, servers[2], cfgs[2].Peers)

	t.Log("a lost machine: a new address in the old one's place")
	moved := cfgs[2]
	moved.Dir, moved.Self = t.TempDir(), freeAddress(t)
	moved.Peers = []string{cfgs[0].Self, cfgs[1].Self, moved.Self}
	servers[2].Close()
	servers[2] = start(t, moved)
	wantVoters(t, servers[2], moved.Peers)

	t.Log("the replaced member comes back with its old data")
	_, err := Start(patient(t), oldCfg)
	wantError(t, err, "move "+oldCfg.Dir+" aside")

	t.Log("the newcomer's vote makes a quorum")
	servers[0].Close()
	put(t, servers[2], "k", "w")
	if after := wantValue(t, servers[1], "k", "w"); after.ClusterId != before.ClusterId {
		t.Errorf("the cluster ID went from %x to %x", before.ClusterId, after.ClusterId)
	}
}

func TestRunningMemberIsNotReplaced(t *testing.T) {
	t.Parallel()
	cfg := clusterConfigs(t, nil, 1)[0]
	running := start(t, cfg)

	newcomer := Config{Dir: t.TempDir(), Host: loopback, Self: freeAddress(t)}
	newcomer.Peers = []string{strings.Replace(cfg.Self, loopback, "localhost", 1), newcomer.Self}
	wantWait(t, newcomer, cfg.Self+" is running but is not in --peers")
	wantVoters(t, running, cfg.Peers)

	newcomer.Peers[0] = cfg.Self // with the same spelling, the cluster grows
	wantVoters(t, start(t, newcomer), newcomer.Peers)
}

func TestWaitNamesTheMissingPeers(t *testing.T) {
	t.Parallel()
	cfgs := clusterConfigs(t, nil, 3)
	wantWait(t, cfgs[0], cfgs[2].Self+" does not answer")
}

func TestFounderThatLostTheRaceJoinsTheWinner(t *testing.T) {
	t.Parallel()
	cfgs := clusterConfigs(t, nil, 3)
	// Leave the third member as one that founded a cluster which nobody joined.
	cfg, err := cfgs[2].normalize()
	if err != nil {
		t.Fatal(err)
	}
	loser := &Server{cfg: cfg, guard: newGuard()}
	if loser.clients, err = listenForClients(cfg); err != nil {
		t.Fatal(err)
	}
	loser.dir = &dataDir{path: cfg.Dir}
	if err := loser.launch(origin{token: "loser"}); err != nil {
		t.Fatal(err)
	}
	loser.stopEtcd()
	loser.clients.Close()
	if err := os.WriteFile(filepath.Join(cfg.Dir, foundingFile), []byte("loser"), 0o600); err != nil {
		t.Fatal(err)
	}

	put(t, startAll(t, cfgs[:2]...)[0], "k", "v")
	wantValue(t, start(t, cfgs[2]), "k", "v")
}

func TestDataOfAnotherIdentityIsRefused(t *testing.T) {
	t.Parallel()
	cfg := clusterConfigs(t, nil, 3)[0]
	alone := Config{Dir: cfg.Dir, Host: loopback}
	s := start(t, alone)
	put(t, s, "k", "v")
	s.Close()

	_, err := Start(patient(t), cfg)
	wantError(t, err, "holds the data of a member with no peers")
	wantValue(t, start(t, alone), "k", "v")
}
