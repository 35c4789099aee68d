package embedetcd

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

func backUp(t *testing.T, s *Server) (file string) {
	t.Helper()
	file = filepath.Join(t.TempDir(), "backup")
	if err := Backup(patient(t), endpoint(s), s.cfg.Secret, file); err != nil {
		t.Fatal(err)
	}
	return file
}

func restore(t *testing.T, file string, cfgs ...Config) []*Server {
	t.Helper()
	for _, cfg := range cfgs {
		if err := Restore(file, cfg); err != nil {
			t.Fatal(err)
		}
	}
	return startAll(t, cfgs...)
}

func TestRestoreAlone(t *testing.T) {
	t.Parallel()
	cfg := Config{Dir: t.TempDir(), Host: loopback, Secret: newSecret(t)}
	s := start(t, cfg)
	put(t, s, "k", "backed up")
	file := backUp(t, s)
	last := put(t, s, "k", "later")
	s.Close()
	if info, err := os.Stat(file); err != nil || info.Mode().Perm()&0o077 != 0 {
		t.Errorf("the backup is not private: %v, %v", info, err)
	}

	for file, want := range map[string]string{file: "backed up", filepath.Join(cfg.Dir, "member", "snap", "db"): "later"} {
		cfg.Dir = t.TempDir()
		s = restore(t, file, cfg)[0]
		if got := wantValue(t, s, "k", want); got.ClusterId == last.ClusterId || got.Revision <= last.Revision {
			t.Errorf("%s was restored as %v, after %v", file, got, last)
		}
		resp := <-connect(t, s).Watch(patient(t), "k", clientv3.WithRev(last.Revision+1))
		if !errors.Is(resp.Err(), rpctypes.ErrCompacted) {
			t.Errorf("a watcher from before the restore got %v, want to be told to list again", resp.Err())
		}
	}
}

func TestRestoreACluster(t *testing.T) {
	t.Parallel()
	old := start(t, ephemeral())
	before := put(t, old, "k", "v")
	cfgs := clusterConfigs(t, nil, 3)
	// The third member has no copy of the backup, and gets the data from the others.
	servers := append(restore(t, backUp(t, old), cfgs[:2]...), start(t, cfgs[2]))

	id := wantValue(t, servers[0], "k", "v").ClusterId
	for _, s := range servers {
		if got := wantValue(t, s, "k", "v").ClusterId; got != id || got == before.ClusterId {
			t.Errorf("%s has the cluster ID %x; the first has %x and the backup had %x", s.cfg.Self, got, id, before.ClusterId)
		}
	}
}

func TestBadBackupsAndRestoresChangeNothing(t *testing.T) {
	t.Parallel()
	cfg := Config{Dir: t.TempDir(), Host: loopback, Ephemeral: true, Secret: newSecret(t)}
	s := start(t, cfg)
	put(t, s, "k", "v")
	file := backUp(t, s)
	good, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	wantError(t, Backup(patient(t), endpoint(s), newSecret(t), file), "same secret")
	wantError(t, Backup(patient(t), endpoint(s), nil, file), "same secret")
	wantError(t, Backup(patient(t), freeAddress(t), nil, file), "refused")
	wantError(t, Restore(file, cfg), "in use by another process")
	s.Close()
	wantError(t, Restore(file, cfg), "not empty")

	cfg.Dir = t.TempDir()
	flipped := append([]byte{good[0] + 1}, good[1:]...)
	for _, content := range [][]byte{nil, []byte("text"), good[:len(good)-32], flipped} {
		bad := filepath.Join(t.TempDir(), "bad")
		if err := os.WriteFile(bad, content, 0o600); err != nil {
			t.Fatal(err)
		}
		wantError(t, Restore(bad, cfg), "damaged or not a backup")
	}
	wantValue(t, restore(t, file, cfg)[0], "k", "v")
}
