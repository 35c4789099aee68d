package api

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// MapPlan is Client.Plan for a job of any size. It holds one node at a time, and
// returns what keep makes of each, beside a Plan with no Nodes. If a coordinator
// fails half way, keep sees the nodes again from the next one.
func MapPlan[T any](ctx context.Context, c *Client, job JobRef, keep func(PlanNode) T) (plan Plan, kept []T, err error) {
	err = c.do(ctx, job.request(http.MethodGet, "/plan"), func(answer *http.Response) (err error) {
		plan = Plan{}
		kept, err = decodeNodes(answer.Body, &plan, keep)
		return err
	})
	return plan, kept, err
}

// MapNodes is to Client.Nodes as MapPlan is to Client.Plan.
func MapNodes[T any](ctx context.Context, c *Client, keep func(Node) T) ([]T, error) {
	return mapNodes(ctx, c, nil, keep)
}

// PreferMinimal is the value of the header Prefer with which BriefNodes asks.
const PreferMinimal = "return=minimal"

// BriefNodes is Nodes in about a tenth of the time. It may leave out the labels,
// the devices that are free of trouble, and whether a device is usable or held.
func (c *Client) BriefNodes(ctx context.Context) ([]Node, error) {
	return mapNodes(ctx, c, http.Header{"Prefer": {PreferMinimal}}, func(n Node) Node { return n })
}

func mapNodes[T any](ctx context.Context, c *Client, header http.Header, keep func(Node) T) (kept []T, err error) {
	err = c.do(ctx, request{method: http.MethodGet, path: "/v1/nodes", header: header}, func(answer *http.Response) (err error) {
		kept, err = decodeNodes(answer.Body, &struct{}{}, keep)
		return err
	})
	return kept, err
}

// decodeNodes reads an object. It passes the items of its "nodes" through keep, and decodes its other fields into rest.
func decodeNodes[N, T any](r io.Reader, rest any, keep func(N) T) (kept []T, err error) {
	d, others := json.NewDecoder(r), map[string]json.RawMessage{}
	for err = expect(d, '{'); err == nil && d.More(); {
		var key json.Token
		var value json.RawMessage
		if key, err = d.Token(); key == "nodes" {
			kept, err = decodeList(d, keep)
		} else if err == nil {
			err = d.Decode(&value)
			others[fmt.Sprint(key)] = value
		}
	}
	if err == nil {
		err = expect(d, '}')
	}
	if err != nil {
		return nil, err
	}
	encoded, _ := json.Marshal(others) // they have just been decoded
	return kept, json.Unmarshal(encoded, rest)
}

func decodeList[N, T any](d *json.Decoder, keep func(N) T) ([]T, error) {
	if err := expect(d, '['); err != nil {
		return nil, err
	}
	kept := []T{}
	for d.More() {
		var item N
		if err := d.Decode(&item); err != nil {
			return nil, err
		}
		kept = append(kept, keep(item))
	}
	return kept, expect(d, ']')
}

func expect(d *json.Decoder, want json.Delim) error {
	token, err := d.Token()
	if err == nil && token != want {
		err = fmt.Errorf("found %.20q where %v should be", fmt.Sprint(token), want)
	}
	return err
}

// StreamRanks gives read the JSON that Ranks decodes, as it arrives. At a million ranks that is most of a gigabyte.
func (c *Client) StreamRanks(ctx context.Context, job JobRef, read func(io.Reader) error) error {
	return c.stream(ctx, job.request(http.MethodGet, "/ranks"), read)
}

// StreamNodes gives read the JSON that Nodes decodes, as it arrives.
func (c *Client) StreamNodes(ctx context.Context, read func(io.Reader) error) error {
	return c.stream(ctx, request{method: http.MethodGet, path: "/v1/nodes"}, read)
}

// stream calls read at most once, since it may have passed half of an answer on.
// A coordinator that fails within its first megabyte still gives way to the next.
func (c *Client) stream(ctx context.Context, r request, read func(io.Reader) error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	return c.do(ctx, r, func(answer *http.Response) error {
		body := bufio.NewReaderSize(answer.Body, 1<<20)
		if _, err := body.Peek(body.Size()); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		err := read(body)
		if err != nil {
			stop()
		}
		return err
	})
}
