//go:build linux

package layout

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

const module = "github.com/rankcoord/rankcoord/"

// productTrees hold all the code that is shipped.
const productTrees = "./agent ./api ./cmd ./coordinator ./groups ./internal ./launcher ./probe"

// listedPackage is a package's non-test code, with this module's paths made relative, as in "./api".
type listedPackage struct {
	ImportPath, Name, Doc   string
	Standard                bool
	CgoFiles, Imports, Deps []string
}

// listing has the module's packages and all that they depend on, by path.
type listing map[string]listedPackage

func listPackages(t *testing.T) listing {
	t.Helper()
	output := rig.Tool(t, rig.Root(), "env", "CGO_ENABLED=1", "go", "list", "-deps", "-json=ImportPath,Name,Doc,Standard,CgoFiles,Imports,Deps", "./...")
	packages := listing{}
	for decoder := json.NewDecoder(strings.NewReader(strings.ReplaceAll(output, module, "./"))); decoder.More(); {
		var p listedPackage
		rig.Must(t, decoder.Decode(&p))
		packages[p.ImportPath] = p
	}
	return packages
}

// in returns the packages in some trees. Each tree must have one, so that no rule outlives a move unnoticed.
func (l listing) in(t *testing.T, trees string) (packages []listedPackage) {
	t.Helper()
	for tree := range strings.FieldsSeq(trees) {
		before := len(packages)
		for _, path := range slices.Sorted(maps.Keys(l)) {
			if under(path, tree) {
				packages = append(packages, l[path])
			}
		}
		if len(packages) == before {
			t.Errorf("there is no package in %s", tree)
		}
	}
	return packages
}

// product returns the packages of productTrees, but for those that serve only tests.
func (l listing) product(t *testing.T) []listedPackage {
	t.Helper()
	return slices.DeleteFunc(l.in(t, productTrees), func(p listedPackage) bool { return slices.Contains(p.Imports, "testing") })
}

// under reports whether a path is one of the space-separated trees, or inside one.
func under(path, trees string) bool {
	return slices.ContainsFunc(strings.Fields(trees), func(tree string) bool { return path == tree || strings.HasPrefix(path, tree+"/") })
}

// firstUnder returns the first of the paths that is under the trees, or "".
func firstUnder(paths []string, trees string) string {
	if at := slices.IndexFunc(paths, func(path string) bool { return under(path, trees) }); at >= 0 {
		return paths[at]
	}
	return ""
}
