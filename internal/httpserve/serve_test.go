package httpserve

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/trust"
)

func listen(t *testing.T) net.Listener {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// serve runs Serve until stop is called or the test ends.
func serve(t *testing.T, l net.Listener, h http.Handler, config *tls.Config, opts ServeOptions) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() { result <- Serve(ctx, l, h, config, opts) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-result; err != nil {
			t.Errorf("Serve: %v", err)
		}
	})
	t.Cleanup(stop)
	return stop
}

func fetch(transport *http.Transport, url string) (status int, body []byte, err error) {
	defer transport.CloseIdleConnections()
	resp, err := (&http.Client{Transport: transport}).Get(url)
	if err != nil {
		return 0, nil, err
	}
	defer resp.Body.Close()
	body, err = io.ReadAll(resp.Body)
	return resp.StatusCode, body, err
}

func TestTLSPort(t *testing.T) {
	secret := newSecret(t)
	m := NewMux(Options{Secret: secret})
	m.Public("GET /healthz", ok)
	for _, plainLoopback := range []bool{false, true} {
		l := listen(t)
		serve(t, l, m, secret.ServerTLS(), ServeOptions{PlainLoopback: plainLoopback})
		where := "://" + l.Addr().String() + "/healthz"
		silent, err := net.Dial("tcp", l.Addr().String()) // it must not hold up the others
		if err != nil {
			t.Fatal(err)
		}
		defer silent.Close()

		if status, _, err := fetch(&http.Transport{TLSClientConfig: secret.ClientTLS()}, "https"+where); status != http.StatusOK {
			t.Errorf("with the secret: %d, %v", status, err)
		}
		if _, _, err := fetch(&http.Transport{TLSClientConfig: newSecret(t).ClientTLS()}, "https"+where); err == nil {
			t.Error("the wrong secret got an answer")
		}
		status, body, err := fetch(new(http.Transport), "http"+where)
		if plainLoopback && status != http.StatusOK {
			t.Errorf("plain, where loopback may: %d, %v", status, err)
		}
		if !plainLoopback && (status != http.StatusUnauthorized || !strings.Contains(refusal(t, body).Message, "secret")) {
			t.Errorf("plain: %d %s", status, body)
		}
	}
	if w := answer(requireTLS(m, ServeOptions{PlainLoopback: true, Refused: func(_, _ string) {}}), request(remotePeer, "GET", "/healthz", nil)); w.Code != http.StatusUnauthorized {
		t.Errorf("plain, from another machine: %d", w.Code)
	}
}

func TestStoppingAnswersWaitingRequests(t *testing.T) {
	l, m, waiting := listen(t), NewMux(Options{}), make(chan struct{})
	m.Public("GET /wait", func(_ http.ResponseWriter, r *http.Request) error {
		close(waiting)
		<-r.Context().Done()
		return r.Context().Err()
	})
	stop := serve(t, l, m, nil, ServeOptions{})
	go func() {
		<-waiting
		stop()
	}()
	_, body, err := fetch(new(http.Transport), "http://"+l.Addr().String()+"/wait")
	if err != nil || refusal(t, body).Code != api.CodeUnavailable {
		t.Errorf("got %s, %v", body, err)
	}
}

func TestAStreamGoesBothWaysUntilTheServerStops(t *testing.T) {
	secret := newSecret(t)
	l, m, ended := listen(t), NewMux(Options{}), make(chan error, 1)
	m.Public("POST /echo", func(w http.ResponseWriter, r *http.Request) error {
		control := http.NewResponseController(w)
		err := errors.Join(control.EnableFullDuplex(), control.SetReadDeadline(time.Time{}), control.SetWriteDeadline(time.Time{}), control.Flush())
		for lines := bufio.NewScanner(r.Body); err == nil && lines.Scan(); err = control.Flush() {
			fmt.Fprintln(w, lines.Text())
		}
		ended <- cmp.Or(err, r.Context().Err())
		return nil
	})
	stop := serve(t, l, m, secret.ServerTLS(), ServeOptions{})

	body, send := io.Pipe()
	defer send.Close()
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: secret.ClientTLS()}}
	resp, err := client.Post("https://"+l.Addr().String()+"/echo", "text/plain", body)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	answers := bufio.NewScanner(resp.Body)
	for _, line := range []string{"one", "two"} {
		if fmt.Fprintln(send, line); !answers.Scan() || answers.Text() != line {
			t.Fatalf("sent %q, and got %q, %v", line, answers.Text(), answers.Err())
		}
	}
	stop()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("the stream ended with %v", err)
	}
}

func TestBrokenListenerIsAnError(t *testing.T) {
	for _, config := range []*tls.Config{nil, newSecret(t).ServerTLS()} {
		l := listen(t)
		l.Close()
		if err := Serve(t.Context(), l, NewMux(Options{}), config, ServeOptions{}); err == nil {
			t.Error("serving on a closed listener gave no error")
		}
	}
}

func TestHugeHeadersAndHalfAnswersFail(t *testing.T) {
	l, m := listen(t), NewMux(Options{})
	m.Public("GET /half", func(w http.ResponseWriter, _ *http.Request) error {
		_, _ = io.WriteString(w, "the first half")
		_ = http.NewResponseController(w).Flush()
		return errors.New("no second half")
	})
	serve(t, l, m, nil, ServeOptions{})
	base := "http://" + l.Addr().String()
	if _, body, err := fetch(new(http.Transport), base+"/half"); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("half of an answer: %q, %v", body, err)
	}
	if status, _, err := fetch(new(http.Transport), base+"/"+strings.Repeat("x", maxHeaderBytes+8192)); status != http.StatusRequestHeaderFieldsTooLarge {
		t.Errorf("a huge request: %d, %v", status, err)
	}
}

func TestUnixSocket(t *testing.T) {
	t.Chdir(t.TempDir()) // a socket's path must be short
	path := filepath.Join("run", "agent.sock")
	dead, err := ListenUnix(path)
	if err != nil {
		t.Fatal(err)
	}
	dead.(*net.UnixListener).SetUnlinkOnClose(false)
	dead.Close()

	l, err := ListenUnix(path)
	if err != nil {
		t.Fatalf("over a stale socket: %v", err)
	}
	m := NewMux(Options{Secret: newSecret(t)})
	m.Handle("GET /work", trust.Worker, ok)
	serve(t, l, m, nil, ServeOptions{})

	if err := os.WriteFile("file", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for other, want := range map[string]string{path: "another process", "file": "not a socket", strings.Repeat("x", 200): "shorter"} {
		if _, err := ListenUnix(other); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o666 {
		t.Errorf("the socket is %v, %v", info, err)
	}
	dial := func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", path) }
	if status, body, err := fetch(&http.Transport{DialContext: dial}, "http://agent/work"); status != http.StatusOK {
		t.Errorf("a worker's route with no token: %d %s, %v", status, body, err)
	}
}
