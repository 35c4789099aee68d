package embedetcd

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.etcd.io/etcd/server/v3/storage/wal"

	"github.com/rankcoord/rankcoord/internal/trust"
)

// What a data folder holds beside etcd's own "member".
const (
	lockFile     = "lock"
	foundingFile = "founding" // the token of a new cluster, until that has had a quorum
	keysDir      = "peer-keys"
)

// dataDir is a member's folder, locked against other processes.
type dataDir struct {
	path      string
	lock      *flock.Flock
	temporary bool
}

func openDataDir(cfg Config) (d *dataDir, err error) {
	d = &dataDir{path: cfg.Dir}
	switch {
	case cfg.Dir != "":
		err = os.MkdirAll(cfg.Dir, 0o700)
	case cfg.Ephemeral:
		d.path, err = os.MkdirTemp("", "rankcoord-etcd-")
		d.temporary = true
	default:
		return nil, errors.New("etcd needs a folder for its data: give --data-dir")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot make etcd's data folder: %w", err)
	}
	// etcd itself would wait for ever on the lock of its database.
	d.lock = flock.New(d.file(lockFile))
	locked, err := d.lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("cannot lock etcd's data folder %s: %w", d.path, err)
	}
	if !locked {
		return nil, fmt.Errorf("the data folder %s is in use by another process: stop that, or give another --data-dir", d.path)
	}
	return d, nil
}

func (d *dataDir) close() {
	os.RemoveAll(d.file(keysDir))
	d.lock.Close()
	if d.temporary {
		os.RemoveAll(d.path)
	}
}

func (d *dataDir) file(name string) string { return filepath.Join(d.path, name) }

// hasMember reports whether the folder holds a member of some cluster.
func (d *dataDir) hasMember() bool { return wal.Exist(datadir.ToWALDir(d.path)) }

// checkDatabase opens the database, if there is one. etcd does that in a
// goroutine of its own, where a failure would end the process.
func (d *dataDir) checkDatabase() error {
	file := datadir.ToBackendFileName(d.path)
	if info, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return nil
	}
	db, err := bbolt.Open(file, 0o600, &bbolt.Options{ReadOnly: true, Timeout: time.Second})
	if err != nil {
		return err
	}
	return db.Close()
}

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

// writePeerKeys puts the member's keys where etcd's peer transport, which takes
// only files, can read them and other users cannot. close removes them.
func (d *dataDir) writePeerKeys(secret *trust.Secret) (transport.TLSInfo, error) {
	if secret == nil {
		return transport.TLSInfo{}, nil
	}
	dir := d.file(keysDir)
	info := transport.TLSInfo{
		CertFile:       filepath.Join(dir, "cert.pem"),
		KeyFile:        filepath.Join(dir, "key.pem"),
		TrustedCAFile:  filepath.Join(dir, "ca.pem"),
		ClientCertAuth: true,
		// Both ends check the role's name in place of an address.
		ServerName:          trust.EtcdMemberName,
		AllowedHostnames:    []string{trust.EtcdMemberName},
		SkipClientSANVerify: true,
	}
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		return info, err
	}
	cert, key := secret.EtcdMemberPEM()
	return info, errors.Join(
		os.WriteFile(info.CertFile, cert, 0o600),
		os.WriteFile(info.KeyFile, key, 0o600),
		os.WriteFile(info.TrustedCAFile, secret.CAPEM(), 0o600),
	)
}
