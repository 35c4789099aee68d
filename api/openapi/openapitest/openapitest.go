// Package openapitest reads a program's OpenAPI description for tests.
package openapitest

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/google/go-cmp/cmp"

	"github.com/rankcoord/rankcoord/internal/httpserve"
)

// Parse fails the test unless text is a valid OpenAPI document.
func Parse(t testing.TB, text []byte) *openapi3.T {
	t.Helper()
	document, err := openapi3.NewLoader().LoadFromData(text)
	if err == nil {
		err = document.Validate(t.Context())
	}
	if err != nil {
		t.Fatalf("/openapi.json is not valid: %v\n%.300s", err, text)
	}
	return document
}

// Served returns the description that mux serves.
func Served(t testing.TB, mux *httpserve.Mux) *openapi3.T {
	t.Helper()
	answer := httptest.NewRecorder()
	mux.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/openapi.json", nil))
	return Parse(t, answer.Body.Bytes())
}

// CheckRoutes fails the test unless mux describes exactly the routes that it has.
func CheckRoutes(t testing.TB, mux *httpserve.Mux) {
	t.Helper()
	var described []string
	for path, item := range Served(t, mux).Paths.Map() {
		if strings.HasSuffix(path, "/") {
			path += "{$}"
		}
		for method := range item.Operations() {
			described = append(described, method+" "+path)
		}
	}
	slices.Sort(described)
	if diff := cmp.Diff(mux.Patterns(), described); diff != "" {
		t.Errorf("the routes differ from their description in api/openapi (-served +described):\n%s", diff)
	}
}
