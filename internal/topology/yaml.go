package topology

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/internal/document"
)

var startsAsList = regexp.MustCompile(`^(\s*#.*\n)*\s*(-|\[|%YAML)`)

func isYAML(name, text string) bool {
	ext := strings.ToLower(filepath.Ext(name))
	return ext == ".yaml" || ext == ".yml" || startsAsList.MatchString(text)
}

// plugin is how one kind of topology is written: a list of units, each with a name.
type plugin struct {
	list, name string
	// otherKeys are what a unit may have beside its name and nodes.
	otherKeys []string
}

var plugins = map[string]plugin{
	"tree":    {"switches", "switch", []string{"children", "link_speed"}},
	"block":   {"blocks", "block", nil},
	"ring":    {"rings", "ring", nil},
	"torus3d": {"toruses", "name", []string{"dims", "regions", "placements"}},
}

// parseYAML reads a topology.yaml, which has several topologies. A node's place
// comes from the cluster's default, or else from the first other that has the node.
func parseYAML(name, text string) (*Conf, error) {
	root, err := document.ParseList(name, text)
	if err != nil {
		return nil, err
	}
	conf, links := &Conf{paths: map[string][]string{}}, 0
	var ofDefault map[string][]string
	for _, topology := range slices.Backward(root.Children) {
		of, err := topology.Members("topology", "cluster_default", "enable_one_node_select", "flat", "tree", "block", "ring", "torus3d")
		if err != nil {
			return nil, err
		}
		f := fabric{links: links}
		for _, kind := range slices.Sorted(maps.Keys(plugins)) {
			if err := f.readPlugin(plugins[kind], of[kind]); err != nil {
				return nil, err
			}
		}
		paths, err := f.paths()
		if err != nil {
			return nil, err
		}
		if flag := of["cluster_default"]; flag != nil {
			if isDefault, err := flag.Bool(); err != nil {
				return nil, err
			} else if isDefault {
				ofDefault = paths
			}
		}
		maps.Copy(conf.paths, paths)
		links = f.links
	}
	maps.Copy(conf.paths, ofDefault)
	return conf, nil
}

// readPlugin adds the units of a topology, which may be nil.
func (f *fabric) readPlugin(p plugin, topology *document.Node) error {
	if topology == nil || topology.Kind == document.Null {
		return nil
	}
	of, err := topology.Members(p.list, "block_sizes")
	if err != nil {
		return err
	}
	if err := f.addBlockSizes(of["block_sizes"]); err != nil {
		return err
	}
	for _, item := range itemsOf(of[p.list]) {
		unit, err := item.Members(append([]string{p.name, "nodes"}, p.otherKeys...)...)
		if err != nil {
			return err
		}
		s := &netSwitch{at: item.Pos, name: cmp.Or(unit[p.name], &document.Node{}).Text, block: p.name == "block"}
		for _, region := range itemsOf(unit["regions"]) {
			fields, err := region.Members("anchor", "dims", "nodes")
			if err := cmp.Or(err, f.expand(fields["nodes"], &s.nodes)); err != nil {
				return err
			}
		}
		if err := f.addUnit(s, unit["nodes"], unit["children"]); err != nil {
			return err
		}
	}
	return nil
}

func itemsOf(list *document.Node) []*document.Node {
	if list == nil || list.Kind == document.Null {
		return nil
	}
	return list.Items()
}
