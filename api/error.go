package api

import (
	"errors"
	"fmt"
	"net/http"
)

// Code classifies an Error. Later versions may add more.
type Code string

// The error codes.
const (
	CodeInvalid          Code = "invalid"            // 400
	CodeUnauthorized     Code = "unauthorized"       // 401
	CodeForbidden        Code = "forbidden"          // 403
	CodeNotFound         Code = "not_found"          // 404
	CodeMethodNotAllowed Code = "method_not_allowed" // 405
	CodeConflict         Code = "conflict"           // 409
	CodeGone             Code = "gone"               // 410: the job is over, or its name means another
	CodeTooLarge         Code = "too_large"          // 413
	CodeInternal         Code = "internal"           // 500
	CodeWaiting          Code = "waiting"            // 503: forming, between generations, or a spare
	CodeUnavailable      Code = "unavailable"        // 503: no etcd, or too many requests waiting
)

// Status returns the HTTP status that goes with the code.
func (c Code) Status() int {
	switch c {
	case CodeInvalid:
		return http.StatusBadRequest
	case CodeUnauthorized:
		return http.StatusUnauthorized
	case CodeForbidden:
		return http.StatusForbidden
	case CodeNotFound:
		return http.StatusNotFound
	case CodeMethodNotAllowed:
		return http.StatusMethodNotAllowed
	case CodeConflict:
		return http.StatusConflict
	case CodeGone:
		return http.StatusGone
	case CodeTooLarge:
		return http.StatusRequestEntityTooLarge
	case CodeWaiting, CodeUnavailable:
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}

// Error is a refusal. On the wire it is the value of "error" in a JSON object.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// NoRanks is set, with CodeWaiting, if the job is running without the node that was asked about.
	NoRanks bool `json:"no_ranks,omitempty"`
}

// Errorf returns an *Error with a formatted message.
func Errorf(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// CodeOf returns the code of the *Error in err's chain, or "" if there is none.
func CodeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return ""
}

// Temporary reports whether the request that failed with err may succeed if it
// is made again: no server answered, or the one that did is not ready.
func Temporary(err error) bool {
	code := CodeOf(err)
	return err != nil && (code == "" || code == CodeUnavailable || code == CodeWaiting)
}
