package embedetcd

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/rankcoord/rankcoord/internal/httpserve"
)

// handle serves a route whose request and answer are JSON.
func handle[Request, Answer any](p *peerPort, path string, serve func(context.Context, Request) (Answer, error)) {
	p.mux.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
		var request Request
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxMessage)).Decode(&request); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		// The listener's limit on an idle read would end r's context too early.
		answer, err := serve(context.WithoutCancel(r.Context()), request)
		if err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
			return
		}
		_ = httpserve.WriteJSON(w, http.StatusOK, answer)
	})
}

// post calls a route that a peer serves with handle.
func (p *peerPort) post(ctx context.Context, peer, path string, request, answer any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	return p.call(ctx, http.MethodPost, peer, path, body, answer)
}

func (p *peerPort) call(ctx context.Context, method, peer, path string, body []byte, answer any) error {
	req, err := http.NewRequestWithContext(ctx, method, p.cfg.url(peer).String()+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	resp, err := p.client.Do(req)
	if err != nil {
		return brief(err)
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxMessage))
	if err != nil {
		return brief(err)
	}
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%.300s", strings.TrimSpace(string(data)))
	}
	return json.Unmarshal(data, answer)
}

// brief drops the URL and the socket's addresses from err, so that the same
// trouble reads the same each time and is logged once.
func brief(err error) error {
	if e, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("it has another secret: %w", e.Err)
	}
	if e, ok := errors.AsType[*net.OpError](err); ok {
		return e.Err
	}
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err
	}
	return err
}
