package document

// ParseList reads a YAML document whose top is a list; an empty one is an empty list.
func ParseList(name, text string) (*Node, error) {
	root := &Node{Pos: Pos{File: name}}
	if err := parseYAML(root, text); err != nil {
		return nil, err
	}
	if root.Kind == Scalar || root.Kind == Map { // not quoted, since the file may be the secret's
		return nil, root.Errorf("found no list, as in YAML with a dash before each item")
	}
	root.Kind = List
	return root, nil
}
