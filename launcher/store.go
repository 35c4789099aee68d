package launcher

import (
	"io"
	"log/slog"
	"maps"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/address"
	"github.com/rankcoord/rankcoord/internal/ports"
	"github.com/rankcoord/rankcoord/launcher/hook"
	"github.com/rankcoord/rankcoord/launcher/tcpstore"
)

// Who hosts PyTorch's store is decided on rank 0's node alone, since every other
// rank is a client of MASTER_ADDR:MASTER_PORT whoever listens there. So a job may
// mix workers of any kind, and its nodes have nothing to agree on.
const (
	// agentStoreVariable is "False" in every assignment of a PyTorch job.
	agentStoreVariable = "TORCHELASTIC_USE_AGENT_STORE"
	// portIsServed is its value on a node that serves the store. PyTorch's Python takes
	// only "True" for true, which would keep rank 0 from hosting on any port, and in
	// older releases change its keys. Its C++ also takes this, and so makes a client
	// of a host that finds MASTER_PORT in use. That covers processes without the hook.
	portIsServed = "1"
	// noStoreVariable is torchrun's way to leave the store to rank 0.
	noStoreVariable = "TORCH_DISABLE_SHARE_RDZV_TCP_STORE"
	// hookVariable lists, for store.py, the ports that lead to the store on this node. 0 stands for none.
	hookVariable = "COORD_HOOK_STORE"

	// dumpTime lets the ranks, which look once a second, learn of a NCCL error and begin their dumps.
	dumpTime = 1500 * time.Millisecond
)

// Store serves PyTorch's store for each generation that has rank 0 here. A nil Store serves none.
type Store struct {
	logger *slog.Logger
	// servers is by generation, and has nil for one that could not listen.
	servers  map[int64]*tcpstore.Server
	failures chan api.Exit
	// master is the address of the wanted generation's store, wherever that is, for the clients that come to endpointPort.
	master       atomic.Value
	endpointPort atomic.Int64
}

// NewStore returns the Store for workers with a program and arguments, or nil
// if they must be left to themselves. A worker may want MASTER_PORT for a server
// of its own, and only the hook, which is for Python, can then ask for the port.
// A worker's children have no hook, nor has a Python behind a wrapper that replaces
// PYTHONPATH. They can use the served store, but must have noStoreVariable to bind the port.
func NewStore(path string, args []string, logger *slog.Logger) *Store {
	if !hook.Available() || !runsPython(path, args) || os.Getenv(noStoreVariable) == "1" {
		return nil
	}
	s := &Store{logger: logger, servers: map[int64]*tcpstore.Server{}, failures: make(chan api.Exit, 1)}
	s.master.Store("")
	return s
}

var (
	namesPython = regexp.MustCompile(`(?i)\bpython[\d.]*(["'}\s]|$)|\.py\b`)
	// shedsHook finds Python's flags that ignore PYTHONPATH or sitecustomize.
	shedsHook = regexp.MustCompile(`python[\d.]*( +-[a-zA-Z]+)*? +-[bBdOqsuvP]*[IES]`)
)

// runsPython reports whether a command line, or a script on it that may wrap the real one, runs Python with the hook.
func runsPython(path string, args []string) bool {
	text := strings.Join(args, " ")
	for _, name := range append([]string{path}, args[1:]...) {
		switch script := beginningOf(name); {
		case strings.HasSuffix(name, ".py"):
		case strings.HasPrefix(script, "#!"), strings.HasSuffix(name, ".sh"):
			text += "\n" + script
		}
	}
	return namesPython.MatchString(text) && !shedsHook.MatchString(text)
}

// beginningOf returns "" for anything but a file that can be read.
func beginningOf(name string) string {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, 64<<10))
	return string(text)
}

// Share returns a listener for the coordinator that keeps PyTorch's clients from it, and leads them to the store.
func (s *Store) Share(l net.Listener) net.Listener {
	if s == nil {
		return l
	}
	s.endpointPort.Store(int64(l.Addr().(*net.TCPAddr).Port))
	return tcpstore.Share(l, func() string { return s.master.Load().(string) })
}

func wantsStore(assignments []api.Assignment) bool {
	return len(assignments) > 0 && assignments[0].Env[agentStoreVariable] != "" && assignments[0].Env[noStoreVariable] != "1"
}

// follow opens the store of the wanted workers, and closes all others but that of the generation here, if any.
//
// The other nodes start their workers while this one may still be stopping its
// last, so the new store does not wait for that. The old one stays for as long as
// its generation does: workers that are saving need it, and so do those that outlast rank 0.
func (s *Store) follow(wanted []api.Assignment, here *generation) {
	if s == nil {
		return
	}
	var next api.Assignment
	master := ""
	if wantsStore(wanted) {
		next = wanted[0]
		master = net.JoinHostPort(next.MasterAddr, strconv.Itoa(next.MasterPort))
	}
	for number, server := range s.servers {
		if number != next.Generation && (here == nil || number != here.number) {
			if delete(s.servers, number); server != nil {
				server.Close()
			}
		}
	}
	if _, tried := s.servers[next.Generation]; master != "" && next.Rank == 0 && !tried {
		s.servers[next.Generation] = s.open(next)
	}
	s.master.Store(master)
}

func (s *Store) open(a api.Assignment) *tcpstore.Server {
	cfg := tcpstore.Config{Hosts: storeHosts(a), Port: a.MasterPort, Ranks: a.WorldSize, Logger: s.logger}
	cfg.Failed = func(rank int) { s.reportLater(a.Generation, rank) }
	server, err := tcpstore.Listen(cfg)
	if err != nil && !ports.InUse(err) {
		cfg.Hosts = []string{""} // the address is that of a container's host, or of a NAT
		server, err = tcpstore.Listen(cfg)
	}
	if err != nil {
		s.logger.Warn("leaving PyTorch's store to rank 0", "cause", err)
	}
	return server
}

// storeHosts lists where to listen. Ranks on other machines may use any of this one's names, as they could when rank 0 hosted.
func storeHosts(a api.Assignment) []string {
	if a.Nodes > 1 && !address.IsLoopback(a.MasterAddr) {
		return []string{""}
	}
	loopback := slices.DeleteFunc([]string{"127.0.0.1", "::1"}, func(host string) bool { return host == a.MasterAddr })
	return append([]string{a.MasterAddr}, loopback...)
}

// reportLater makes a failure of a rank's word that NCCL has had an error.
// That is as often the mark of another rank's fault as of its own.
func (s *Store) reportLater(generation int64, rank int) {
	exit := api.Exit{
		Generation: generation, Rank: rank, Status: 1, Time: time.Now(), PeerLost: true,
		Output: "it reported an error or time-out of NCCL's through PyTorch's store, and was not left to exit; its own output says more",
	}
	time.AfterFunc(dumpTime, func() {
		select {
		case s.failures <- exit:
		default: // the supervisor has ended
		}
	})
}

// reported delivers the failures that ranks have told the store of.
func (s *Store) reported() <-chan api.Exit {
	if s == nil {
		return nil
	}
	return s.failures
}

// tell returns assignments whose environments say what follow has done for them.
func (s *Store) tell(assignments []api.Assignment) []api.Assignment {
	if s == nil || !wantsStore(assignments) {
		return assignments
	}
	env := map[string]string{hookVariable: strconv.FormatInt(s.endpointPort.Load(), 10)}
	if first := assignments[0]; s.servers[first.Generation] != nil {
		env[hookVariable] += "," + strconv.Itoa(first.MasterPort)
		env[agentStoreVariable] = portIsServed
	}
	told := slices.Clone(assignments)
	for i := range told {
		told[i].Env = maps.Clone(told[i].Env)
		maps.Copy(told[i].Env, env)
	}
	return told
}
