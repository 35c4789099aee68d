package httpserve

import (
	"cmp"
	"net/http"
)

// recorder is a ResponseWriter that remembers the status that it sent, or 0 if
// it has sent none. A flush counts, since it sends the status too.
type recorder struct {
	http.ResponseWriter
	status int
}

func (rec *recorder) WriteHeader(status int) {
	rec.status = cmp.Or(rec.status, status)
	rec.ResponseWriter.WriteHeader(status)
}

func (rec *recorder) Write(p []byte) (int, error) {
	rec.status = cmp.Or(rec.status, http.StatusOK)
	return rec.ResponseWriter.Write(p)
}

func (rec *recorder) FlushError() error {
	rec.status = cmp.Or(rec.status, http.StatusOK)
	return http.NewResponseController(rec.ResponseWriter).Flush()
}

// Unwrap lets http.ResponseController reach the connection.
func (rec *recorder) Unwrap() http.ResponseWriter { return rec.ResponseWriter }
