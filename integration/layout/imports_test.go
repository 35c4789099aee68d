//go:build linux

package layout

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

const rankcoordModule = "github.com/rankcoord/rankcoord/"

// listedPackage is a package's non-test code, with this module's paths made relative, as in "./api".
type listedPackage struct {
	ImportPath, Name, Doc   string
	Standard                bool
	CgoFiles, Imports, Deps []string
}

func listPackages(t *testing.T) map[string]listedPackage {
	t.Helper()
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-json=ImportPath,Name,Doc,Standard,CgoFiles,Imports,Deps", "./...")
	list.Dir, list.Stderr = rig.Root(), t.Output()
	list.Env = append(list.Environ(), "CGO_ENABLED=1")
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := map[string]listedPackage{}
	for decoder := json.NewDecoder(bytes.NewReader(bytes.ReplaceAll(output, []byte(rankcoordModule), []byte("./")))); decoder.More(); {
		var p listedPackage
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		packages[p.ImportPath] = p
	}
	return packages
}

// importUnder reports whether a path is one of the space-separated trees, or inside one.
func importUnder(path, trees string) bool {
	return slices.ContainsFunc(strings.Fields(trees), func(tree string) bool { return path == tree || strings.HasPrefix(path, tree+"/") })
}

func TestImports(t *testing.T) {
	t.Parallel()
	packages := listPackages(t)
	// each visits the packages in some trees, of which there must be at least one.
	each := func(trees string, visit func(listedPackage)) {
		for tree := range strings.FieldsSeq(trees) {
			found := false
			for path, p := range packages {
				if importUnder(path, tree) {
					found = true
					visit(p)
				}
			}
			if !found {
				t.Errorf("there is no package in %s", tree)
			}
		}
	}

	const (
		etcdServer = "go.etcd.io/etcd/server go.etcd.io/etcd/etcdutl go.etcd.io/raft go.etcd.io/bbolt ./coordinator/internal/embedetcd"
		adapters   = "go.etcd.io google.golang.org/grpc github.com/hashicorp/memberlist github.com/NVIDIA"
		pure       = "./coordinator/internal/planner ./coordinator/internal/placement ./internal/model ./internal/hostlist ./groups ./probe/device"
	)
	for _, rule := range []struct{ why, trees, banned string }{
		{"the agent links no etcd server", "./cmd/coord-agent ./agent ./internal/etcdstore", etcdServer},
		{"only commands join agent, coordinator and launcher", "./agent", "./coordinator ./launcher"},
		{"only commands join agent, coordinator and launcher", "./coordinator", "./agent ./launcher"},
		{"what is shared depends on none of its users", "./internal", "./agent ./coordinator ./launcher ./cmd"},
		{"a client is light", "./api", adapters},
		{"probing knows nothing of the cluster", "./probe", "./api ./internal ./groups go.etcd.io github.com/hashicorp/memberlist"},
		{"decisions know no adapter", pure, adapters},
		{"tests' tools stay out of the programs", "./cmd", "testing ./integration ./probe/standin"},
	} {
		each(rule.trees, func(p listedPackage) {
			if at := slices.IndexFunc(p.Deps, func(dep string) bool { return importUnder(dep, rule.banned) }); at >= 0 {
				t.Errorf("%s, but %s depends on %s", rule.why, p.ImportPath, p.Deps[at])
			}
		})
	}

	each(pure, func(p listedPackage) {
		for _, path := range p.Imports {
			doesIO := importUnder(path, "os net syscall log io/fs crypto/rand math/rand sync context") && path != "net/netip"
			if doesIO || !packages[path].Standard && path != "./api" && !importUnder(path, pure) {
				t.Errorf("%s only computes, but imports %s", p.ImportPath, path)
			}
		}
	})
	for _, dep := range packages["./groups"].Deps {
		if !packages[dep].Standard {
			t.Errorf("groups needs only the standard library, but depends on %s", dep)
		}
	}
	for _, dep := range append(packages["./api"].Deps, "./api") {
		if p := packages[dep]; !p.Standard && len(p.CgoFiles) > 0 {
			t.Errorf("api has no cgo, but depends on %s", dep)
		}
	}
	each(".", func(p listedPackage) {
		if p.Doc == "" || p.Name != "main" && !strings.HasPrefix(p.Doc, "Package "+p.Name+" ") {
			t.Errorf("%s has no package comment that says its job", p.ImportPath)
		}
	})
}
