package coordinator

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"strings"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/httpserve"
	"github.com/rankcoord/rankcoord/internal/workerenv"
)

// Paddle and MindSpore tell each worker of every other, which no share has room for. All of a
// job's agents ask for that at the same moment, so a view encodes and compresses it only once.

func (s *Server) getEndpoints(w http.ResponseWriter, r *http.Request) error {
	return s.serveGzipped(w, r, "text/plain; charset=utf-8", func(v *view) ([]byte, error) { return v.gzippedEndpoints() })
}

func (s *Server) getRankTable(w http.ResponseWriter, r *http.Request) error {
	return s.serveGzipped(w, r, "application/json", func(v *view) ([]byte, error) { return v.gzippedRankTable() })
}

func (s *Server) serveGzipped(w http.ResponseWriter, r *http.Request, contentType string, bodyOf func(*view) ([]byte, error)) error {
	q := httpserve.ParseQuery(r, "uid", "generation")
	generation, given := q.Int("generation")
	v, err := s.requestedView(r, q)
	if err != nil {
		return err
	}
	if given && int64(generation) != v.outline.Generation {
		return api.Errorf(api.CodeGone, "job %s is in generation %d, not %d", v.job.Spec.Name, v.outline.Generation, generation)
	}
	body, err := bodyOf(v)
	if err != nil {
		return err
	}
	var answer io.Reader = bytes.NewReader(body)
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
	} else if answer, err = gzip.NewReader(answer); err != nil {
		return err
	}
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Vary", "Accept-Encoding")
	defer s.waiters.AllowSlowReader(w, r)()
	_, _ = io.Copy(w, answer) // a failure means that the client has gone
	return nil
}

func (v *view) writeEndpoints(w io.Writer) error {
	_, err := io.WriteString(w, v.endpoints())
	return err
}

func (v *view) writeRankTable(w io.Writer) error {
	var servers []workerenv.TableServer
	for node := range v.nodes {
		servers = append(servers, workerenv.NewTableServer(node))
	}
	if err := workerenv.WriteRankTable(w, v.job.Spec.Name, servers); err != nil {
		return api.Errorf(api.CodeConflict, "%v", err)
	}
	return nil
}

// gzipped returns a function that gives what write writes, compressed.
func gzipped(write func(io.Writer) error) func() ([]byte, error) {
	return func() ([]byte, error) {
		var body bytes.Buffer
		zip := gzip.NewWriter(&body)
		if err := write(zip); err != nil {
			return nil, err
		}
		err := zip.Close()
		return body.Bytes(), err
	}
}
