package topology

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/internal/document"
	"github.com/rankcoord/rankcoord/internal/hostlist"
)

// maxLinks bounds the names that all of a file's hostlists expand to.
const maxLinks = 1 << 18

const maxIncludes = 256

// Conf is what a Slurm topology file says of each node's place.
type Conf struct {
	paths map[string][]string
}

// Path returns the path of a node, known by its name or else by what precedes the
// first dot. It is nil for a node that the file does not have, and for a nil Conf.
// Switches that serve a node side by side make one part, a hostlist, as in Slurm.
func (c *Conf) Path(node string) []string {
	if c == nil {
		return nil
	}
	path, ok := c.paths[node]
	if !ok {
		short, _, _ := strings.Cut(node, ".")
		path = c.paths[short]
	}
	return slices.Clone(path)
}

// ReadConf reads a Slurm topology.conf or topology.yaml, or what scontrol prints of
// either. A block, a ring and a torus each count as a leaf switch.
func ReadConf(path string) (*Conf, error) {
	if filepath.Base(path) == "topology.conf" {
		newer := filepath.Join(filepath.Dir(path), "topology.yaml")
		if _, err := os.Stat(newer); err == nil {
			path = newer // as Slurm does
		}
	}
	text, err := readText(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the topology file: %w", err)
	}
	if isYAML(path, text) {
		return parseYAML(path, text)
	}
	return parseConf(path, text)
}

func parseConf(name, text string) (*Conf, error) {
	var f fabric
	if err := f.read(name, text); err != nil {
		return nil, err
	}
	paths, err := f.paths()
	if err != nil {
		return nil, err
	}
	return &Conf{paths: paths}, nil
}

var includeLine = regexp.MustCompile(`^(?i:include)\s+([^=\s].*)$`)

// read takes in the statements of one file.
func (f *fabric) read(name, text string) error {
	var pending strings.Builder
	at := document.Pos{File: name, Line: 1}
	for i, line := range strings.Split(text+"\n", "\n") {
		line, _, _ = strings.Cut(line, "#")
		line, continued := strings.CutSuffix(strings.TrimRight(line, " \t"), `\`)
		pending.WriteString(line)
		if continued {
			continue
		}
		statement, take := strings.TrimSpace(pending.String()), f.define
		if included := includeLine.FindStringSubmatch(statement); included != nil {
			statement, take = strings.Trim(included[1], `"`), f.include
		}
		if err := take(at, statement); err != nil {
			return err
		}
		pending.Reset()
		at.Line = i + 2
	}
	return nil
}

// include reads the files that a pattern names, from the folder of the file that has it.
func (f *fabric) include(at document.Pos, pattern string) error {
	if !filepath.IsAbs(pattern) {
		pattern = filepath.Join(filepath.Dir(at.File), pattern)
	}
	paths := []string{pattern}
	if strings.Contains(pattern, "*") {
		paths, _ = filepath.Glob(pattern) // one that is malformed names nothing
	}
	for _, path := range paths {
		if f.includes++; f.includes > maxIncludes {
			return at.Errorf("more than %d files are included; check that none includes itself", maxIncludes)
		}
		text, err := readText(path)
		if err != nil {
			return at.Errorf("cannot read the included file: %v", err)
		}
		if err := f.read(path, text); err != nil {
			return err
		}
	}
	return nil
}

var (
	nameKeys = []string{"SwitchName", "BlockName", "RingName", "TorusName", "AggregatedBlock"}
	// The keys from Level on are those that `scontrol show topology` adds.
	confKeys = append([]string{
		"Nodes", "Switches", "LinkSpeed", "BlockSizes", "Level", "BlockIndex", "BlockSize", "RingSize", "Dims", "PlacementDims", "Anchors",
	}, nameKeys...)
)

// define adds the switch that one statement describes.
func (f *fabric) define(at document.Pos, statement string) error {
	if statement == "" {
		return nil
	}
	fields, err := splitFields(at, statement)
	if err != nil {
		return err
	}
	of, err := fields.Members(confKeys...)
	if err != nil {
		return err
	}
	if err := f.addBlockSizes(cmp.Or(of["BlockSizes"], of["BlockSize"])); err != nil {
		return err
	}
	named := slices.DeleteFunc(slices.Clone(nameKeys), func(key string) bool { return of[key] == nil })
	switch {
	case len(named) == 0 && of["Nodes"] == nil && of["Switches"] == nil:
		return nil // BlockSizes, on a line of its own
	case len(named) != 1:
		return at.Errorf("a line needs one SwitchName, BlockName or RingName")
	case of["AggregatedBlock"] != nil, of["PlacementDims"] != nil:
		return nil // the one follows from the sizes, and the other is a rule for jobs
	case of["Level"] != nil && of["Level"].Text != "0" && of["Switches"] != nil:
		of["Nodes"] = nil // scontrol lists all those below a switch
	}
	return f.addUnit(&netSwitch{at: at, name: of[named[0]].Text, block: of["BlockName"] != nil}, of["Nodes"], of["Switches"])
}

// addUnit adds a switch, given the hostlists of what is below it, which may be nil.
func (f *fabric) addUnit(s *netSwitch, nodes, switches *document.Node) error {
	if err := cmp.Or(f.expand(nodes, &s.nodes), f.expand(switches, &s.below)); err != nil {
		return err
	}
	if len(s.nodes) > 0 && len(s.below) > 0 {
		return s.at.Errorf("switch %.64q has both Nodes and Switches; give the nodes a leaf switch of their own", s.name)
	}
	return f.add(s)
}

// expand adds the names in a hostlist, if the statement has it.
func (f *fabric) expand(n *document.Node, names *[]string) error {
	if n == nil || n.Kind == document.Null || n.Text == "(null)" {
		return nil
	}
	text := n.Text
	if n.Kind != document.Scalar {
		words, err := n.Words()
		if err != nil {
			return err
		}
		text = strings.Join(words, ",")
	}
	list, err := hostlist.Parse(text)
	if err != nil {
		return n.Errorf("%v", err)
	}
	*names = append(*names, list.Names()...)
	if f.links += list.Len(); f.links > maxLinks {
		return n.Errorf("the hostlists so far name more than the limit of %d nodes and switches", maxLinks)
	}
	return nil
}

var fieldKey = regexp.MustCompile(`(?:^|\s)([\w-]+)\s*=`)

// splitFields makes a map of "Key=value Key = value". A value runs up to the next key.
func splitFields(at document.Pos, statement string) (*document.Node, error) {
	keys := fieldKey.FindAllStringSubmatchIndex(statement, -1)
	if len(keys) == 0 || keys[0][0] != 0 {
		return nil, at.Errorf("the line is not like SwitchName=leaf1 Nodes=gpu[01-08]") // unquoted, as it may be a secret
	}
	fields := &document.Node{Pos: at, Kind: document.Map}
	for i, key := range keys {
		end := len(statement)
		if i+1 < len(keys) {
			end = keys[i+1][0]
		}
		value, err := unquote(strings.TrimSpace(statement[key[1]:end]))
		if err != nil {
			return nil, at.Errorf("%v", err)
		}
		fields.Children = append(fields.Children,
			&document.Node{Pos: at, Kind: document.Scalar, Key: statement[key[2]:key[3]], Text: strings.TrimSpace(value)})
	}
	return fields, nil
}
