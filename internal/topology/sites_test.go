package topology

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestCloudsLabels(t *testing.T) {
	for _, c := range []struct{ prefix, labels, path, nvlink string }{
		{"cloud.google.com/gce-topology-", "block=b subblock=s host=h", "b/s", ""},
		{"topology.k8s.aws/", "network-node-layer-1=a network-node-layer-2=b network-node-layer-3=c ultraserver-id=u zone-id=z", "a/b/c", "u"},
		{"oci.oraclecloud.com/rdma.", "hpc_island_id=i network_block_id=n local_block_id=l host_id=h", "i/n/l", ""},
		{"oci.oraclecloud.com/rdma.", "hpc_island_id=no-imds-data local_block_id=no-imds-data", "", ""},
		{"backend.coreweave.cloud/", "fabric=f superpod=s leafgroup=l flavor=infiniband", "f/s/l", ""},
		{"ib.coreweave.cloud/", "fabric=f superpod=s leafgroup=l", "f/s/l", ""},
		{"topology.nebius.com/", "gpu-cluster-id=c tier-2=s tier-1=l", "c/s/l", ""},
		{"topology.kubernetes.io/", "zone=z region=r", "", ""},
	} {
		labels, err := ParseLabels(under(c.prefix, strings.Fields(c.labels)...))
		if path, nvlink := FromLabels(labels); err != nil || slashed(path) != c.path || nvlink != c.nvlink || len(UnknownLabels(labels)) > 0 {
			t.Errorf("%v gave %q, %q, %v and the unknown %q", labels, path, nvlink, err, UnknownLabels(labels))
		}
	}
	for key, warned := range map[string]bool{
		"example.com/rack": true, "topology.example.com/row": true, "rackID": true, "net/leafgroup": true, "tor": true, "switchName": true,
		"track": false, "storage": false, "torch": false, "nvidia.com/gpu.deploy.nvsm": false, "nvidia.com/gpu.deploy.operator-validator": false,
	} {
		if unknown := UnknownLabels(map[string]string{key: "x"}); slices.Contains(unknown, key) != warned {
			t.Errorf("of %s, the unknown labels are %q", key, unknown)
		}
	}
}

func TestSlurmAddressesWithAPosition(t *testing.T) {
	for addr, pattern := range map[string]string{"u:2.n1": "ring:position.node", "u:0:1:2.n1": "torus:x:y:z.node", "u.n1": "block.node"} {
		if got := slashed(FromSlurm(addr, pattern)); got != "u" {
			t.Errorf("%s gave %q", addr, got)
		}
	}
}

const severalTopologies = `---
- topology: other
  ring: {rings: [{ring: r, nodes: "n[1-3]"}]}
- topology: main
  cluster_default: true
  tree:
    switches:
      - {switch: top, children: "s[1-2]"}
      - {switch: s1, nodes: n1}
      - {switch: s2, nodes: [n2]}
- topology: plain
  flat: true
- topology: racks
  block: {block_sizes: [1, 2], blocks: [{block: b1, nodes: n4}, {block: b2, nodes: n5}]}
- topology: cube
  torus3d: {toruses: [{name: t, dims: {x: 1, y: 1, z: 1}, regions: [{anchor: {x: 0}, nodes: n6}]}]}
`

func TestEveryFormOfSlurmsTopology(t *testing.T) {
	type files = map[string]string
	for name, c := range map[string]struct {
		files files
		want  string // the paths of n1, n2 and so on, or part of an error
	}{
		"YAML":                 {files{"main": severalTopologies}, "top/s1 top/s2 r b1..b2/b1 b1..b2/b2 t"},
		"YAML beside the conf": {files{"main": "", "topology.conf": "SwitchName=old Nodes=n1", "topology.yaml": severalTopologies}, "top/s1 top/s2 r"},
		"rings":                {files{"main": "RingName=r0 Nodes=n1\nRingName=r1 Nodes=n2 RingSize=1"}, "r0 r1"},
		"includes":             {files{"main": "Include *.leaf\ninclude top", "a.leaf": "SwitchName=a Nodes=n1", "top": "SwitchName=t Switches=a"}, "t/a"},
		"an endless include":   {files{"main": "Include main"}, "includes itself"},
		"levels of blocks": {files{"main": "BlockName=a Nodes=n1\nBlockName=b Nodes=n2\nBlockName=c Nodes=n3\nBlockSizes=1,2,4"},
			"a..c/a..b/a a..c/a..b/b a..c/c/c"},
		"a printed tree": {files{"main": "SwitchName=s Level=0 LinkSpeed=1 Nodes=n[1-2]\nSwitchName=t Level=1 LinkSpeed=1 Nodes=n[1-2] Switches=s"}, "t/s t/s"},
		"printed blocks": {files{"main": "BlockName=a BlockIndex=0 Nodes=n1 BlockSize=1\nBlockName=b BlockIndex=1 Nodes=n2 BlockSize=1\n" +
			"AggregatedBlock=a,b BlockIndex=2 Nodes=n[1-2] BlockSize=2"}, "a..b/a a..b/b"},
		"a printed leaf":  {files{"main": "SwitchName=s Level=0 LinkSpeed=1 Nodes=n1 Switches=(null)"}, "s"},
		"a printed torus": {files{"main": "TorusName=t Dims=1x1x2 Nodes=n[1-2]\n  TorusName=t PlacementDims=1x1x1(1) Anchors=2"}, "t t"},
		"a misspelt key":  {files{"main": "- topology: a\n  tre: {}"}, `the nearest valid key is "tree"`},
	} {
		dir, main := t.TempDir(), "main"
		for file, text := range c.files {
			if err := os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if c.files[main] == "" {
			main = "topology.conf"
		}
		conf, err := ReadConf(filepath.Join(dir, main))
		var paths []string
		for _, node := range strings.Fields("n1 n2 n3 n4 n5 n6")[:min(len(strings.Fields(c.want)), 6)] {
			paths = append(paths, slashed(conf.Path(node)))
		}
		if got := strings.Join(paths, " "); got != c.want && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s gave %q, %v; want %q", name, got, err, c.want)
		}
	}
}
