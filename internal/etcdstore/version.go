package etcdstore

import (
	"context"
	"fmt"
	"slices"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// CheckVersion asks one member of etcd for its version, and returns an error if
// that is too old or cannot be learned.
func (s *Store) CheckVersion(ctx context.Context, endpoint string) error {
	status, err := call(ctx, s.timeout, func(ctx context.Context) (*clientv3.StatusResponse, error) { return s.client.Status(ctx, endpoint) })
	if err != nil {
		return fmt.Errorf("cannot learn its version, which must be %s: %w", supportedVersions, err)
	}
	return checkVersion(status.Version)
}

// A mirror knows that it is current from etcd's progress notifications. On older
// servers they overtake events (etcd#15220), or never come (etcd#17507).
const supportedVersions = "3.5.13 or later, or a 3.4 from 3.4.31"

func checkVersion(text string) error {
	v := make([]int, 3)
	if _, err := fmt.Sscanf(text, "%d.%d.%d", &v[0], &v[1], &v[2]); err != nil {
		return fmt.Errorf("it gives its version as %.50q, which must be %s", text, supportedVersions)
	}
	from := func(least ...int) bool { return slices.Compare(v, least) >= 0 }
	if from(3, 5, 13) || from(3, 4, 31) && !from(3, 5, 0) {
		return nil
	}
	return fmt.Errorf("it has version %s, with which a coordinator may give an old answer, or none; upgrade it to %s", text, supportedVersions)
}
