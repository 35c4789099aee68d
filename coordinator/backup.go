package coordinator

import (
	"context"
	"errors"

	"github.com/rankcoord/rankcoord/coordinator/internal/embedetcd"
)

// Backup copies the store of the running coordinator that cfg describes to a file.
func Backup(ctx context.Context, cfg Config, file string) error {
	s, err := cfg.checkEmbedded()
	if err != nil {
		return err
	}
	return embedetcd.Backup(ctx, s.ownEndpoint(), s.secret, file)
}

// Restore fills the empty DataDir of the coordinator that cfg describes from a backup.
func Restore(cfg Config, file string) error {
	s, err := cfg.checkEmbedded()
	if err != nil {
		return err
	}
	return embedetcd.Restore(file, s.embedded())
}

func (c Config) checkEmbedded() (*settings, error) {
	if len(c.Etcd) > 0 {
		return nil, errors.New("an existing etcd is backed up and restored with its own tools")
	}
	return c.check()
}
