package document

import (
	"fmt"
	"strings"
)

// Kind is the shape of a Node.
type Kind uint8

// The kinds of node.
const (
	Null Kind = iota
	Scalar
	List
	Map
)

// Node is one value in a document.
type Node struct {
	Pos
	Kind     Kind
	Key      string  // as written; a list's items share their list's
	Text     string  // of a Scalar or a Null as it was spelled, less quotes and escapes
	Children []*Node // a List's items or a Map's values, whose keys may be repeated
}

func (n *Node) add(key string, line int) *Node {
	n.Children = append(n.Children, &Node{Pos: Pos{n.File, line}, Key: key})
	return n.Children[len(n.Children)-1]
}

// Members returns the values of a map by the names that they stand for. Keys
// match names as in Nearest. One that is unknown or repeated is an error.
func (n *Node) Members(names ...string) (map[string]*Node, error) {
	if n.Kind != Map {
		return nil, n.Want("a map")
	}
	members := make(map[string]*Node)
	for _, child := range n.Children {
		name, exact := Nearest(child.Key, names)
		if !exact {
			return nil, child.Errorf("unknown key %.64q; the nearest valid key is %q", child.Key, name)
		}
		if first := members[name]; first != nil {
			return nil, child.Errorf("key %.64q is repeated; keep either this or the other %.64q", child.Key, first.Key)
		}
		members[name] = child
	}
	return members, nil
}

// Items returns a list's items, or the parts of a scalar between its commas. Anything else is a list of one.
func (n *Node) Items() []*Node {
	if n.Kind == List {
		return n.Children
	}
	if n.Kind != Scalar {
		return []*Node{n}
	}
	var items []*Node
	for text := range strings.SplitSeq(n.Text, ",") {
		if strings.TrimSpace(text) != "" {
			items = append(items, &Node{Pos: n.Pos, Kind: Scalar, Key: n.Key, Text: text})
		}
	}
	return items
}

// Words returns the text of the Items, without the white space around each.
func (n *Node) Words() (words []string, err error) {
	for _, item := range n.Items() {
		if item.Kind != Scalar {
			return nil, item.Want("a single value")
		}
		words = append(words, strings.TrimSpace(item.Text))
	}
	return words, nil
}

// Pairs returns names and values exactly as written, from a map of scalars or a
// list of NAME=VALUE. It returns nil for none. Its errors quote no value, which may be secret.
func (n *Node) Pairs() (map[string]string, error) {
	if n.Kind != Map && n.Kind != List {
		return nil, n.Errorf("%.64s must be a map, or a list of NAME=VALUE", n.Key)
	}
	var pairs map[string]string
	for _, child := range n.Children {
		name, value, ok := child.Key, child.Text, true
		if n.Kind == List {
			name, value, ok = strings.Cut(child.Text, "=")
		}
		name = strings.TrimSpace(name)
		switch _, again := pairs[name]; {
		case !ok:
			return nil, child.Errorf("each item of %.64s must be NAME=VALUE", n.Key)
		case child.Kind == List || child.Kind == Map:
			return nil, child.Want("a single value, in quotes if it has brackets")
		case again:
			return nil, child.Errorf("key %.64q is repeated; keep one", name)
		case pairs == nil:
			pairs = make(map[string]string)
		}
		pairs[name] = value
	}
	return pairs, nil
}

// Want returns the error that n is not what it should be.
func (n *Node) Want(what string) error {
	is := map[Kind]string{Null: "empty", Scalar: fmt.Sprintf("%.64q", n.Text), List: "a list", Map: "a map"}
	return n.Errorf("%.64s must be %s, not %s", n.Key, what, is[n.Kind])
}
