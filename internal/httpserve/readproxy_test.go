package httpserve_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/httpserve"
)

// server is a stand-in for a coordinator, which counts its requests.
type server struct {
	*httptest.Server
	asked atomic.Int32
}

// newServer refuses with a code, or with none tells what it was sent.
func newServer(t *testing.T, code api.Code) *server {
	s := new(server)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.asked.Add(1)
		if code != "" {
			httpserve.WriteError(w, &api.Error{Code: code, Message: "it is " + string(code)})
			return
		}
		fmt.Fprintf(w, "%s token=%s cookie=%s", r.URL, r.Header.Get("Authorization"), r.Header.Get("Cookie"))
	}))
	t.Cleanup(s.Close)
	return s
}

func proxyTo(t *testing.T, servers ...*server) http.Handler {
	var addrs []string
	for _, s := range servers {
		addrs = append(addrs, s.URL)
	}
	client, err := api.NewClient(strings.Join(addrs, ","), api.WithToken("reader"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return httpserve.ReadProxy(client)
}

func ask(proxy http.Handler, method, host string, headers ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(method, "http://"+host+"/v1/events?after=3", nil)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
	}
	answer := httptest.NewRecorder()
	proxy.ServeHTTP(answer, r)
	return answer
}

func TestReadProxySendsItsOwnTokenAndNothingOfTheBrowsers(t *testing.T) {
	answer := ask(proxyTo(t, newServer(t, "")), http.MethodGet, "localhost", "Authorization: Bearer admin", "Cookie: a=b")
	if got, want := answer.Body.String(), "/v1/events?after=3 token=Bearer reader cookie="; got != want {
		t.Errorf("the coordinator got %q, want %q", got, want)
	}
}

func TestReadProxyRefusesWritesAndOtherSitesPages(t *testing.T) {
	coordinator := newServer(t, "")
	proxy := proxyTo(t, coordinator)
	for _, method := range []string{http.MethodPut, http.MethodPost, http.MethodDelete, http.MethodOptions} {
		if answer := ask(proxy, method, "localhost"); answer.Code != http.StatusMethodNotAllowed {
			t.Errorf("%s: status %d, want 405", method, answer.Code)
		}
	}
	for what, answer := range map[string]*httptest.ResponseRecorder{
		"a name that leads to loopback": ask(proxy, http.MethodGet, "site.example"),
		"another site's script":         ask(proxy, http.MethodGet, "localhost", "Sec-Fetch-Site: cross-site"),
		"an old browser's":              ask(proxy, http.MethodGet, "localhost", "Origin: http://site.example"),
	} {
		if answer.Code != http.StatusForbidden {
			t.Errorf("%s: status %d, want 403", what, answer.Code)
		}
	}
	if n := coordinator.asked.Load(); n != 0 {
		t.Errorf("%d requests reached the coordinator", n)
	}
}

func TestReadProxyFailsOverAndStaysWithTheOneThatAnswers(t *testing.T) {
	down, cutOff, healthy := newServer(t, ""), newServer(t, api.CodeUnavailable), newServer(t, "")
	proxy := proxyTo(t, down, cutOff, healthy)
	down.Config.Handler = http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	for range 2 {
		if answer := ask(proxy, http.MethodGet, "localhost"); answer.Code != http.StatusOK {
			t.Fatalf("status %d: %s", answer.Code, answer.Body)
		}
	}
	if n := cutOff.asked.Load(); n != 1 {
		t.Errorf("the coordinator that is cut off was asked %d times, want once", n)
	}

	answer := ask(proxyTo(t, down, cutOff), http.MethodGet, "localhost")
	for _, want := range []string{`"unavailable"`, down.Listener.Addr().String(), "it is unavailable"} {
		if answer.Code != http.StatusServiceUnavailable || !strings.Contains(answer.Body.String(), want) {
			t.Errorf("with no coordinator left: status %d and %s, want 503 and %s", answer.Code, answer.Body, want)
		}
	}
}

func TestReadProxyTakesAWaitingJobForAnAnswer(t *testing.T) {
	other := newServer(t, "")
	answer := ask(proxyTo(t, newServer(t, api.CodeWaiting), other), http.MethodGet, "localhost")
	if answer.Code != http.StatusServiceUnavailable || !strings.Contains(answer.Body.String(), `"waiting"`) || other.asked.Load() != 0 {
		t.Errorf("status %d and %s, after %d requests to the next coordinator", answer.Code, answer.Body, other.asked.Load())
	}
}
