package httpserve

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/document"
)

// maxDuration is the longest that one request may ask to wait.
const maxDuration = time.Hour

// Query reads a request's parameters. It keeps the first mistake, so that a
// handler can read them all and then check Err once.
type Query struct {
	values url.Values
	err    error
}

// ParseQuery returns r's parameters. One that is not allowed, or is given
// twice, is a mistake.
func ParseQuery(r *http.Request, allowed ...string) *Query {
	values, err := url.ParseQuery(r.URL.RawQuery)
	q := &Query{values: values}
	if err != nil {
		q.refuse("the parameters are malformed: %v", err)
	}
	for name, given := range values {
		if !slices.Contains(allowed, name) {
			q.refuse("unknown parameter %.64q: this route takes %s", name, cmp.Or(strings.Join(allowed, ", "), "none"))
		} else if len(given) > 1 {
			q.refuse("the parameter %s is given more than once", name)
		}
	}
	return q
}

// String returns a parameter, or "" if it is absent.
func (q *Query) String(name string) string { return q.values.Get(name) }

// Int returns a parameter that is a whole number from 0 up, and whether one
// was given.
func (q *Query) Int(name string) (int, bool) {
	if !q.values.Has(name) {
		return 0, false
	}
	n, err := strconv.Atoi(q.String(name))
	if err != nil || n < 0 {
		q.refuse("%s must be a whole number, 0 or more, not %.64q", name, q.String(name))
		return 0, false
	}
	return n, true
}

// Duration returns a parameter such as 90s or 5m, of at most an hour, or 0 if
// it is absent. A bare number is seconds.
func (q *Query) Duration(name string) time.Duration {
	if !q.values.Has(name) {
		return 0
	}
	d, err := document.ParseDuration(q.String(name))
	if err != nil || d > maxDuration {
		q.refuse("%s must be a duration such as 60s, from 0 to the limit of 1h, not %.64q", name, q.String(name))
		return 0
	}
	return d
}

// Err returns the first mistake, as an error that becomes a 400.
func (q *Query) Err() error { return q.err }

func (q *Query) refuse(format string, args ...any) {
	if q.err == nil {
		q.err = api.Errorf(api.CodeInvalid, format, args...)
	}
}
