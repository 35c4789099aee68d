package jobfile

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/groups"
)

// check returns the result of Check for a job given as the members of a YAML map.
func check(t *testing.T, members string) (api.JobSpec, error) {
	t.Helper()
	return Check(parse(t, "{name: j, "+members+"}"))
}

func TestCanonicalForm(t *testing.T) {
	const defaults = "devices_per_proc: 1, device_ids: index, framework: torch"
	for written, canonical := range map[string]string{
		"nodes: 2": "nodes: 2, device: auto, " + defaults,
		"min_nodes: 2, max_nodes: 2, last_call: 5":        "nodes: 2, device: auto, " + defaults,
		"min_nodes: 1, max_nodes: 2":                      "min_nodes: 1, max_nodes: 2, last_call: 10s, device: auto, " + defaults,
		"min_nodes: 1, max_nodes: 2, last_call: 0":        "min_nodes: 1, max_nodes: 2, last_call: 0s, device: auto, " + defaults,
		"nodes: 1, device: GPU, framework: Torch":         "nodes: 1, device: gpu, " + defaults,
		"nodes: 1, parallel: {}, keep_within: {TP: Node}": "nodes: 1, parallel: {}, keep_within: {tp: node}, device: auto, " + defaults,
	} {
		got, err := check(t, written)
		if diff := cmp.Diff(parse(t, "{name: j, "+canonical+"}"), got); err != nil || diff != "" {
			t.Errorf("%s gave %v, -want +got:\n%s", written, err, diff)
		}
	}
}

func TestCheckAccepts(t *testing.T) {
	for _, members := range []string{
		"nodes: 65536, procs_per_node: 16, spares: 1024",
		"nodes: 3, parallel: {tp: 16}", // the nodes' devices decide
		"min_nodes: 3, max_nodes: 5, procs_per_node: 2, parallel: {tp: 8}",
		"nodes: 1, device: 'gpu:0,1,2,3,4', devices_per_proc: 2, parallel: {tp: 2}",
		"nodes: 1, parallel: {cp: 6, hcp: 2x3, ep: 1001, instances: 5}, keep_within: {hcp0: nvlink, intra_dp_cp: tier2}",
		"nodes: 2, procs_per_node: 8, parallel: {tp: 4}, keep_within: {tp: node, dp: tier0}",
		"min_nodes: 1, max_nodes: 4, procs_per_node: 8, parallel: {tp: 4}, keep_within: {dp: node}",
		"nodes: 2, keep_within: {default_group: tier0}",
		"min_nodes: 2, max_nodes: 9, select: {names: 'n[1-2]'}",
		"nodes: 1, env: {OMP_NUM_THREADS: 1, _x9: y}",
	} {
		if _, err := check(t, members); err != nil {
			t.Errorf("%s: %v", members, err)
		}
	}
}

func TestCheckRefuses(t *testing.T) {
	for _, c := range []struct{ members, want string }{
		{"spares: 1", "no size"},
		{"nodes: 2, max_nodes: 3", "nodes cannot go with"},
		{"min_nodes: 2", "go together"},
		{"min_nodes: 3, max_nodes: 2", "more than max_nodes"},
		{"nodes: -1", "nodes is -1, but cannot be negative"},
		{"nodes: 1, max_restarts: -1", "max_restarts is -1"},
		{"nodes: 65537", "limit of 65536"},
		{"nodes: 1, spares: 1025", "limit of 1024"},
		{"min_nodes: 1, max_nodes: 65536, procs_per_node: 17", "limit of 1048576 ranks"},
		{"nodes: 1, device: tpu", "tpu"},
		{"nodes: 1, device: 'gpu:0,1,2', procs_per_node: 2, devices_per_proc: 2", "needs 4 devices"},
		{"nodes: 1, device: 'gpu:0', devices_per_proc: 2", "needs 2 devices"},
		{"nodes: 1, device_ids: pci", "use index or uuid"},
		{"nodes: 1, framework: caffe", "use torch, paddle, mindspore or jax"},
		{`nodes: 1, role: "a\nb"`, "printable"},
		{"nodes: 3, select: {names: 'n[1-2]'}", "needs 3 nodes, but select.names allows only 2: n[1-2]"},
		{"nodes: 1, select: {names: 'gpu*'}", `select.names: node name "gpu*"`},
		{"nodes: 1, select: {names: 'n[1-99999999]'}", "limit of 65536"},
		{"nodes: 1, select: {labels: {a b: c}}", "select.labels"},
		{"nodes: 1, parallel: {order: tp-tp}", "tp-tp"},
		{"nodes: 3, procs_per_node: 2, parallel: {tp: 4}", "with 3 × 2 ranks"},
		{"nodes: 1, device: 'gpu:0,1,2', parallel: {tp: 2}", "with 1 × 3 ranks"},
		{"min_nodes: 5, max_nodes: 7, procs_per_node: 2, parallel: {tp: 8}", "no size from 5 to 7 nodes fits"},
		{"nodes: 2, procs_per_node: 4, parallel: {tp: 8}, keep_within: {tp: node}", "a node has 4 ranks, but a tp group of 8 runs from rank 0 to rank 7"},
		{"min_nodes: 1, max_nodes: 9, procs_per_node: 4, parallel: {tp: 8}, keep_within: {tp: node}", "can never hold"},
		{"nodes: 3, procs_per_node: 4, parallel: {tp: 3}, keep_within: {tp: node}", "from rank 3 to rank 5"},
		{"nodes: 2, procs_per_node: 4, parallel: {tp: 4}, keep_within: {dp: node}", "from rank 0 to rank 4"},
		{"nodes: 1, keep_within: {tp: node}", "kinds of group are default_group"},
		{"nodes: 1, parallel: {}, keep_within: {tp: rack}", `keep_within.tp is "rack"`},
		{"nodes: 1, parallel: {}, keep_within: {tp: node, TP: node}", "twice"},
		{"nodes: 1, env: {1A: x}", `env name "1A"`},
		{"nodes: 1, env: {A;B: x}", `env name "A;B"`},
		{"nodes: 1, env: {RANK: 0}", "env cannot set RANK"},
		{`nodes: 1, env: {A: "\0"}`, "NUL"},
	} {
		if _, err := check(t, c.members); api.CodeOf(err) != api.CodeInvalid || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s gave %v; want %q", c.members, err, c.want)
		}
	}
}

func TestCheckRefusesWhatNoSmallFileCanSay(t *testing.T) {
	for want, spec := range map[string]api.JobSpec{
		"last_call is -1s": {LastCall: new(api.Duration(-time.Second))},
		"limit of 128 KiB": {Env: map[string]string{"A": strings.Repeat("x", 128<<10-2)}},
		"limit of 256 KiB": {Env: map[string]string{"A": strings.Repeat("\x01", 64<<10)}},
		"UTF-8":            {Env: map[string]string{"A": "\xff"}},
		"limit of 1 MiB":   {Select: api.Select{Names: "n" + strings.Repeat(",", 1<<20)}},
	} {
		spec.Name, spec.Nodes = "j", 1
		if _, err := Check(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q", err, want)
		}
	}
}

func TestCheckLeavesItsInputAlone(t *testing.T) {
	const text = "{name: j, nodes: 1, parallel: {order: TP-DP}, keep_within: {TP: Node}}"
	spec := parse(t, text)
	if _, err := Check(spec); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(parse(t, text), spec); diff != "" {
		t.Error(diff)
	}
}

func TestKindsAgreeWithGroups(t *testing.T) {
	for _, path := range examples(t) {
		spec, err := Read(path)
		if err != nil {
			t.Fatal(err)
		}
		m, err := groups.New(spec.Layout, 1024)
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		if got := groups.Layout.Kinds(spec.Layout); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(m.Kinds()))) {
			t.Errorf("%s has the kinds %q, not %q", path, m.Kinds(), got)
		}
	}
}

func TestCheckName(t *testing.T) {
	for _, name := range []string{"a", "7b", "Llama-3.1_x", strings.Repeat("a", 253)} {
		if err := CheckName("job", name); err != nil {
			t.Error(err)
		}
	}
	for _, name := range []string{"", "..", "-a", "_a", "a/b", "a b", "é", "a\n", strings.Repeat("a", 254)} {
		if err := CheckName("job", name); api.CodeOf(err) != api.CodeInvalid {
			t.Errorf("%q gave %v", name, err)
		}
	}
}
