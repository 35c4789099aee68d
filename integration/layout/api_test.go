//go:build linux

package layout

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// Another module cannot import an internal package, so it could not name such a type.
func TestAPIMentionsNoInternalType(t *testing.T) {
	t.Parallel()
	compiled := strings.TrimSpace(rig.Tool(t, rig.Root(), "go", "list", "-export", "-f={{.Export}}", "./api"))
	api, err := importer.ForCompiler(token.NewFileSet(), "gc", func(string) (io.ReadCloser, error) { return os.Open(compiled) }).Import(module + "api")
	rig.Must(t, err)
	for _, name := range api.Scope().Names() {
		if object := api.Scope().Lookup(name); object.Exported() {
			for _, mention := range mentions(object) {
				// TypeString asks how to qualify each package that a type mentions.
				types.TypeString(mention, func(p *types.Package) string {
					if slices.Contains(strings.Split(p.Path(), "/"), "internal") {
						t.Errorf("api.%s mentions %s", name, mention)
					}
					return ""
				})
			}
		}
	}
}

// mentions returns the types that a user of an object meets: its own, and those of its exported fields and methods.
func mentions(object types.Object) []types.Type {
	own := types.Unalias(object.Type())
	met := []types.Type{own}
	if structure, ok := own.Underlying().(*types.Struct); ok {
		for field := range structure.Fields() {
			if field.Exported() {
				met = append(met, field.Type())
			}
		}
	} else {
		met = append(met, own.Underlying())
	}
	for method := range types.NewMethodSet(types.NewPointer(own)).Methods() {
		if method.Obj().Exported() {
			met = append(met, method.Type())
		}
	}
	return met
}
