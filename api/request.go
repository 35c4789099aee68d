package api

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"path"
	"time"

	"github.com/rankcoord/rankcoord/internal/address"
)

// answerTimeout is how long a server may take to begin its answer, beyond any
// wait that it was asked for, and how long it may pause in the middle of it.
const answerTimeout = 8 * time.Second

var errNoAnswer = errors.New("no answer in time")

type request struct {
	method string
	path   string
	query  url.Values
	header http.Header
	body   any
	wait   time.Duration
}

// call decodes the answer to r as a T.
func call[T any](ctx context.Context, c *Client, r request) (T, error) {
	var result T
	err := c.do(ctx, r, func(answer *http.Response) error {
		result = *new(T) // an earlier attempt may have filled part of it
		return json.NewDecoder(answer.Body).Decode(&result)
	})
	return result, err
}

// Get asks for the path and query of any route, which may take wait to begin its
// answer, and gives read that answer. If read fails, the next server is asked.
func (c *Client) Get(ctx context.Context, route *url.URL, wait time.Duration, read func(*http.Response) error) error {
	return c.do(ctx, request{method: http.MethodGet, path: path.Join("/", route.EscapedPath()), query: route.Query(), wait: wait}, read)
}

// do sends r to one server after another until one gives a real answer.
// Every route can be repeated safely.
func (c *Client) do(ctx context.Context, r request, read func(*http.Response) error) error {
	var body []byte
	if r.body != nil {
		var err error
		if body, err = json.Marshal(r.body); err != nil {
			return err
		}
	}
	if r.wait > 0 {
		r.query.Set("wait", r.wait.String())
	}
	var failures []error
	first := int(c.current.Load())
	for i := range c.servers {
		index := (first + i) % len(c.servers)
		err := c.attempt(ctx, c.servers[index], r, body, read)
		if code := CodeOf(err); err == nil || code != "" && code != CodeUnavailable {
			c.current.Store(int32(index))
			return err
		}
		if ctx.Err() != nil {
			return err
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

func (c *Client) newRequest(ctx context.Context, server url.URL, r request, body []byte) (*http.Request, error) {
	target := server.String() + r.path
	if len(r.query) > 0 {
		target += "?" + r.query.Encode()
	}
	req, err := http.NewRequestWithContext(ctx, r.method, target, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	maps.Copy(req.Header, r.header)
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	// A token never crosses a network in the clear.
	if c.token != "" && (server.Scheme == "https" || address.IsLoopback(server.Hostname())) {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	return req, nil
}

func (c *Client) attempt(ctx context.Context, server url.URL, r request, body []byte, read func(*http.Response) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	req, err := c.newRequest(ctx, server, r, body)
	if err != nil {
		return err
	}
	stalled := time.AfterFunc(r.wait+answerTimeout, func() { cancel(errNoAnswer) })
	defer stalled.Stop()
	resp, err := c.http.Do(req)
	if err != nil {
		return explain(server.Host, err)
	}
	defer resp.Body.Close()
	resp.Body = timedBody{resp.Body, stalled}
	if resp.StatusCode >= http.StatusMultipleChoices {
		return c.blameVersion(ctx, server, refusal(server.Host, resp))
	}
	if read != nil {
		if err := read(resp); err != nil {
			return fmt.Errorf("reading the answer of %s: %w", server.Host, err)
		}
	}
	_, _ = io.Copy(io.Discard, resp.Body) // so that the connection is used again
	return nil
}

// timedBody times each read by itself, so that neither a long answer nor a slow reader is taken for a stalled server.
type timedBody struct {
	io.ReadCloser
	stalled *time.Timer
}

func (b timedBody) Read(p []byte) (int, error) {
	b.stalled.Reset(answerTimeout)
	defer b.stalled.Stop()
	return b.ReadCloser.Read(p)
}

// explain turns the failures of TLS into what they mean for a user.
func explain(host string, err error) error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return Errorf(CodeUnauthorized, "%s has a certificate that this client does not trust: "+
			"give both the same secret, in COORD_SECRET or with --secret-file", host)
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return Errorf(CodeUnauthorized, "%s runs with no secret, and this client has one: "+
			"start it with the same secret, or address it as http://%[1]s", host)
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	return fmt.Errorf("cannot reach %s: %w", host, err)
}

func refusal(host string, resp *http.Response) error {
	var envelope struct{ Error *Error }
	err := json.NewDecoder(io.LimitReader(resp.Body, MaxBodyBytes)).Decode(&envelope)
	if err != nil || envelope.Error == nil || envelope.Error.Code == "" {
		return fmt.Errorf("%s answered %q, which is not how rankcoord answers: check the address", host, resp.Status)
	}
	return envelope.Error
}
