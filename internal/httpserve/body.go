package httpserve

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"net/http"

	"github.com/rankcoord/rankcoord/api"
)

// listChunk is about how many bytes WriteList sends at a time.
const listChunk = 64 << 10

var errTooLarge = api.Errorf(api.CodeTooLarge, "the request's body is larger than the limit of 1 MiB")

// WriteJSON answers with v. If v cannot be encoded, nothing has been written.
func WriteJSON(w http.ResponseWriter, status int, v any) error {
	body, err := json.Marshal(v)
	if err != nil {
		return fmt.Errorf("encode the answer: %w", err)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	// A failed write means that the client has gone, and there is nobody to tell.
	_, _ = w.Write(append(body, '\n'))
	return nil
}

// WriteList answers with frame, whose last field is an empty list, and puts items
// in that list. It holds one of them at a time, and writes each on a line of its own.
func WriteList[T any](w http.ResponseWriter, frame any, items iter.Seq[T]) error {
	const end = "]}"
	encoded, err := json.Marshal(frame)
	if err != nil || !bytes.HasSuffix(encoded, []byte("["+end)) {
		return errors.Join(err, fmt.Errorf("a %T does not end in an empty list", frame))
	}
	w.Header().Set("Content-Type", "application/json")
	out := bytes.NewBuffer(encoded[:len(encoded)-len(end)])
	encoder, separator := json.NewEncoder(out), ""
	for item := range items {
		out.WriteString(separator)
		if err := encoder.Encode(item); err != nil {
			return fmt.Errorf("encode the answer: %w", err)
		}
		if separator = ","; out.Len() >= listChunk {
			if _, err := out.WriteTo(w); err != nil {
				return err
			}
		}
	}
	out.WriteString(end + "\n")
	_, err = out.WriteTo(w)
	return err
}

// ReadBody returns the request's body, which may be up to 1 MiB.
func ReadBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if r.ContentLength > api.MaxBodyBytes {
		return nil, errTooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, api.MaxBodyBytes))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, errTooLarge
	}
	if err != nil {
		return nil, api.Errorf(api.CodeInvalid, "cannot read the request's body: %v", err)
	}
	return body, nil
}

// classify returns what to tell the client about err, and whether err is part
// of ordinary life rather than something for the log.
func classify(r *http.Request, err error) (refusal *api.Error, expected bool) {
	if cause, ok := errors.AsType[*api.Error](err); ok {
		return &api.Error{Code: cause.Code, Message: err.Error(), NoRanks: cause.NoRanks}, cause.Code != api.CodeInternal
	}
	// Either the client has gone and reads nothing, or the server is stopping.
	if _, broken := errors.AsType[*net.OpError](err); r.Context().Err() != nil && (broken || errors.Is(err, context.Canceled)) {
		return &api.Error{Code: api.CodeUnavailable, Message: "the server is stopping: try again"}, true
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return &api.Error{Code: api.CodeUnavailable, Message: "the request timed out inside the server: try again"}, false
	}
	return &api.Error{Code: api.CodeInternal, Message: "internal error: the server's log has the cause"}, false
}

// WriteError answers with a refusal, in JSON and with the status of its code.
func WriteError(w http.ResponseWriter, refusal *api.Error) {
	status := refusal.Code.Status()
	switch status {
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="rankcoord"`)
	}
	w.Header().Del("Content-Length") // the handler may have set that of its own answer
	_ = WriteJSON(w, status, map[string]any{"error": refusal})
}
