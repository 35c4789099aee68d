package topology

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/internal/document"
	"github.com/rankcoord/rankcoord/internal/hostlist"
)

// maxLinks bounds the names that all of a file's hostlists expand to.
const maxLinks = 1 << 18

// Conf is what a Slurm topology.conf says of each node's place.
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

// ReadConf reads a Slurm topology.conf of switches or of blocks. A block counts as a leaf switch.
func ReadConf(path string) (*Conf, error) {
	text, err := readText(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the topology file: %w", err)
	}
	return parseConf(path, text)
}

func parseConf(name, text string) (*Conf, error) {
	var f fabric
	var statement strings.Builder
	at := document.Pos{File: name, Line: 1}
	for i, line := range strings.Split(text+"\n", "\n") {
		line, _, _ = strings.Cut(line, "#")
		line, continued := strings.CutSuffix(strings.TrimRight(line, " \t"), `\`)
		statement.WriteString(line)
		if continued {
			continue
		}
		if err := f.define(at, strings.TrimSpace(statement.String())); err != nil {
			return nil, err
		}
		statement.Reset()
		at.Line = i + 2
	}
	paths, err := f.paths()
	if err != nil {
		return nil, err
	}
	return &Conf{paths: paths}, nil
}

// define adds the switch that one statement describes.
func (f *fabric) define(at document.Pos, statement string) error {
	if statement == "" {
		return nil
	}
	fields, err := splitFields(at, statement)
	if err != nil {
		return err
	}
	of, err := fields.Members("SwitchName", "BlockName", "Nodes", "Switches", "LinkSpeed", "BlockSizes")
	if err != nil {
		return err
	}
	name := cmp.Or(of["SwitchName"], of["BlockName"])
	switch {
	case name == nil && of["Nodes"] == nil && of["Switches"] == nil:
		return nil // BlockSizes, on a line of its own
	case name == nil || of["SwitchName"] != nil && of["BlockName"] != nil:
		return at.Errorf("a line needs one SwitchName or BlockName")
	}
	s := &netSwitch{at: at, name: name.Text}
	if err := cmp.Or(f.expand(of["Nodes"], &s.nodes), f.expand(of["Switches"], &s.below)); err != nil {
		return err
	}
	if s.nodes != nil && s.below != nil {
		return at.Errorf("switch %.64q has both Nodes and Switches; give the nodes a leaf switch of their own", s.name)
	}
	return f.add(s)
}

// expand stores the names in a hostlist, if the statement has it.
func (f *fabric) expand(n *document.Node, names *[]string) error {
	if n == nil {
		return nil
	}
	list, err := hostlist.Parse(n.Text)
	if err != nil {
		return n.Errorf("%v", err)
	}
	*names = list.Names()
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
