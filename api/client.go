package api

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rankcoord/rankcoord/internal/address"
	"github.com/rankcoord/rankcoord/internal/trust"
)

// connectTimeout bounds dialling and the TLS handshake, each, so that a dead
// coordinator does not keep a client from the next one.
const connectTimeout = 3 * time.Second

// Client calls an agent or any of a cluster's coordinators. It never goes
// through a proxy, and is safe for concurrent use.
//
// A refusal comes back as an *Error; any other error means that no server
// could be reached.
type Client struct {
	servers []url.URL
	current atomic.Int32 // the server that answered last
	token   string
	http    *http.Client
}

// Option changes how a Client connects.
type Option func(*options)

type options struct {
	secret, token string
	tls           *tls.Config
	dial          func(ctx context.Context, addr string) (net.Conn, error)
}

// WithSecret derives the client's token and trust from the cluster's secret.
// An empty secret is none.
func WithSecret(secret string) Option { return func(o *options) { o.secret = secret } }

// WithToken sends a bearer token, in place of the one that a secret gives.
func WithToken(token string) Option { return func(o *options) { o.token = token } }

// WithTLS sets how servers are verified, in place of the way that a secret gives.
func WithTLS(config *tls.Config) Option { return func(o *options) { o.tls = config } }

// WithDialer makes the client's connections with dial, which is given a server's HOST:PORT. Nil is the usual way.
func WithDialer(dial func(ctx context.Context, addr string) (net.Conn, error)) Option {
	return func(o *options) { o.dial = dial }
}

// NewClient returns a client of the coordinators in addrs, a comma-separated
// list of HOST[:PORT] or URLs. An address with no scheme means HTTPS if the
// client has credentials. When one coordinator fails, the next is tried.
func NewClient(addrs string, opts ...Option) (*Client, error) {
	c, transport, err := newClient(trust.Admin, opts)
	if err != nil {
		return nil, err
	}
	secure := c.token != "" || transport.TLSClientConfig != nil
	for addr := range strings.SplitSeq(addrs, ",") {
		server, err := parseServer(addr, DefaultCoordinatorPort)
		if err != nil {
			return nil, err
		}
		server.Scheme = cmp.Or(server.Scheme, scheme(secure))
		c.servers = append(c.servers, server)
	}
	return c, nil
}

// NewAgentClient returns a client of the agent at addr, which is HOST[:PORT],
// a URL, or the path of a Unix socket. An empty addr is this machine's agent.
func NewAgentClient(addr string, opts ...Option) (*Client, error) {
	c, transport, err := newClient(trust.Worker, opts)
	if err != nil {
		return nil, err
	}
	if path, ok := address.SocketPath(addr); ok {
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", path)
		}
		c.servers = []url.URL{{Scheme: "http", Host: "localhost"}}
		return c, nil
	}
	server, err := parseServer(cmp.Or(addr, "127.0.0.1"), DefaultAgentPort)
	if err != nil {
		return nil, err
	}
	server.Scheme = cmp.Or(server.Scheme, scheme(!address.IsLoopback(server.Hostname())))
	c.servers = []url.URL{server}
	return c, nil
}

// Close drops the client's idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Servers returns the scheme and HOST:PORT of each of the client's servers.
func (c *Client) Servers() []url.URL { return slices.Clone(c.servers) }

func newClient(role trust.Role, opts []Option) (*Client, *http.Transport, error) {
	var o options
	for _, opt := range opts {
		opt(&o)
	}
	secret, err := trust.Parse(o.secret)
	if err != nil {
		return nil, nil, err
	}
	if o.tls == nil {
		o.tls = secret.ClientTLS()
	}
	transport := &http.Transport{
		DialContext:         (&net.Dialer{Timeout: connectTimeout, KeepAlive: 5 * time.Second}).DialContext,
		TLSClientConfig:     o.tls,
		TLSHandshakeTimeout: connectTimeout,
		IdleConnTimeout:     30 * time.Second,
	}
	if o.dial != nil {
		transport.DialContext = func(ctx context.Context, _, addr string) (net.Conn, error) { return o.dial(ctx, addr) }
	}
	return &Client{token: cmp.Or(o.token, secret.Token(role)), http: &http.Client{Transport: transport}}, transport, nil
}

// parseServer leaves the scheme empty unless addr has one.
func parseServer(addr string, defaultPort int) (url.URL, error) {
	addr = strings.TrimSpace(addr)
	var server url.URL
	if before, after, found := strings.Cut(addr, "://"); found {
		server.Scheme, addr = strings.ToLower(before), strings.TrimSuffix(after, "/")
		if server.Scheme != "http" && server.Scheme != "https" {
			return server, Errorf(CodeInvalid, "the scheme %q is neither http nor https", before)
		}
	}
	host, err := address.HostPort(addr, defaultPort)
	if err != nil {
		return server, &Error{Code: CodeInvalid, Message: fmt.Sprint(err)}
	}
	server.Host = host
	return server, nil
}

func scheme(secure bool) string {
	if secure {
		return "https"
	}
	return "http"
}
