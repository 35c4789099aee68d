package embedetcd

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.etcd.io/etcd/server/v3/storage/datadir"
)

const (
	// revisionBump puts a restored store past every revision that a client can
	// have seen since the backup: it is 100 writes a second for three years.
	revisionBump = 10_000_000_000
	// restoringDir is where a member is made, so that it appears whole or not at all.
	restoringDir = "restoring"
)

// Restore fills cfg.Dir, which must be empty, from a file that Backup wrote or
// from the member/snap/db of a stopped member. Start(cfg) then serves it.
//
// Members that are restored from one file with the same Peers form one cluster,
// whose ID differs from that of the cluster backed up. Its revision is far
// ahead and counts as compacted, so every watcher has to list again.
func Restore(file string, cfg Config) error {
	cfg, err := cfg.normalize()
	if err != nil {
		return err
	}
	token, err := digest(file)
	if err != nil {
		return fmt.Errorf("cannot read the backup: %w", err)
	}
	if cfg.lone() {
		token = rand.Text() // there is nobody to agree with
	}
	if _, err := readDatabase(file); err != nil {
		return errUnrestorable(file, cfg, err)
	}
	dir, err := openDataDir(cfg)
	if err != nil {
		return err
	}
	defer dir.close()
	if err := requireEmpty(dir.path); err != nil {
		return err
	}
	staging := dir.file(restoringDir)
	if err := os.RemoveAll(staging); err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	if err := unpack(file, staging, token, cfg); err != nil {
		return errUnrestorable(file, cfg, err)
	}
	return os.Rename(datadir.ToMemberDir(staging), datadir.ToMemberDir(dir.path))
}

func errUnrestorable(file string, cfg Config, cause error) error {
	if remedy := diskRemedy(cause); remedy != "" {
		return fmt.Errorf("cannot restore %s into %s (%w): %s, and restore it again", file, cfg.Dir, cause, remedy)
	}
	return fmt.Errorf("cannot restore %s, which is in use, damaged or not a backup (%w): keep it, and try another backup", file, cause)
}

func unpack(file, dir, token string, cfg Config) error {
	useSmallSegments()
	name, peerURL := cfg.identity()
	settings := snapshot.RestoreConfig{
		SnapshotPath:        file,
		OutputDataDir:       dir,
		Name:                name,
		PeerURLs:            []string{peerURL},
		InitialCluster:      cfg.initialCluster(cfg.Peers),
		InitialClusterToken: token,
		RevisionBump:        revisionBump,
		MarkCompacted:       true,
		// A member's own database has no checksum. A backup without one was cut short.
		SkipHashCheck: strings.HasSuffix(filepath.ToSlash(file), "member/snap/db"),
	}
	g := newGuard()
	logger := g.logger(slog.New(slog.DiscardHandler), new(atomic.Bool))
	return g.do(func() error { return snapshot.NewV3(logger).Restore(settings) })
}

func digest(file string) (string, error) {
	f, err := os.Open(file)
	if err != nil {
		return "", err
	}
	defer f.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, f); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

func requireEmpty(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		switch entry.Name() {
		case lockFile, keysDir, restoringDir, "lost+found":
		default:
			return fmt.Errorf("cannot restore into %s, which is not empty: move it aside first", dir)
		}
	}
	return nil
}
