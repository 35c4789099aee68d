package httpserve

import (
	"cmp"
	"io"
	"maps"
	"net/http"

	"github.com/rankcoord/rankcoord/api"
)

// ReadProxy lets a browser on this machine read from a client's coordinators with no
// certificate or token of its own, and do nothing else. Serve it on loopback only.
//
// None of the browser's headers goes on: its cookies for localhost belong to other programs.
func ReadProxy(client *api.Client) http.Handler {
	return Guard(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			w.Header().Set("Allow", "GET, HEAD")
			WriteError(w, &api.Error{Code: api.CodeMethodNotAllowed, Message: "`coordctl ui` only reads: send this request to a coordinator"})
			return
		}
		wait := ParseQuery(r, "wait").Duration("wait") // any mistake is the coordinator's to refuse
		err := client.Get(r.Context(), r.URL, wait, func(answer *http.Response) error {
			maps.Copy(w.Header(), answer.Header)
			if _, err := io.Copy(w, answer.Body); err != nil {
				panic(http.ErrAbortHandler) // or half of an answer would pass for all of it
			}
			return nil
		})
		if err != nil {
			WriteError(w, &api.Error{Code: cmp.Or(api.CodeOf(err), api.CodeUnavailable), Message: err.Error()})
		}
	}))
}
