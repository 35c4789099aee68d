package document

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"go.yaml.in/yaml/v3"

	"github.com/rankcoord/rankcoord/api"
)

const (
	// These bound YAML with its aliases expanded. Each value counts as valueBytes beside its text.
	maxDepth, maxValues, valueBytes = 32, 1 << 17, 32
	// maxTOMLKeys keeps a refusal quick, since TOML's library compares each key with every other.
	maxTOMLKeys = 1 << 14
)

var tabIndent = regexp.MustCompile(`(?m)^[ -]*\t`)

func parseYAML(root *Node, text string) error {
	budget := maxValues * valueBytes
	// The library's own tree is a hundred times the size of dense text, so that is not parsed at all.
	dense := strings.Count(text, ",")+strings.Count(text, "\n") > maxValues
	for decoder := yaml.NewDecoder(strings.NewReader(text)); budget >= 0 && !dense; {
		var doc yaml.Node
		switch err := decoder.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			cause := fmt.Sprintf("%.200s", strings.TrimPrefix(err.Error(), "yaml: "))
			if tab := tabIndent.FindStringIndex(text); tab != nil {
				cause += fmt.Sprintf("; line %d is indented with a tab, and YAML needs spaces", lineAt(text, tab[0]))
			}
			return root.Errorf("not valid YAML: %s", cause)
		case doc.Content[0].Tag == "!!null": // as after a last "---"
		case root.Kind != Null:
			return Pos{root.File, doc.Line}.Errorf("a second YAML document starts here; give it a file of its own")
		default:
			root.fromYAML(doc.Content[0], 0, &budget)
		}
	}
	return api.Errorf(api.CodeTooLarge, "%s: holds or expands to more than the limit of %d values, 4 MiB or %d levels", root.File, maxValues, maxDepth)
}

// fromYAML leaves the budget negative if y is past a limit.
func (n *Node) fromYAML(y *yaml.Node, depth int, budget *int) {
	y = cmp.Or(y.Alias, y)
	n.Text = y.Value
	switch *budget -= valueBytes + len(n.Key) + len(n.Text); {
	case *budget < 0 || depth > maxDepth:
		*budget = -1
	case y.Kind == yaml.SequenceNode:
		n.Kind = List
		for _, item := range y.Content {
			n.add(n.Key, item.Line).fromYAML(item, depth+1, budget)
		}
	case y.Kind == yaml.MappingNode:
		n.Kind = Map
		for pair := range slices.Chunk(y.Content, 2) {
			n.add(cmp.Or(pair[0].Alias, pair[0]).Value, pair[0].Line).fromYAML(pair[1], depth+1, budget)
		}
		n.merge()
	case y.Tag != "!!null":
		n.Kind = Scalar
	}
}

// merge replaces YAML's key "<<" with the members of its maps that n lacks.
func (n *Node) merge() {
	at := slices.IndexFunc(n.Children, func(child *Node) bool { return child.Key == "<<" })
	if at < 0 || slices.ContainsFunc(n.Children[at].Items(), func(source *Node) bool { return source.Kind != Map }) {
		return // whoever reads n refuses the key
	}
	sources, has := n.Children[at].Items(), make(map[string]bool)
	n.Children = slices.Delete(n.Children, at, at+1)
	for _, child := range n.Children {
		has[child.Key] = true
	}
	for _, source := range sources {
		for _, child := range source.Children {
			if !has[child.Key] {
				n.Children, has[child.Key] = append(n.Children, child), true
			}
		}
	}
}

func parseJSON(root *Node, text string) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
		return Pos{root.File, lineAt(text, max(int(syntax.Offset)-1, 0))}.Errorf("not valid JSON: %v", syntax)
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	root.fromJSON(decoder)
	return nil
}

// fromJSON reads valid JSON by tokens, since a Go map would hide a repeated key.
func (n *Node) fromJSON(decoder *json.Decoder) {
	switch token, _ := decoder.Token(); token {
	case json.Delim('{'):
		for n.Kind = Map; decoder.More(); {
			key, _ := decoder.Token()
			n.add(fmt.Sprint(key), 0).fromJSON(decoder)
		}
		_, _ = decoder.Token()
	case json.Delim('['):
		for n.Kind = List; decoder.More(); {
			n.add(n.Key, 0).fromJSON(decoder)
		}
		_, _ = decoder.Token()
	case nil:
		n.Text = "null"
	default:
		n.Kind, n.Text = Scalar, fmt.Sprint(token)
	}
}

func parseTOML(root *Node, text string) error {
	if strings.Count(text, "=")+strings.Count(text, ".")+strings.Count(text, "[") > maxTOMLKeys {
		return api.Errorf(api.CodeTooLarge, "%s: has more than the limit of %d keys for TOML; use YAML or JSON", root.File, maxTOMLKeys)
	}
	var top map[string]any
	if err := toml.Unmarshal(quoteNumbers([]byte(text)), &top); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			root.Line, _ = syntax.Position()
		}
		return root.Errorf("not valid TOML: %.200s", strings.TrimPrefix(err.Error(), "toml: "))
	}
	same, _ := json.Marshal(top) // it has only maps, lists, strings and booleans
	return parseJSON(root, string(same))
}

// quoteNumbers makes strings of TOML's numbers and dates, or a version such as 3.10 would reach a worker as 3.1.
func quoteNumbers(text []byte) (quoted []byte) {
	var parser unstable.Parser
	var done uint32
	var visit func(*unstable.Node)
	visit = func(n *unstable.Node) {
		switch n.Kind {
		case unstable.Integer, unstable.Float, unstable.LocalDate, unstable.LocalTime, unstable.LocalDateTime, unstable.DateTime:
			quoted, done = fmt.Appendf(quoted, "%s'%s'", text[done:n.Raw.Offset], n.Data), n.Raw.Offset+n.Raw.Length
		default:
			for children := n.Children(); children.Next(); {
				visit(children.Node())
			}
		}
	}
	for parser.Reset(text); parser.NextExpression(); {
		visit(parser.Expression())
	}
	return append(quoted, text[done:]...)
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }
