package embedetcd

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/etcdserver/api/etcdhttp"
	"go.etcd.io/etcd/server/v3/etcdserver/api/rafthttp"
	"golang.org/x/net/netutil"

	"github.com/rankcoord/rankcoord/internal/httpserve"
	"github.com/rankcoord/rankcoord/internal/ports"
)

// The routes that members add to etcd's own on the peer port.
const (
	statusPath = "/rankcoord/status"
	admitPath  = "/rankcoord/admit"
)

const (
	statusTimeout = 2 * time.Second
	maxMessage    = 1 << 16
)

// peerPort is how members talk to each other, with or without a running etcd.
type peerPort struct {
	cfg      Config
	tls      transport.TLSInfo
	listener net.Listener
	mux      *http.ServeMux
	server   *http.Server
	client   *http.Client

	state     atomic.Pointer[peerState]
	admitting sync.Mutex
}

// peerState is what stands behind the port.
type peerState struct {
	founding string
	hasData  bool
	etcd     *etcdserver.EtcdServer // nil until it has been launched
	raft     http.Handler
}

// openPeerPort takes a free port if cfg names none.
func openPeerPort(cfg Config, info transport.TLSInfo, hasData bool) (*peerPort, error) {
	clientTLS, err := info.ClientConfig()
	if err != nil {
		return nil, err
	}
	p := &peerPort{cfg: cfg, tls: info}
	p.client = &http.Client{Transport: &http.Transport{TLSClientConfig: clientTLS, IdleConnTimeout: time.Second}}
	p.state.Store(&peerState{hasData: hasData})

	mux := http.NewServeMux()
	p.mux = mux
	mux.HandleFunc("GET "+statusPath, p.serveStatus)
	handle(p, admitPath, p.admit)
	mux.HandleFunc("/", p.serveRaft)
	var handler http.Handler = mux
	if cfg.Secret == nil { // no web page gets past mutual TLS
		handler = httpserve.Guard(mux)
	}
	p.server = &http.Server{
		Handler:           handler,
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: handshakeTimeout,
		ErrorLog:          slog.NewLogLogger(cfg.Logger.Handler(), slog.LevelDebug),
	}
	// Raft's streams last for ever, so the time limits are on each read and write.
	listen := func(port int) (err error) {
		hostport := net.JoinHostPort(cfg.Host, strconv.Itoa(port))
		p.listener, err = transport.NewTimeoutListener(hostport, cfg.url(hostport).Scheme, &info, rafthttp.ConnReadTimeout, rafthttp.ConnWriteTimeout)
		return err
	}
	if cfg.PeerPort != 0 {
		err = listen(cfg.PeerPort)
	} else {
		err = ports.Try(cfg.Ports, listen)
	}
	if err != nil {
		return nil, err
	}
	p.warnOfProxy()
	return p, nil
}

func (p *peerPort) number() int { return p.listener.Addr().(*net.TCPAddr).Port }

// warnOfProxy speaks up because etcd's peer transport obeys HTTPS_PROXY, which
// many clusters set for reaching the internet, and has no switch to ignore it.
func (p *peerPort) warnOfProxy() {
	for _, peer := range p.cfg.Peers {
		if proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: p.cfg.url(peer)}); proxy != nil {
			p.cfg.Logger.Warn("etcd will reach a peer through the environment's proxy: add the peer to NO_PROXY", "peer", peer)
		}
	}
}

func (p *peerPort) serve() error {
	return fmt.Errorf("etcd's peer port failed: %w", p.server.Serve(netutil.LimitListener(p.listener, maxPeerConns)))
}

func (p *peerPort) close() {
	p.server.Close()
	p.client.CloseIdleConnections()
}

// announce sets what the port says and serves. etcd is nil while it is being
// launched, which does not make the member any emptier than it was.
func (p *peerPort) announce(founding string, etcd *etcdserver.EtcdServer) {
	state := &peerState{founding: founding, etcd: etcd}
	state.hasData = founding == "" && (etcd != nil || p.state.Load().hasData)
	if etcd != nil {
		state.raft = etcdhttp.NewPeerHandler(etcd.Logger(), etcd)
	}
	p.state.Store(state)
}

func (p *peerPort) serveRaft(w http.ResponseWriter, r *http.Request) {
	if raft := p.state.Load().raft; raft != nil {
		raft.ServeHTTP(w, r)
		return
	}
	// Raft takes this status as a peer that is not there yet, and tries again.
	http.Error(w, "etcd has not started", http.StatusNotFound)
}

func (p *peerPort) serveStatus(w http.ResponseWriter, _ *http.Request) {
	state := p.state.Load()
	st := status{Peers: p.cfg.Peers, Founding: state.founding, HasData: state.hasData}
	if etcd := state.etcd; leads(etcd) {
		for _, m := range etcd.Cluster().Members() {
			st.Leads = append(st.Leads, uint64(m.ID))
		}
	}
	_ = httpserve.WriteJSON(w, http.StatusOK, st)
}

// survey asks every other peer for its status.
func (p *peerPort) survey(ctx context.Context) []report {
	reports := make([]report, 0, len(p.cfg.Peers))
	for _, peer := range p.cfg.Peers {
		if peer != p.cfg.Self {
			reports = append(reports, report{peer: peer})
		}
	}
	var wg sync.WaitGroup
	for i, r := range reports {
		wg.Go(func() { reports[i] = p.ask(ctx, r.peer) })
	}
	wg.Wait()
	return reports
}

func (p *peerPort) ask(ctx context.Context, peer string) report {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	var st status
	if err := p.call(ctx, http.MethodGet, peer, statusPath, nil, &st); err != nil {
		return report{peer: peer, err: err}
	}
	return report{peer: peer, status: st}
}
