package httpserve

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rankcoord/rankcoord/api"
)

func TestWaitersAreBounded(t *testing.T) {
	ws := NewWaiters(1)
	w, r := httptest.NewRecorder(), request(loopbackPeer, "GET", "/", nil)
	_, done, err := ws.Admit(w, r, time.Hour)
	if err != nil {
		t.Fatal(err)
	}
	if _, _, err := ws.Admit(w, r, time.Hour); api.CodeOf(err) != api.CodeUnavailable {
		t.Errorf("past the limit: %v", err)
	}
	if ctx, _, err := ws.Admit(w, r, 0); err != nil || ctx.Err() == nil {
		t.Errorf("with no wait, want no refusal and a context that has ended: %v", err)
	}
	done()
	done()
	if _, done, err = ws.Admit(w, r, time.Hour); err != nil {
		t.Fatalf("after a place was freed: %v", err)
	}
	done()
}

func TestWaitersLeaveConnectionsForOthers(t *testing.T) {
	ws, r := NewWaiters(maxConnections), request(loopbackPeer, "GET", "/", nil)
	for range maxConnections - 1 {
		w := httptest.NewRecorder()
		_, done, err := ws.Admit(w, r, time.Hour)
		if err != nil {
			if w.Header().Get("Connection") != "close" {
				t.Error("a refused request keeps its connection")
			}
			return
		}
		t.Cleanup(done)
	}
	t.Error("requests that wait can take every connection")
}

// pipeListener connects in memory, so that a test can run on a fake clock.
type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, open := <-l; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (l pipeListener) Close() error { close(l); return nil }
func (pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

func (l pipeListener) dial(_ context.Context, _, _ string) (net.Conn, error) {
	client, server := net.Pipe()
	l <- server
	return client, nil
}

func TestOnlyAnAdmittedRequestOutlastsTheTimeLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ws, m := NewWaiters(1), NewMux(Options{})
		m.Public("GET /wait", func(w http.ResponseWriter, r *http.Request) error {
			ctx, done, err := ws.Admit(w, r, time.Hour)
			if err != nil {
				return err
			}
			defer done()
			<-ctx.Done()
			return ok(w, r)
		})
		l := make(pipeListener)
		serve(t, l, m, nil, ServeOptions{})

		began := time.Now()
		status, _, err := fetch(&http.Transport{DialContext: l.dial}, "http://localhost/wait")
		if status != http.StatusOK || time.Since(began) != time.Hour {
			t.Errorf("a wait of an hour: %d, %v after %v", status, err, time.Since(began))
		}

		began = time.Now()
		silent, _ := l.dial(t.Context(), "", "")
		if _, _ = io.ReadAll(silent); time.Since(began) != headerTimeout {
			t.Errorf("a silent client was dropped after %v", time.Since(began))
		}
	})
}

func TestASlowReaderGetsAWholeList(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		items := make([]int, 4*listChunk)
		ws, m := NewWaiters(1), NewMux(Options{})
		m.Public("GET /list", func(w http.ResponseWriter, r *http.Request) error {
			defer ws.AllowSlowReader(w, r)()
			return WriteList(w, map[string][]int{"items": {}}, slices.Values(items))
		})
		l := make(pipeListener)
		serve(t, l, m, nil, ServeOptions{})

		resp, err := (&http.Transport{DialContext: l.dial}).RoundTrip(httptest.NewRequest(http.MethodGet, "http://localhost/list", nil))
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		time.Sleep(2 * writeTimeout)
		var got struct{ Items []int }
		if err := json.NewDecoder(resp.Body).Decode(&got); err != nil || !slices.Equal(got.Items, items) {
			t.Errorf("got %d of %d items, and %v", len(got.Items), len(items), err)
		}
	})
}
