package embedetcd

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"go.etcd.io/etcd/server/v3/config"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/storage"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/rankcoord/rankcoord/internal/await"
	"github.com/rankcoord/rankcoord/internal/install"
)

// startInMemory starts a member that nothing done to a disk can harm. etcd
// cannot be made without a folder, so it borrows one for that moment, in the
// first place that will do.
func (s *Server) startInMemory(ctx context.Context, run func(context.Context) error) (first error) {
	const memory = "/dev/shm" // the quickest, so it comes first
	places := append([]string{memory}, slices.DeleteFunc(install.TempPlaces(), func(place string) bool { return place == memory })...)
	for _, place := range places {
		err := s.startIn(ctx, place, run)
		if err == nil || ctx.Err() != nil {
			return err
		}
		first = cmp.Or(first, err)
	}
	return fmt.Errorf("etcd needs %d MB for a moment, and cannot write them in any of %s (%w): set TMPDIR to a folder with room",
		segmentSize>>20, strings.Join(places, ", "), first)
}

func (s *Server) startIn(ctx context.Context, place string, run func(context.Context) error) (err error) {
	if s.cfg.Dir, err = os.MkdirTemp(place, "rankcoord-etcd-"); err != nil {
		return err
	}
	s.guard, s.dir = newGuard(), &dataDir{path: s.cfg.Dir}
	if err = s.guard.do(func() error { return run(ctx) }); err != nil {
		s.dir.close()
	}
	return err
}

// newInMemory is etcdserver.NewServer for a member that is never started again.
// Its database is a file in memory, it keeps no log, and its folder is gone
// before it runs, so kill -9 leaves nothing behind either.
func newInMemory(cfg config.ServerConfig) (*etcdserver.EtcdServer, error) {
	defer os.RemoveAll(cfg.DataDir)
	cfg.MaxSnapFiles, cfg.MaxWALFiles = 0, 0 // or etcd would look for files to purge
	if err := os.MkdirAll(filepath.Dir(cfg.BackendPath()), 0o700); err != nil {
		return nil, err
	}
	if file, err := install.MemoryFile("store"); err == nil {
		defer file.Close()
		_ = os.Symlink(file.Name(), cfg.BackendPath()) // or else the database is an ordinary file
	}
	etcd, err := etcdserver.NewServer(cfg)
	if err != nil {
		return nil, err
	}
	// etcd writes its log through an interface, but has no setting for it. No
	// goroutine reads the field before Start.
	log := raftField[storage.Storage](etcd, "storage")
	_ = (*log).Close() // nothing in it is needed
	*log = noLog{*log}
	return etcd, nil
}

// raftField returns a private field of etcd's Raft node. It panics, which the guard
// turns into an error, in a version of etcd that has changed the field.
func raftField[T any](etcd *etcdserver.EtcdServer, name string) *T {
	field := reflect.ValueOf(etcd).Elem().FieldByName("r").FieldByName(name)
	return reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Interface().(*T)
}

// lendFolder gives a member in memory its folder back while it takes in the
// leader's database, as one does that joins after the log has been trimmed.
func lendFolder(life context.Context, etcd *etcdserver.EtcdServer, receive http.Handler) http.Handler {
	const applyLimit = 10 * time.Second
	var lent sync.Mutex
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		lent.Lock()
		// Mkdir fails if somebody else has taken the name meanwhile.
		if err := os.Mkdir(etcd.Cfg.DataDir, 0o700); err != nil {
			lent.Unlock()
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		_ = os.MkdirAll(etcd.Cfg.SnapDir(), 0o700) // receive reports it
		old := etcd.Backend()
		receive.ServeHTTP(w, r)
		go func() {
			defer lent.Unlock()
			defer os.RemoveAll(etcd.Cfg.DataDir)
			ctx, cancel := context.WithTimeout(life, applyLimit)
			defer cancel()
			for await.Sleep(ctx, groupPace) {
				if etcd.Backend() != old {
					return
				}
			}
		}()
	})
}

// noLog drops Raft's log and snapshots, which only a restart would read. The
// closed log is left with the one method that serves a downgrade of etcd.
type noLog struct{ storage.Storage }

func (noLog) Save(*raftpb.HardState, []*raftpb.Entry) error { return nil }
func (noLog) SaveSnap(*raftpb.Snapshot) error               { return nil }
func (noLog) Release(*raftpb.Snapshot) error                { return nil }
func (noLog) Sync() error                                   { return nil }
func (noLog) Close() error                                  { return nil }
