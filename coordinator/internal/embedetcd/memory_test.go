package embedetcd

import (
	"errors"
	"os"
	"strings"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/etcdserver"
)

// With its folder gone, etcd would crash at its second log file or its first snapshot.
func TestMemberInMemoryNeedsNoFolder(t *testing.T) {
	t.Parallel()
	s := start(t, ephemeral())
	if _, err := os.Stat(s.cfg.Dir); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the borrowed folder is still there: %v", err)
	}
	const writes = etcdserver.DefaultSnapshotCount + 200
	value := strings.Repeat("x", 3*segmentSize/writes)
	for range writes {
		if _, err := s.etcd.Put(patient(t), &pb.PutRequest{Key: []byte("k"), Value: []byte(value)}); err != nil {
			t.Fatal(err)
		}
	}
	wantValue(t, s, "k", value)
}
