package coordinator

import (
	"context"
	"errors"
	"net"

	"github.com/rankcoord/rankcoord/internal/httpserve"
)

// ServeAlso serves the API on one more listener until ctx ends, and closes it.
// The listener may be beyond loopback, so the coordinator must have a secret.
func (s *Server) ServeAlso(ctx context.Context, l net.Listener) error {
	if s.cfg.secret == nil {
		return errors.Join(errors.New("a coordinator with no secret serves only at its own address"), l.Close())
	}
	return httpserve.Serve(ctx, l, s.routes(), s.cfg.secret.ServerTLS(), httpserve.ServeOptions{Logger: s.cfg.Logger})
}
