package embedetcd

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/client/pkg/v3/fileutil"
	"go.etcd.io/etcd/server/v3/lease/leasepb"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"
)

// inspect reads a member's log and database, and changes neither. It comes
// before etcd, which would write to damaged files, and then crash, hang, or
// serve a part of the data as if it were the whole.
func inspect(cfg Config) error {
	file := datadir.ToBackendFileName(cfg.Dir)
	log, logErr := readLog(datadir.ToWALDir(cfg.Dir))
	applied, dbErr := readDatabase(file)
	if applied < log.snapshot {
		// A member that crashed while taking the leader's copy finishes that at its start.
		if index, err := readDatabase(filepath.Join(filepath.Dir(file), fmt.Sprintf("%016x.snap.db", log.snapshot))); err == nil {
			applied, dbErr = index, nil
		}
	}
	replayable := logErr == nil && log.snapshot == 0 && !log.cutShort
	absent := errors.Is(dbErr, fs.ErrNotExist)
	switch {
	case errors.Is(logErr, fs.ErrNotExist) && (absent || errors.Is(dbErr, errEmpty) || dbErr == nil && applied == 0):
		return nil // a new member, or one whose first start was cut short
	case absent && replayable:
		cfg.Logger.Warn("etcd's database is missing, and is being made again from its log", "file", file)
		dbErr = nil
	case dbErr == nil && logErr == nil && applied < log.snapshot:
		dbErr = fmt.Errorf("it ends at entry %d, and the log goes on from %d", applied, log.snapshot)
	}
	// A lone member logs an entry before it applies it. One with peers may apply
	// what the others have logged, so a crash can leave its log behind.
	if logErr == nil && log.last < max(applied, 1) && (cfg.lone() || log.cutShort) {
		logErr = fmt.Errorf("it ends at entry %d, and the database has applied %d", log.last, applied)
	}
	if logErr == nil && dbErr == nil {
		return nil
	}
	return cfg.explain(&damage{log: logErr, database: dbErr, replayable: replayable})
}

// logExtent says which of Raft's entries a log has.
type logExtent struct {
	snapshot, last uint64 // the entries up to snapshot are only in the database
	cutShort       bool   // the last file is smaller than etcd makes it, and not by its own repair
}

// readLog accepts a torn last record, which etcd repairs.
func readLog(dir string) (log logExtent, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return log, err
	}
	missing := fs.ErrNotExist
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && filepath.Ext(entry.Name()) == ".wal" {
			repaired := fileutil.Exist(filepath.Join(dir, entry.Name()+".broken"))
			log.cutShort, missing = info.Size() < segmentSize && !repaired, nil
		}
	}
	if missing != nil {
		return log, missing
	}
	err = newGuard().do(func() error {
		snapshots, err := wal.ValidSnapshotEntries(zap.NewNop(), dir)
		if len(snapshots) == 0 {
			return cmp.Or(err, errors.New("its beginning is missing"))
		}
		from := snapshots[len(snapshots)-1]
		w, err := wal.OpenForRead(zap.NewNop(), dir, from)
		if err != nil {
			return err
		}
		defer w.Close()
		_, _, entries, err := w.ReadAll()
		log.snapshot, log.last = from.GetIndex(), from.GetIndex()+uint64(len(entries))
		return err
	})
	return log, err
}

var errEmpty = errors.New("it is empty")

// readDatabase reads every record, and returns the last entry of the log that
// has been applied. bbolt's own check runs on goroutines whose panics cannot be caught.
func readDatabase(file string) (applied uint64, err error) {
	info, err := os.Stat(file)
	if err != nil {
		return 0, err
	}
	if info.Size() == 0 {
		return 0, errEmpty
	}
	err = newGuard().do(func() error {
		db, err := bbolt.Open(file, 0o600, &bbolt.Options{ReadOnly: true, Timeout: time.Second})
		if err != nil {
			return err
		}
		defer db.Close()
		return db.View(func(tx *bbolt.Tx) error {
			if info.Size() < tx.Size() {
				return fmt.Errorf("it has %d of its %d bytes", info.Size(), tx.Size())
			}
			if meta := tx.Bucket(schema.Meta.Name()); meta != nil && meta.Get(schema.MetaConsistentIndexKeyName) != nil {
				applied = binary.BigEndian.Uint64(meta.Get(schema.MetaConsistentIndexKeyName))
			}
			if st := tx.Cursor().Bucket().Stats(); int64(st.BranchAlloc+st.LeafAlloc) > tx.Size() {
				return errors.New("its pages overlap")
			}
			return readBucket("", tx.Cursor().Bucket())
		})
	})
	return applied, err
}

func readBucket(name string, bucket *bbolt.Bucket) error {
	var previous []byte
	return bucket.ForEach(func(key, value []byte) error {
		if bytes.Compare(previous, key) >= 0 || !bytes.Equal(bucket.Get(key), value) {
			return errors.New("its keys are out of order")
		}
		previous = key
		switch name {
		case "":
			if !slices.ContainsFunc(schema.AllBuckets, func(b backend.Bucket) bool { return b.String() == string(key) }) {
				return fmt.Errorf("it has a table named %.20q", key)
			}
			return readBucket(string(key), bucket.Bucket(key))
		case schema.Key.String():
			mvcc.BytesToBucketKey(key) // panics at a key that is no revision
			return proto.Unmarshal(value, new(mvccpb.KeyValue))
		case schema.Lease.String():
			return proto.Unmarshal(value, new(leasepb.Lease))
		case schema.Members.String():
			return json.Unmarshal(value, new(any))
		}
		return nil
	})
}
