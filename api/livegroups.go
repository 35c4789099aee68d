package api

import (
	"context"
	"net/http"

	"github.com/rankcoord/rankcoord/groups"
)

// LiveGroups has the process groups that a job's workers have built.
type LiveGroups struct {
	WorldSize int            `json:"world_size"`
	Groups    []groups.Group `json:"groups"`
	Locality  []Locality     `json:"locality"`
	// Missing says, by node, why groups that only its ranks know of are left out.
	Missing map[string]string `json:"missing,omitempty"`
}

// LiveGroups asks a running job's workers for their process groups.
func (c *Client) LiveGroups(ctx context.Context, job JobRef) (LiveGroups, error) {
	return call[LiveGroups](ctx, c, job.request(http.MethodGet, "/live-groups"))
}
