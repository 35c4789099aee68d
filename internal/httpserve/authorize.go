package httpserve

import (
	"net"
	"net/http"
	"net/netip"
	"strings"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/trust"
)

// anyone is the role of a caller with no credentials.
const anyone trust.Role = 0

// peer is where a request came from.
type peer int

const (
	remotePeer peer = iota
	loopbackPeer
	socketPeer
)

func peerOf(r *http.Request) peer {
	// The local address comes first: a Unix client can bind any name it likes.
	if _, ok := r.Context().Value(http.LocalAddrContextKey).(*net.UnixAddr); ok {
		return socketPeer
	}
	if addr, err := netip.ParseAddrPort(r.RemoteAddr); err == nil && addr.Addr().IsLoopback() {
		return loopbackPeer
	}
	return remotePeer
}

// authorize returns nil if r may use a route that needs the given role.
func (m *Mux) authorize(r *http.Request, need trust.Role) error {
	if header := r.Header.Get("Authorization"); header != "" && m.opts.Secret != nil && need != anyone {
		return m.authorizeToken(r, header, need)
	}
	have := anyone
	switch peerOf(r) {
	case socketPeer:
		have = trust.Worker
	case loopbackPeer:
		// A browser on this machine is a loopback peer too.
		if err := refuseWebPages(r); err != nil {
			return err
		}
		if m.opts.Secret == nil {
			have = trust.Admin
		} else if m.opts.LocalReads {
			have = trust.Reader
		}
	}
	switch {
	case have >= need:
		return nil
	case m.opts.Secret == nil:
		return api.Errorf(api.CodeUnauthorized, "this server has no secret, so it takes this request from loopback only: make one with `coordctl secret new`")
	default:
		return api.Errorf(api.CodeUnauthorized, "this route needs the %s token as `Authorization: Bearer TOKEN`: `coordctl secret token` prints it", need)
	}
}

func (m *Mux) authorizeToken(r *http.Request, header string, need trust.Role) error {
	scheme, token, _ := strings.Cut(header, " ")
	have, ok := m.opts.Secret.RoleOf(strings.TrimSpace(token))
	if !ok || !strings.EqualFold(scheme, "Bearer") {
		return api.Errorf(api.CodeUnauthorized, "the bearer token is not this cluster's: check that both ends have the same secret")
	}
	if peerOf(r) == socketPeer {
		have = max(have, trust.Worker)
	}
	if have < need {
		return api.Errorf(api.CodeForbidden, "this route needs the %s token, not the %s token", need, have)
	}
	return nil
}
