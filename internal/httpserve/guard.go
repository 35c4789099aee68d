package httpserve

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/address"
)

// Guard keeps web pages in the user's browser from reading or acting on h,
// which serves loopback with no token. h's own pages can still fetch from it,
// and a link from elsewhere can open them. A Mux has this guard built in.
func Guard(h http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("X-Frame-Options", "DENY")
		if err := refuseWebPages(r); err != nil {
			WriteError(w, err)
			return
		}
		h.ServeHTTP(w, r)
	})
}

// refuseWebPages returns the refusal of a request that another site's page may
// have made, or nil.
func refuseWebPages(r *http.Request) *api.Error {
	// A site can point its own name at 127.0.0.1 and so become the same origin.
	// Over TLS it would lack the certificate.
	if r.TLS == nil && !cannotBeRebound(r.Host) {
		return &api.Error{Code: api.CodeForbidden,
			Message: "with no token the host must be localhost or an IP address, since a web page could stand behind any other name"}
	}
	if crossOrigin(r) {
		return &api.Error{Code: api.CodeForbidden, Message: "requests from other sites' pages are refused"}
	}
	return nil
}

func cannotBeRebound(hostport string) bool {
	host := (&url.URL{Host: hostport}).Hostname()
	if host == "" || address.IsLoopback(host) {
		return true
	}
	_, err := netip.ParseAddr(host)
	return err == nil
}

func crossOrigin(r *http.Request) bool {
	switch r.Header.Get("Sec-Fetch-Site") {
	case "same-origin", "none":
		return false
	case "":
		// Not a browser, or an old one.
		origin := r.Header.Get("Origin")
		_, host, _ := strings.Cut(origin, "://")
		return origin != "" && (host == "" || !strings.EqualFold(host, r.Host))
	default:
		// The page that a link was on cannot see what it opens. But it may not
		// open the API, where even a GET can mark a rank as fetched.
		link := r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Mode") == "navigate" && r.Header.Get("Sec-Fetch-Dest") == "document"
		return !link || strings.HasPrefix(r.URL.Path, "/v1/")
	}
}
