//go:build linux

package layout

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

func TestEveryPackageIsInAKnownFolder(t *testing.T) {
	t.Parallel()
	for _, p := range listPackages(t).in(t, ".") {
		if !under(p.ImportPath, productTrees+" ./examples ./integration") {
			t.Errorf("%s is in none of the folders that docs/architecture.md describes", p.ImportPath)
		}
	}
}

func TestInternalStaysSmall(t *testing.T) {
	t.Parallel()
	const mostFolders = 15
	var folders []string
	var shared, all int
	for _, p := range listPackages(t).product(t) {
		lines := countLines(t, p)
		all += lines
		if under(p.ImportPath, "./internal") {
			folders, shared = append(folders, p.ImportPath), shared+lines
		}
	}
	t.Logf("internal has %d folders, and %d of the product's %d lines", len(folders), shared, all)
	if len(folders) > mostFolders {
		t.Errorf("internal may have %d folders, but has %d: %s", mostFolders, len(folders), folders)
	}
	if 3*shared > all {
		t.Errorf("internal may have a third of the product's %d lines, but has %d", all, shared)
	}
}

// countLines counts a package's code for every platform, without its tests.
func countLines(t *testing.T, p listedPackage) (lines int) {
	files, err := filepath.Glob(rig.Root(p.ImportPath, "*.go"))
	rig.Must(t, err)
	for _, file := range files {
		if !strings.HasSuffix(file, "_test.go") {
			lines += strings.Count(rig.Text(t, file), "\n")
		}
	}
	return lines
}

func TestInternalHasOnlyWhatIsShared(t *testing.T) {
	t.Parallel()
	packages := listPackages(t)
	product := packages.product(t)
	// users has the top-level folders that import a package, themselves or through others of internal.
	users := map[string]map[string]bool{}
	var follow func(folder string, imports []string)
	follow = func(folder string, imports []string) {
		for _, path := range imports {
			if under(path, "./internal") && !users[path][folder] {
				users[path][folder] = true
				follow(folder, packages[path].Imports)
			}
		}
	}
	for _, p := range packages.in(t, "./internal") {
		users[p.ImportPath] = map[string]bool{}
	}
	for _, p := range product {
		if folder := strings.Split(p.ImportPath, "/")[1]; folder != "internal" {
			follow(folder, p.Imports)
		}
	}
	for _, p := range product {
		if folders, ok := users[p.ImportPath]; ok && len(folders) < 2 {
			t.Errorf("%s is used only by %v: move it there", p.ImportPath, slices.Sorted(maps.Keys(folders)))
		}
	}
}
