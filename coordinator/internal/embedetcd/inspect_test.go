package embedetcd

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
)

const (
	databaseFile = "member/snap/db"
	firstLogFile = "member/wal/0000000000000000-0000000000000000.wal"
	storedKeys   = 200
)

// files is what a stopped member's folder holds.
type files map[string][]byte

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFiles(t *testing.T, dir string) files {
	t.Helper()
	found := files{}
	must(t, fs.WalkDir(os.DirFS(dir), "member", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			found[name], err = os.ReadFile(filepath.Join(dir, name))
		}
		return err
	}))
	return found
}

// with returns a copy in which one file has other content, or with nil is missing.
func (f files) with(name string, content []byte) files {
	other := maps.Clone(f)
	if other[name] = content; content == nil {
		delete(other, name)
	}
	return other
}

func (f files) write(t *testing.T) Config {
	t.Helper()
	cfg := Config{Dir: t.TempDir(), Host: loopback, Ephemeral: true}
	for name, content := range f {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(cfg.Dir, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(cfg.Dir, name), content, 0o600))
	}
	return cfg
}

// stored returns the files of a member that has made some writes to storedKeys keys.
func stored(t *testing.T, writes int) files {
	cfg := files{}.write(t)
	s := start(t, cfg)
	for i := range writes {
		_, err := s.etcd.Put(t.Context(), &pb.PutRequest{Key: fmt.Append(nil, "k", i%storedKeys), Value: bytes.Repeat([]byte("v"), 100)})
		must(t, err)
	}
	s.Close()
	return readFiles(t, cfg.Dir)
}

func wantWhole(t *testing.T, s *Server) {
	t.Helper()
	resp, err := s.etcd.Range(patient(t), &pb.RangeRequest{Key: []byte("k"), RangeEnd: []byte("l")})
	if err != nil || resp.Count != storedKeys {
		t.Errorf("the store has %d of its %d keys (%v)", resp.GetCount(), storedKeys, err)
	}
	s.Close()
}

// try checks that a folder opens whole, or else is refused in one line and left as it was.
func (f files) try(t *testing.T) (Config, error) {
	t.Helper()
	cfg := f.write(t)
	s, err := Start(patient(t), cfg)
	switch {
	case err == nil:
		wantWhole(t, s)
	case strings.Contains(err.Error(), "\n") || !strings.Contains(err.Error(), "is damaged"):
		t.Errorf("the refusal is %q", err)
	case !maps.EqualFunc(f, readFiles(t, cfg.Dir), bytes.Equal):
		t.Errorf("the files were changed before the refusal %q", err)
	}
	return cfg, err
}

func TestDamageAnywhereIsRefusedOrHarmless(t *testing.T) {
	t.Parallel()
	good := stored(t, storedKeys)
	random := rand.NewChaCha8([32]byte{1})
	pick := rand.New(random)
	for _, name := range []string{databaseFile, firstLogFile} {
		used := len(bytes.TrimRight(good[name], "\x00"))
		contents := map[string][]byte{"missing": nil, "empty": {}}
		for range 12 {
			// The log's records are aligned to 8 bytes, and the database's pages to 4096.
			for _, align := range []int{1, 8, 4096} {
				at := pick.IntN(used) / align * align
				contents[fmt.Sprint("cut at ", at)] = good[name][:at]
			}
			at := pick.IntN(used) / 4096 * 4096
			garbled := bytes.Clone(good[name])
			_, _ = random.Read(garbled[at+pick.IntN(64) : at+4096])
			contents[fmt.Sprint("garbage at ", at)] = garbled
		}
		for what, content := range contents {
			t.Run(filepath.Ext(name)+" "+what, func(t *testing.T) { _, _ = good.with(name, content).try(t) })
		}
	}
}

func TestRemediesLoseNothing(t *testing.T) {
	t.Parallel()
	good := stored(t, storedKeys)

	old, err := good.with(firstLogFile, good[firstLogFile][:5000]).try(t)
	wantError(t, err, "coordd restore OLD/member/snap/db")
	wantWhole(t, restore(t, filepath.Join(old.Dir, databaseFile), files{}.write(t))[0])

	cfg, err := good.with(databaseFile, good[databaseFile][:20000]).try(t)
	wantError(t, err, "makes it anew from the log")
	wantError(t, Restore(filepath.Join(cfg.Dir, databaseFile), files{}.write(t)), "damaged or not a backup")
	must(t, os.Rename(filepath.Join(cfg.Dir, databaseFile), filepath.Join(cfg.Dir, "aside")))
	wantWhole(t, start(t, cfg))
}

func TestTruncatedLogDoesNotStandInForTheDatabase(t *testing.T) {
	t.Parallel()
	good := stored(t, storedKeys)
	_, err := good.with(firstLogFile, good[firstLogFile][:5000]).with(databaseFile, nil).try(t)
	wantError(t, err, "latest backup")
}

func TestTornLastRecordOpens(t *testing.T) {
	t.Parallel()
	good := stored(t, storedKeys)
	// A crash left the length of a record of 2048 bytes, and only its first bytes.
	log := bytes.Clone(good[firstLogFile])
	copy(log[(len(bytes.TrimRight(log, "\x00"))+7)/8*8:], "\x00\x08\x00\x00\x00\x00\x00\x00\x08\x02torn")
	cfg, err := good.with(firstLogFile, log).try(t)
	must(t, err)
	if _, err := os.Stat(filepath.Join(cfg.Dir, firstLogFile+".broken")); err != nil {
		t.Errorf("etcd found nothing to repair: %v", err)
	}
}

func TestDamageAfterASnapshot(t *testing.T) {
	t.Parallel()
	good := stored(t, 10200)
	for _, content := range [][]byte{nil, good[databaseFile][:20000], stored(t, 1)[databaseFile]} {
		_, err := good.with(databaseFile, content).try(t)
		wantError(t, err, "latest backup")
	}
	snapshots := 0
	for name := range good {
		if strings.HasSuffix(name, ".snap") { // the log and the database have all that is in it
			snapshots++
			_, err := good.with(name, []byte("garbage")).try(t)
			must(t, err)
		}
	}
	if snapshots == 0 {
		t.Error("etcd has made no snapshot")
	}
}
