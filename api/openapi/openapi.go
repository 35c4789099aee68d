// Package openapi has the OpenAPI description of a program's routes. It is
// written in YAML beside this file, in parts that the programs share.
package openapi

import (
	"embed"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/rankcoord/rankcoord/internal/install"
)

//go:embed *.yaml
var parts embed.FS

// Program names the part that has one program's own routes.
type Program string

// The programs that serve HTTP.
const (
	Agent       Program = "agent.yaml"
	Coordinator Program = "coordinator.yaml"
)

type object = map[string]any

// Document returns a program's description, ready to be encoded as JSON.
func Document(program Program) (map[string]any, error) {
	document := object{"info": object{"version": install.Version()}}
	for _, name := range []string{"components.yaml", "schemas.yaml", "shared.yaml", string(program)} {
		text, err := parts.ReadFile(name)
		if err != nil {
			return nil, err
		}
		var part object
		if err := yaml.Unmarshal(text, &part); err != nil {
			return nil, fmt.Errorf("reading the API's description in %s: %w", name, err)
		}
		merge(document, part)
	}
	return document, nil
}

func merge(into, from object) {
	for key, value := range from {
		have, haveObject := into[key].(object)
		if more, isObject := value.(object); haveObject && isObject {
			merge(have, more)
		} else {
			into[key] = value
		}
	}
}
