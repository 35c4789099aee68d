package httpserve

import (
	"net/http"

	"github.com/rankcoord/rankcoord/api/openapi"
)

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
