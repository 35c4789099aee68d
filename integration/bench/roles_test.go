//go:build linux && bench

package bench

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strconv"
	"testing"

	"github.com/rankcoord/rankcoord/coordinator"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// roleVariable makes this binary a server that a benchmark needs, in a process of its own.
const roleVariable = "RANKCOORD_BENCH_ROLE"

const (
	bareHandler  = "bare-handler"
	loneEtcd     = "etcd"
	profiled     = "profiled-coordd"
	profiledHost = "profiled-host"
	tcpStore     = "tcpstore"
)

func startRole(t *testing.T, env []string, role string, args ...string) *rig.Process {
	self, err := os.Executable()
	rig.Must(t, err)
	return rig.Start(t, append(slices.Clone(env), roleVariable+"="+role), append([]string{self}, args...)...)
}

// play serves until the process is killed, or returns why it cannot.
func play(role string, args []string) error {
	switch role {
	case bareHandler:
		return serveBytes(args[0], []byte(args[1]))
	case loneEtcd:
		return serveEtcd(args[0], args[1])
	case tcpStore:
		return serveTCPStore(args[0])
	case profiled:
		return withProfiler(args[0], func() error { return runCoordd(args[1:]) })
	case profiledHost:
		return withProfiler(args[0], func() error { return runHost(args[1:]) })
	}
	return fmt.Errorf("%s is %q, which is no role", roleVariable, role)
}

func serveBytes(addr string, body []byte) error {
	length := strconv.Itoa(len(body))
	return http.ListenAndServe(addr, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", length)
		_, _ = w.Write(body) // the client checks what it gets
	}))
}

// runCoordd is coordd, as far as the benchmarks use its flags.
func runCoordd(args []string) error {
	cfg := coordinator.Config{Secret: os.Getenv("COORD_SECRET"), Logger: slog.New(slog.NewTextHandler(os.Stderr, nil))}
	flags := flag.NewFlagSet(profiled, flag.ExitOnError)
	flags.StringVar(&cfg.Listen, "listen", "", "")
	flags.StringVar(&cfg.DataDir, "data-dir", "", "")
	flags.DurationVar(&cfg.FailureTimeout, "failure-timeout", 0, "")
	flags.Func("etcd", "", func(url string) error { cfg.Etcd = []string{url}; return nil })
	flags.StringVar(&cfg.EtcdAccess.CACert, "etcd-cacert", "", "")
	flags.StringVar(&cfg.EtcdAccess.Cert, "etcd-cert", "", "")
	flags.StringVar(&cfg.EtcdAccess.Key, "etcd-key", "", "")
	_ = flags.Parse(args) // exits on an error
	return coordinator.Run(context.Background(), cfg)
}

// withProfiler serves a profiler at addr for as long as run takes.
func withProfiler(addr string, run func() error) error {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	ended := make(chan error, 2)
	go func() { ended <- http.Serve(listener, profiler()) }()
	go func() { ended <- run() }()
	return <-ended
}

// profiler profiles from /start to /stop, where net/http/pprof needs the length beforehand.
func profiler() http.Handler {
	var profile bytes.Buffer
	mux := http.NewServeMux()
	handle := func(path string, handler func(http.ResponseWriter) error) {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			if err := handler(w); err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
			}
		})
	}
	handle("/start", func(http.ResponseWriter) error { return pprof.StartCPUProfile(&profile) })
	handle("/stop", func(w http.ResponseWriter) error {
		pprof.StopCPUProfile()
		_, err := profile.WriteTo(w)
		return err
	})
	handle("/heap", func(w http.ResponseWriter) error {
		runtime.GC()
		return pprof.WriteHeapProfile(w)
	})
	return mux
}
