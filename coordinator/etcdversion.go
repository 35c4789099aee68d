package coordinator

import "context"

// checkEtcdVersions warns of each member of an existing etcd that is too old. It
// refuses none: jobs that run on one would be left with nobody to repair them.
func (s *Server) checkEtcdVersions(ctx context.Context) {
	for _, endpoint := range s.cfg.Etcd {
		s.tasks.Go(func() error {
			if err := s.store.CheckVersion(ctx, endpoint); err != nil && ctx.Err() == nil {
				s.cfg.Logger.Warn("etcd may be too old", "endpoint", endpoint, "cause", err)
			}
			return nil
		})
	}
}
