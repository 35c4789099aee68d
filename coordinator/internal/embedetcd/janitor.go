package embedetcd

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
)

const sweepInterval = time.Second

// janitor keeps one member's store inside its quota. Compaction is replicated,
// so the leader does it for all. The size of the file is each member's own.
type janitor struct {
	etcd    *etcdserver.EtcdServer
	logger  *slog.Logger
	history *history
	// highWater is the size of the file at which it is rewritten.
	highWater int64
	// futileAt is the revision at which rewriting last freed too little, or 0.
	futileAt int64
	// restUntil keeps rewriting, which blocks requests, to a small share of the time.
	restUntil time.Time
}

func newJanitor(etcd *etcdserver.EtcdServer, cfg Config) *janitor {
	return &janitor{etcd: etcd, logger: cfg.Logger, history: newHistory(cfg.QuotaBytes), highWater: cfg.QuotaBytes / 10 * 9}
}

func (j *janitor) run(ctx context.Context) {
	ticker := time.NewTicker(sweepInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-j.etcd.StoppingNotify():
			return
		case now := <-ticker.C:
			if err := j.sweep(ctx, now); err != nil && ctx.Err() == nil {
				j.logger.Warn("cannot tidy etcd's store, and will try again", "error", err)
			}
		}
	}
}

func (j *janitor) sweep(ctx context.Context, now time.Time) error {
	revision, db := j.etcd.KV().Rev(), j.etcd.Backend()
	compactTo := j.history.observe(revision, db.SizeInUse())
	full := db.Size() > j.highWater || len(j.alarms()) > 0
	switch {
	case j.etcd.Lead() == 0:
		return nil
	case full && revision != j.futileAt && now.After(j.restUntil):
		defer func() { j.restUntil = time.Now().Add(10 * time.Since(now)) }()
		return j.reclaim(ctx, revision)
	case compactTo > j.etcd.KV().FirstRev() && compactTo > 0 && leads(j.etcd):
		return j.compact(ctx, &pb.CompactionRequest{Revision: compactTo})
	}
	return nil
}

// reclaim drops all history, gives the space back and lets writes in again.
func (j *janitor) reclaim(ctx context.Context, revision int64) error {
	before := j.etcd.Backend().Size()
	if err := j.compact(ctx, &pb.CompactionRequest{Revision: revision, Physical: true}); err != nil {
		return err
	}
	if err := j.etcd.Defragment(); err != nil {
		return fmt.Errorf("defragment: %w", err)
	}
	after := j.etcd.Backend().Size()
	if after <= j.highWater {
		j.futileAt = 0
		j.logger.Info("etcd's store was full, and its history was dropped", "bytes_before", before, "bytes_after", after)
	} else {
		if j.futileAt == 0 {
			j.logger.Error("etcd's store is nearly full even with no history: delete the jobs that are over", "bytes", after)
		}
		j.futileAt = revision
	}
	if after >= j.etcd.Cfg.QuotaBackendBytes {
		return nil
	}
	// Other members' alarms too: a dead one would never withdraw its own, and a
	// live one that is still full is about to do the same as this one.
	for _, alarm := range j.alarms() {
		disarm := &pb.AlarmRequest{Action: pb.AlarmRequest_DEACTIVATE, MemberID: alarm.MemberID, Alarm: alarm.Alarm}
		if _, err := j.etcd.Alarm(ctx, disarm); err != nil {
			return fmt.Errorf("disarm the alarm: %w", err)
		}
	}
	return nil
}

func (j *janitor) compact(ctx context.Context, req *pb.CompactionRequest) error {
	if _, err := j.etcd.Compact(ctx, req); err != nil && !errors.Is(err, mvcc.ErrCompacted) {
		return fmt.Errorf("compact to revision %d: %w", req.Revision, err)
	}
	return nil
}

// alarms returns the alarms that say that a member is out of space.
func (j *janitor) alarms() []*pb.AlarmMember {
	return slices.DeleteFunc(j.etcd.Alarms(), func(a *pb.AlarmMember) bool { return a.Alarm != pb.AlarmType_NOSPACE })
}
