package topology

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
)

// pathLabels has each publisher's labels, the top tier first, in the order in which they win.
var pathLabels = [][]string{
	topographTiers(),
	under("network.topology.nvidia.com/", "core", "spine", "leaf"),
	under("cloud.google.com/gce-topology-", "cluster", "block", "subblock"),
	under("topology.k8s.aws/network-node-layer-", "1", "2", "3", "4"),
	under("oci.oraclecloud.com/rdma.", "hpc_island_id", "network_block_id", "local_block_id"),
	under("oci.oraclecloud.com/host.", "network_block_id", "rack_id"),
	under("backend.coreweave.cloud/", "fabric", "superpod", "leafgroup"),
	under("ib.coreweave.cloud/", "fabric", "superpod", "leafgroup"),
	under("topology.nebius.com/", "gpu-cluster-id", "tier-2", "tier-1"),
}

// domainLabels name an NVLink domain, in the order in which they win.
var domainLabels = []string{
	"accelerator.topograph.run/domain", "network.topology.nvidia.com/accelerator", "nvidia.com/gpu.clique",
	"topology.k8s.aws/ultraserver-id", "oci.oraclecloud.com/host.gpu_memory_fabric_id", "ds.coreweave.com/nvlink.domain",
}

func topographTiers() []string {
	keys := make([]string, maxTiers)
	for n := range keys {
		keys[n] = "fabric.topograph.run/tier-" + strconv.Itoa(maxTiers-1-n)
	}
	return keys
}

func under(prefix string, names ...string) []string {
	for i := range names {
		names[i] = prefix + names[i]
	}
	return names
}

// FromLabels returns the path and the NVLink domain that a Kubernetes node's labels give.
func FromLabels(labels map[string]string) (path []string, nvlink string) {
	values := func(keys []string) []string {
		found := make([]string, len(keys))
		for i, key := range keys {
			if labels[key] != "no-imds-data" { // Oracle's word for unknown
				found[i] = labels[key]
			}
		}
		return found
	}
	for _, keys := range pathLabels {
		if path = closeGaps(values(keys)); path != nil {
			break
		}
	}
	if domains := closeGaps(values(domainLabels)); domains != nil {
		nvlink = domains[0]
	}
	return path, nvlink
}

var (
	likeTopology = regexp.MustCompile(`(?i)topolog|topograph|(^|[^a-z])` +
		`(rack|tor|asw|leaf|spine|switch|superpod|(sub|network.?|local.?)block|island|clique|nvlink.?domain)(id|name|group)?([^a-z]|$)`)
	// notATier matches what is coarser than any switch, or is the machine itself.
	notATier = regexp.MustCompile(`(?i)(zone|zone.id|region|host|hostname|node|nodename|instance)$`)
)

// UnknownLabels returns the keys that seem to give a place in the network, and that [FromLabels] does not read.
func UnknownLabels(labels map[string]string) []string {
	known := append(slices.Concat(pathLabels...), domainLabels...)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(labels)), func(key string) bool {
		return !likeTopology.MatchString(key) || notATier.MatchString(key) || slices.Contains(known, key)
	})
}
