package coordinator

import (
	"maps"
	"net/http"
	"slices"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
	"github.com/rankcoord/rankcoord/internal/httpserve"
	"github.com/rankcoord/rankcoord/internal/install"
	"github.com/rankcoord/rankcoord/internal/model"
)

// getCluster costs etcd nothing, since every agent asks when it starts.
func (s *Server) getCluster(w http.ResponseWriter, r *http.Request) error {
	if err := httpserve.ParseQuery(r).Err(); err != nil {
		return err
	}
	if s.group != nil && !s.group.HasLeader() {
		return api.Errorf(api.CodeUnavailable, "%s is out of touch with the other launchers that have the store", r.Host)
	}
	cluster := api.Cluster{
		StoreID: s.storeID, Format: etcdstore.Format, Version: install.Version(), Protocol: api.Protocol, FailureTimeout: api.Duration(s.cfg.FailureTimeout),
		Etcd: api.Etcd{Endpoints: s.cfg.endpoints(r.Host), Prefix: s.store.Prefix(), Embedded: s.etcd != nil},
	}
	s.mirror.Read(func(state *model.State) {
		cluster.Leader, cluster.Gossip = state.Leader, slices.AppendSeq([]string{}, maps.Values(state.Coordinators))
	})
	slices.Sort(cluster.Gossip)
	return httpserve.WriteJSON(w, http.StatusOK, cluster)
}
