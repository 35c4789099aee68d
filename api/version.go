package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"

	"github.com/rankcoord/rankcoord/internal/install"
)

// Protocol rises when agents come to rely on something that earlier coordinators do not do.
const Protocol = 1

// unheardOf matches how every release refuses a route, a method, a parameter or a key that it does not know.
var unheardOf = regexp.MustCompile(`^no route |^"/[^"]*" takes |^unknown parameter |unknown key `)

// blameVersion adds both versions to the refusal of something that a server of another version has not heard of.
func (c *Client) blameVersion(ctx context.Context, server url.URL, err error) error {
	if refused, ok := errors.AsType[*Error](err); ok && unheardOf.MatchString(refused.Message) {
		refused.Message += c.versions(ctx, server)
	}
	return err
}

// versions is a line to add to an error if a server's version is not this program's, and otherwise "".
func (c *Client) versions(ctx context.Context, server url.URL) string {
	req, err := c.newRequest(ctx, server, request{method: http.MethodGet, path: "/openapi.json"}, nil)
	if err != nil {
		return ""
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return ""
	}
	defer resp.Body.Close()
	var description struct{ Info struct{ Version string } }
	_ = json.NewDecoder(io.LimitReader(resp.Body, MaxBodyBytes)).Decode(&description) // without a version there is nothing to add
	if theirs := description.Info.Version; theirs != "" && theirs != install.Version() {
		return fmt.Sprintf("\n%s runs version %.64s, and this program is version %s: upgrade the older one", server.Host, theirs, install.Version())
	}
	return ""
}
