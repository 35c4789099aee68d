package httpserve

import (
	"net/http"

	"github.com/rankcoord/rankcoord/api/openapi"
)

// Health serves /healthz, which says that the process is up, and /readyz, which
// gives ready's error if it has one. Neither needs credentials.
func Health(mux *Mux, ready func(*http.Request) error) {
	ok := func(w http.ResponseWriter, _ *http.Request) error {
		return WriteJSON(w, http.StatusOK, map[string]string{"status": "ok"})
	}
	mux.Public("GET /healthz", ok)
	mux.Public("GET /readyz", func(w http.ResponseWriter, r *http.Request) error {
		if err := ready(r); err != nil {
			return err
		}
		return ok(w, r)
	})
}

// Describe serves a program's description at /openapi.json. It is seldom asked
// for, so it is put together each time and takes no memory in between.
func Describe(mux *Mux, program openapi.Program) {
	mux.Public("GET /openapi.json", func(w http.ResponseWriter, _ *http.Request) error {
		document, err := openapi.Document(program)
		if err != nil {
			return err
		}
		return WriteJSON(w, http.StatusOK, document)
	})
}
