package api

import (
	"bytes"
	"context"
	"net/http"
	"strconv"
)

// Endpoints returns a Paddle job's PADDLE_TRAINER_ENDPOINTS, or "" if that is too long
// for an environment variable. The error has CodeGone if the job is in another generation.
func (c *Client) Endpoints(ctx context.Context, job JobRef, generation int64) (string, error) {
	list, err := c.ofGeneration(ctx, job.request(http.MethodGet, "/plan/endpoints"), generation)
	return string(list), err
}

// RankTable returns the file that RANK_TABLE_FILE names. The error has CodeGone if the
// job is in another generation, and CodeConflict if its devices cannot make a table.
func (c *Client) RankTable(ctx context.Context, job JobRef, generation int64) ([]byte, error) {
	return c.ofGeneration(ctx, job.request(http.MethodGet, "/plan/rank-table"), generation)
}

func (c *Client) ofGeneration(ctx context.Context, r request, generation int64) ([]byte, error) {
	r.query.Set("generation", strconv.FormatInt(generation, 10))
	var body bytes.Buffer
	err := c.do(ctx, r, func(answer *http.Response) error {
		body.Reset() // an earlier attempt may have filled part of it
		_, err := body.ReadFrom(answer.Body)
		return err
	})
	if err != nil {
		return nil, err
	}
	return body.Bytes(), nil
}
