package coordinator

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/httpserve"
	"github.com/rankcoord/rankcoord/internal/model"
)

const longestReason = 200

// undrainsAtOnce lets the names of one request, which are a write each, share etcd's waits for its disk.
const undrainsAtOnce = 32

func (s *Server) drain(w http.ResponseWriter, r *http.Request) error {
	q := httpserve.ParseQuery(r, "reason")
	reason := q.String("reason")
	if len(reason) > longestReason || !utf8.ValidString(reason) || strings.ContainsFunc(reason, unicode.IsControl) {
		return api.Errorf(api.CodeInvalid, "a drain's reason must be one line of text, of at most %d bytes", longestReason)
	}
	nodes, err := s.requestedNodes(r, q)
	if err != nil {
		return err
	}
	if err := s.store.Drain(r.Context(), slices.SortedFunc(maps.Keys(nodes), hostlist.Compare), reason); err != nil {
		return err
	}
	return httpserve.WriteJSON(w, http.StatusOK, struct{}{})
}

func (s *Server) undrain(w http.ResponseWriter, r *http.Request) error {
	nodes, err := s.requestedNodes(r, httpserve.ParseQuery(r))
	if err != nil {
		return err
	}
	writes, ctx := errgroup.WithContext(r.Context())
	writes.SetLimit(undrainsAtOnce)
	for name, ids := range nodes {
		writes.Go(func() error { return s.store.Undrain(ctx, name, ids) })
	}
	if err := writes.Wait(); err != nil {
		return err
	}
	// A launcher that has registered meanwhile may have read the faults before they were deleted.
	var since map[string][]string
	err = s.read(r.Context(), func(state *model.State) error {
		since = nodesByName(state, func(name string) bool { _, named := nodes[name]; return named })
		return nil
	})
	if err != nil {
		return err
	}
	for name, ids := range since {
		if ids = slices.DeleteFunc(ids, func(id string) bool { return slices.Contains(nodes[name], id) }); len(ids) > 0 {
			if err := s.store.Undrain(r.Context(), name, ids); err != nil {
				return err
			}
		}
	}
	return httpserve.WriteJSON(w, http.StatusOK, struct{}{})
}

// requestedNodes returns nodesByName for a request's hostlist, and refuses one with an unknown name.
func (s *Server) requestedNodes(r *http.Request, q *httpserve.Query) (nodes map[string][]string, err error) {
	if err := q.Err(); err != nil {
		return nil, err
	}
	names, err := hostlist.Parse(r.PathValue("node"))
	if err != nil {
		return nil, api.Errorf(api.CodeInvalid, "%v", err)
	}
	err = s.read(r.Context(), func(state *model.State) error {
		nodes = nodesByName(state, names.Contains)
		unknown := slices.DeleteFunc(names.Names(), func(name string) bool { _, known := nodes[name]; return known })
		if len(unknown) > 0 {
			return api.Errorf(api.CodeNotFound, "there is no node %s", hostlist.Brief(unknown))
		}
		return nil
	})
	return nodes, err
}

// nodesByName maps each wanted name that the store knows to the ids of its
// daemon and launchers, among them those that have had to add a suffix to it.
func nodesByName(state *model.State, wanted func(name string) bool) map[string][]string {
	nodes := map[string][]string{}
	for name := range state.Faults {
		if wanted(name) {
			nodes[name] = nil
		}
	}
	for id, n := range state.Nodes {
		names := []string{model.NodeName(id)}
		if offer := state.Offer(n); offer != nil && offer.Machine() != offer.Name {
			names = append(names, offer.Machine())
		}
		for _, name := range names {
			if wanted(name) {
				nodes[name] = append(nodes[name], id)
			}
		}
	}
	return nodes
}
