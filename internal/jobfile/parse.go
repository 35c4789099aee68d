// Package jobfile turns what a user wrote into a job's spec: it decodes the
// file, validates the spec and gives it one canonical form, and compares two.
//
// Its errors are *api.Error, of api.CodeInvalid or api.CodeTooLarge.
package jobfile

import (
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/groups"
	"github.com/rankcoord/rankcoord/internal/document"
	"github.com/rankcoord/rankcoord/internal/trust"
)

// Read is Parse for the file at path, or for standard input if path is "-".
func Read(path string) (api.JobSpec, error) {
	var data []byte
	var err error
	if path == "-" {
		path = "stdin"
		data, err = trust.ReadAll(path, os.Stdin, api.MaxBodyBytes)
	} else {
		data, err = trust.ReadFile(path, api.MaxBodyBytes)
	}
	if err != nil {
		return api.JobSpec{}, invalid("%v", err)
	}
	return Parse(path, data)
}

// Parse decodes a job file in YAML, JSON or TOML. It fills in no default and
// requires no key, so that a caller can complete the spec before Check sees it.
// Errors start with name.
func Parse(name string, data []byte) (spec api.JobSpec, err error) {
	text, err := document.Text(name, data)
	if err != nil {
		return spec, err
	}
	root, err := document.Parse(name, text)
	if err == nil {
		err = decode(root, reflect.ValueOf(&spec).Elem())
	}
	return spec, err
}

// decode stores n in v, in the way that v's type calls for.
func decode(n *document.Node, v reflect.Value) (err error) {
	switch field := v.Addr().Interface().(type) {
	case *int:
		*field, err = n.Int()
		return err
	case *bool:
		*field, err = n.Bool()
		return err
	case *map[string]string:
		*field, err = n.Pairs()
		return err
	case *map[string][]string:
		*field, err = decodeGroups(n)
		return err
	case *groups.Axis:
		if n.Kind != document.Scalar { // a map will not do, since many tools change its order
			return n.Want("a list such as [pp=2, dp=-1, tp=4]")
		}
	}
	switch {
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return decode(n, v.Elem())
	case v.Kind() == reflect.Slice:
		for i, item := range n.Items() {
			v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
			if err := decode(item, v.Index(i)); err != nil {
				return err
			}
		}
		return nil
	case n.Kind == document.Scalar:
		return decodeText(n, v)
	case v.Kind() == reflect.Struct:
		return decodeStruct(n, v)
	}
	return n.Want("a single value")
}

// decodeText reads a word, a duration, or a layout as --parallel or --mesh takes it.
func decodeText(n *document.Node, v reflect.Value) (err error) {
	switch text := strings.TrimSpace(n.Text); field := v.Addr().Interface().(type) {
	case *api.Duration:
		err = (*document.DurationFlag)(field).Set(text)
	case *groups.Parallel:
		*field, err = groups.ParseParallel(text)
	case *groups.Mesh:
		*field, err = groups.ParseMesh(text)
	case *groups.Axis:
		err = field.UnmarshalText([]byte(text))
	default:
		if v.Kind() != reflect.String {
			return n.Want("a map")
		}
		v.SetString(text)
	}
	if err != nil {
		return n.Errorf("%s: %v", n.Key, err)
	}
	return nil
}

// decodeStruct takes its keys from the fields' names in JSON, so a new field of the spec is read like the rest.
func decodeStruct(n *document.Node, v reflect.Value) error {
	var keys []string
	fields := make(map[string]reflect.Value)
	for _, field := range reflect.VisibleFields(v.Type()) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" {
			keys, fields[key] = append(keys, key), v.FieldByIndex(field.Index)
		}
	}
	members, err := n.Members(keys...)
	for _, key := range keys {
		if err == nil && members[key] != nil {
			err = decodeField(key, members[key], fields[key])
		}
	}
	return err
}

// neverZero are the counts whose 0 would pass for the default further on.
var neverZero = strings.Fields("procs_per_node devices_per_proc tp pp cp dp ep etp instances")

// decodeField adds what is particular to a key. One with no value counts as absent.
func decodeField(key string, n *document.Node, v reflect.Value) error {
	switch {
	case key == "names":
		return decodeNames(n, v)
	case n.Kind == document.Null:
		return nil
	case key == "meshes" && n.Kind == document.Scalar: // its commas part axes, not meshes
		n = &document.Node{Kind: document.List, Children: []*document.Node{n}}
	case key == "hcp":
		n.Text = strings.ReplaceAll(n.Text, "x", ",")
	}
	err := decode(n, v)
	if err == nil && v.IsZero() && slices.Contains(neverZero, key) {
		return n.Errorf("%s is 0; give a count from 1, or leave it out", n.Key)
	}
	return err
}

// decodeNames reads a hostlist, or a list of them. An empty one, as from a
// variable that was not set, must not mean every node.
func decodeNames(n *document.Node, v reflect.Value) error {
	var err error
	if n.Kind == document.List {
		var hostlists []string
		hostlists, err = n.Words()
		v.SetString(strings.Join(hostlists, ","))
	} else if n.Kind != document.Null {
		err = decode(n, v)
	}
	if err == nil && v.IsZero() {
		return n.Errorf("select.names is empty; name some nodes, or leave it out to allow any")
	}
	return err
}

func decodeGroups(n *document.Node) (named map[string][]string, err error) {
	if n.Kind != document.Map {
		return nil, n.Want("a map such as {fsdp: [dp_shard, cp]}")
	}
	named = make(map[string][]string)
	for _, group := range n.Children {
		if _, again := named[group.Key]; again {
			return nil, group.Errorf("key %.64q is repeated; keep one", group.Key)
		}
		if named[group.Key], err = group.Words(); err != nil {
			return nil, err
		}
	}
	return named, nil
}
