//go:build linux

package layout

import (
	"slices"
	"strings"
	"testing"
)

const (
	etcdServer = "go.etcd.io/etcd/server go.etcd.io/etcd/etcdutl go.etcd.io/raft go.etcd.io/bbolt ./coordinator/internal/embedetcd"
	// clusterAdapters reach etcd and the other nodes.
	clusterAdapters = "go.etcd.io google.golang.org/grpc github.com/hashicorp/memberlist ./internal/etcdstore ./internal/gossip"
	deviceLibraries = "github.com/NVIDIA github.com/ebitengine/purego"
	adapters        = clusterAdapters + " " + deviceLibraries
	pure            = "./coordinator/internal/planner ./coordinator/internal/placement ./coordinator/internal/progress ./internal/model ./internal/hostlist ./groups ./probe/device"
)

// TestImports checks what each folder links, however indirectly.
func TestImports(t *testing.T) {
	t.Parallel()
	packages := listPackages(t)
	const apart = "agent, coordinator and launcher meet only in cmd"
	for _, rule := range []struct{ why, trees, banned string }{
		{apart, "./agent", "./coordinator ./launcher"},
		{apart, "./coordinator", "./agent ./launcher"},
		{apart, "./launcher", "./agent ./coordinator"},
		{"a launcher reaches its agent through api, and nothing else of the cluster", "./launcher", clusterAdapters + " ./internal/workerapi"},
		{"the agent links no etcd server", "./cmd/coord-agent ./agent ./internal/etcdstore", etcdServer},
		{"what is shared depends on none of its users", "./internal ./api", "./agent ./coordinator ./launcher ./cmd"},
		{"a client is light", "./api", adapters},
		{"probing knows nothing of the cluster", "./probe", "./api ./internal ./groups " + clusterAdapters},
		{"decisions know no adapter", pure, adapters},
		{"commands and their settings are cmd's", "./agent ./api ./coordinator ./launcher ./internal ./probe", "github.com/spf13/cobra"},
		{"tests' tools stay out of the programs", "./cmd", "testing ./integration ./probe/standin"},
	} {
		for _, p := range packages.in(t, rule.trees) {
			if dep := firstUnder(p.Deps, rule.banned); dep != "" {
				t.Errorf("%s, but %s depends on %s", rule.why, p.ImportPath, dep)
			}
		}
	}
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
}

// The commands link everything, so this is about what they import themselves.
func TestCommandsAreFlagsAndWiring(t *testing.T) {
	t.Parallel()
	for _, p := range listPackages(t).in(t, "./cmd") {
		if path := firstUnder(p.Imports, adapters+" ./internal/workerapi"); path != "" {
			t.Errorf("%s imports %s: move that work into agent, coordinator, launcher or probe", p.ImportPath, path)
		}
	}
}

// Each folder of probe/internal is a vendor, but for driver, which has what they share.
func TestOnlyProbeImportsAVendor(t *testing.T) {
	t.Parallel()
	const vendors, shared = "./probe/internal", "./probe/internal/driver"
	packages := listPackages(t)
	for _, vendor := range packages.in(t, vendors) {
		for _, p := range packages.in(t, "./probe") {
			if vendor.ImportPath != shared && p.ImportPath != "./probe" && slices.Contains(p.Imports, vendor.ImportPath) {
				t.Errorf("only probe itself may import a vendor, but %s imports %s", p.ImportPath, vendor.ImportPath)
			}
		}
	}
	if path := firstUnder(packages["./probe"].Imports, deviceLibraries); path != "" {
		t.Errorf("probe imports %s, which belongs in its vendor's folder", path)
	}
}

func TestDecisionsOnlyCompute(t *testing.T) {
	t.Parallel()
	packages := listPackages(t)
	for _, p := range packages.in(t, pure) {
		for _, path := range p.Imports {
			doesIO := under(path, "os net syscall log io/fs crypto/rand math/rand sync context") && path != "net/netip"
			if doesIO || !packages[path].Standard && path != "./api" && !under(path, pure) {
				t.Errorf("%s only computes, but imports %s", p.ImportPath, path)
			}
		}
	}
}

func TestEveryPackageSaysItsJob(t *testing.T) {
	t.Parallel()
	for _, p := range listPackages(t).in(t, ".") {
		if p.Doc == "" || p.Name != "main" && !strings.HasPrefix(p.Doc, "Package "+p.Name+" ") {
			t.Errorf("%s has no package comment that says its job", p.ImportPath)
		}
	}
}
