package embedetcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.etcd.io/etcd/server/v3/config"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/storage"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/rankcoord/rankcoord/internal/install"
)

// startInMemory starts a member that nothing done to a disk can harm. etcd
// cannot be made without a folder, so it borrows one for that moment, in the
// first place that will do.
func (s *Server) startInMemory(ctx context.Context) (first error) {
	const memory = "/dev/shm" // the quickest, so it comes first
	places := append([]string{memory}, slices.DeleteFunc(install.TempPlaces(), func(place string) bool { return place == memory })...)
	for _, place := range places {
		err := s.startIn(ctx, place)
		if err == nil || ctx.Err() != nil {
			return err
		}
		first = cmp.Or(first, err)
	}
	return fmt.Errorf("etcd needs %d MB for a moment, and cannot write them in any of %s (%w): set TMPDIR to a folder with room",
		segmentSize>>20, strings.Join(places, ", "), first)
}

func (s *Server) startIn(ctx context.Context, place string) (err error) {
	if s.cfg.Dir, err = os.MkdirTemp(place, "rankcoord-etcd-"); err != nil {
		return err
	}
	s.guard, s.dir = newGuard(), &dataDir{path: s.cfg.Dir}
	if err = s.guard.do(func() error { return s.startAlone(ctx) }); err != nil {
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
	defer linkToMemory(cfg.BackendPath())()
	etcd, err := etcdserver.NewServer(cfg)
	if err != nil {
		return nil, err
	}
	// etcd writes its log through an interface, but has no setting for it. No
	// goroutine reads the field before Start.
	field := reflect.ValueOf(etcd).Elem().FieldByName("r").FieldByName("storage")
	log, ok := reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Interface().(*storage.Storage)
	if !ok {
		return nil, errors.New("this version of etcd cannot run without a log")
	}
	_ = (*log).Close() // nothing in it is needed
	*log = noLog{*log}
	return etcd, nil
}

// noLog drops Raft's log and snapshots, which only a restart would read. The
// closed log is left with the one method that serves a downgrade of etcd.
type noLog struct{ storage.Storage }

func (noLog) Save(*raftpb.HardState, []*raftpb.Entry) error { return nil }
func (noLog) SaveSnap(*raftpb.Snapshot) error               { return nil }
func (noLog) Release(*raftpb.Snapshot) error                { return nil }
func (noLog) Sync() error                                   { return nil }
func (noLog) Close() error                                  { return nil }
