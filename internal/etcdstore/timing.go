package etcdstore

import (
	"context"

	"github.com/rankcoord/rankcoord/api"
)

// RecordStart keeps what rank 0's supervisor has measured of a generation's start.
// Calls may overtake each other, so one that says less than the store has does nothing.
func (s *Store) RecordStart(ctx context.Context, g Generation, start api.Start) error {
	_, err := update(ctx, s, g, s.keys.start(g.UID), func(stored *api.Start) (bool, error) {
		news := *stored != start && stored.FirstCollective == 0
		*stored = start
		return news, nil
	})
	return err
}
