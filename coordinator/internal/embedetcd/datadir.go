package embedetcd

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"go.etcd.io/etcd/client/pkg/v3/fileutil"
	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.etcd.io/etcd/server/v3/storage/wal"

	"github.com/rankcoord/rankcoord/internal/trust"
)

// What a data folder holds beside etcd's own "member".
const (
	lockFile     = "lock"
	foundingFile = "founding" // the token of a new cluster, until that has had a quorum
	roomFile     = "room"     // only while checkRoom runs
	keysDir      = "peer-keys"
)

// dataDir is a member's folder, locked against other processes.
type dataDir struct {
	path string
	lock *flock.Flock // nil for the borrowed folder of a member in memory
}

func openDataDir(cfg Config) (*dataDir, error) {
	// etcd itself would wait for ever on the lock of its database.
	d := &dataDir{path: cfg.Dir, lock: flock.New(filepath.Join(cfg.Dir, lockFile))}
	var locked bool
	err := os.MkdirAll(d.path, 0o700)
	if err == nil {
		locked, err = d.lock.TryLock()
	}
	if locked {
		err = d.checkRoom()
	}
	switch {
	case err != nil:
		d.lock.Close()
		return nil, fmt.Errorf("etcd cannot use %s (%w): %s, and try again with the folder as it is",
			d.path, err, cmp.Or(diskRemedy(err), "see that it can be written"))
	case !locked:
		return nil, fmt.Errorf("the data folder %s is in use by another process: stop that, or give another --data-dir", d.path)
	}
	return d, nil
}

// checkRoom finds a full disk before etcd has begun to change anything. etcd
// reserves the next file of its log in advance, and the database has to grow.
func (d *dataDir) checkRoom() error {
	room := int64(segmentSize + 1<<20)
	if !d.hasMember() {
		room += segmentSize
	}
	f, err := os.Create(d.file(roomFile))
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	defer f.Close()
	if err := fileutil.Preallocate(f, room, true); err != nil {
		return fmt.Errorf("reserving %d MB: %w", room>>20, err)
	}
	return nil
}

func (d *dataDir) close() {
	if d.lock == nil {
		os.RemoveAll(d.path) // Windows keeps it for as long as the database is open
		return
	}
	os.RemoveAll(d.file(keysDir))
	d.lock.Close()
}

func (d *dataDir) file(name string) string { return filepath.Join(d.path, name) }

// hasMember reports whether the folder holds a member of some cluster.
func (d *dataDir) hasMember() bool { return wal.Exist(datadir.ToWALDir(d.path)) }

func (d *dataDir) discardMember() error { return os.RemoveAll(datadir.ToMemberDir(d.path)) }

// founding returns the token last given to setFounding.
func (d *dataDir) founding() string {
	token, _ := os.ReadFile(d.file(foundingFile))
	return string(token)
}

func (d *dataDir) setFounding(token string) error {
	if token == "" {
		return os.RemoveAll(d.file(foundingFile))
	}
	return os.WriteFile(d.file(foundingFile), []byte(token), 0o600)
}

// writePeerKeys puts the member's keys where other users cannot read them. close removes them.
func (d *dataDir) writePeerKeys(secret *trust.Secret) (transport.TLSInfo, error) {
	if secret == nil {
		return transport.TLSInfo{}, nil
	}
	dir := d.file(keysDir)
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		return transport.TLSInfo{}, err
	}
	return peerKeys(secret, func(name string, content []byte) (string, error) {
		path := filepath.Join(dir, name)
		return path, os.WriteFile(path, content, 0o600)
	})
}
