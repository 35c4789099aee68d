package jobfile

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/groups"
)

func parse(t *testing.T, text string) api.JobSpec {
	t.Helper()
	spec, err := Parse("job", []byte(text))
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return spec
}

// everything sets every field, with no regard for which go together.
var everything = api.JobSpec{
	Name: "j", Nodes: 1, MinNodes: 2, MaxNodes: 3, LastCall: new(api.Duration(1500 * time.Millisecond)), Spares: 4,
	ProcsPerNode: 5, DevicesPerProc: 6, Device: "gpu:0,1", DeviceIDs: api.ByUUID, AllowBusy: true,
	Select: api.Select{Names: "gpu[01-08]", Labels: map[string]string{"a.b/C": " <x> "}},
	Layout: groups.Layout{
		Parallel: &groups.Parallel{TP: 1, PP: 2, CP: 3, DP: 4, EP: 5, ETP: 6, Order: "tp-dp", Instances: 7, HCP: []int{8, 9}},
		Meshes:   []groups.Mesh{{Axes: []groups.Axis{{Name: "dp", Size: -1}}, Groups: map[string][]string{"G": {"dp"}}}},
	},
	KeepWithin: map[string]string{"tp": "node"}, Framework: api.JAX, Role: "r", MaxRestarts: new(0), HangTimeout: "auto",
	Env: map[string]string{"a": "null", "A": " \r\n\t😀\u2028", "E": ""},
}

func TestEveryFieldIsReadBack(t *testing.T) {
	for _, v := range []any{everything, everything.Select, *everything.Parallel, everything.Meshes[0]} {
		for field, value := range reflect.ValueOf(v).Fields() {
			if value.IsZero() {
				t.Errorf("this test does not set %T.%s", v, field.Name)
			}
		}
	}
	checkReadsBack(t, everything)
	checkReadsBack(t, api.JobSpec{Layout: groups.Layout{Parallel: &groups.Parallel{}}})
}

func checkReadsBack(t *testing.T, spec api.JobSpec) {
	t.Helper()
	encoded, err := json.Marshal(spec)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(spec, parse(t, string(encoded))); diff != "" {
		t.Errorf("%s read back differently:\n%s", encoded, diff)
	}
}

func TestSpellingsReadTheSame(t *testing.T) {
	for _, same := range [][]string{
		{"procs_per_node: 10", "Procs-Per-Node:\t'10'\r\n", "procsPerNode: 010", `{"PROCS_PER_NODE": " 10"}`, "\uFEFFprocs-per-node = 10"},
		{"last_call: 10s", "last_call: 10", `last_call = 10.0`, `{"last_call": 10}`},
		{"allow_busy: true", "allow_busy: Yes"},
		{"", "nodes:\nparallel: ~\nmax_restarts: null\nenv: {}"},
		{"parallel: {tp: 2, cp: 8, hcp: [2, 4]}", "parallel: tp=2,cp=8,hcp=2x4", "parallel:\n  TP: 2\n  cp: 8\n  hcp: 2x4"},
		{
			"meshes: [{axes: [dp=-1, tp=2], groups: {all: [dp, tp]}}]",
			"meshes: dp=-1,tp=2,all=dp+tp",
			"meshes:\n  axes: dp=-1, tp = 2\n  groups:\n    all: dp, tp",
			"[[meshes]]\naxes = ['dp=-1', 'tp=2']\ngroups.all = ['dp', 'tp']",
		},
		{"select: {names: 'a,b', labels: {K.x: v}}", "select: {Names: [a, b], labels: [K.x=v]}"},
	} {
		for _, text := range same[1:] {
			if diff := cmp.Diff(parse(t, same[0]), parse(t, text)); diff != "" {
				t.Errorf("%q differs from %q:\n%s", text, same[0], diff)
			}
		}
	}
}

func TestEnvKeepsItsSpelling(t *testing.T) {
	got := parse(t, "env:\n  a: 010\n  A: 1e3\n  Mixed_Case: on\n  N: null\n  E:\n  Q: ' x '\n  F: 1.10").Env
	want := map[string]string{"a": "010", "A": "1e3", "Mixed_Case": "on", "N": "null", "E": "", "Q": " x ", "F": "1.10"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	want = map[string]string{"A": "1e3", "F": "3.10", "H": "0x1F", "B": "true"}
	for _, text := range []string{"[env]\nA = 1e3\nF = 3.10\nH = 0x1F\nB = true", `{"env": {"A": 1e3, "F": 3.10, "H": "0x1F", "B": true}}`} {
		if diff := cmp.Diff(want, parse(t, text).Env); diff != "" {
			t.Errorf("%q:\n%s", text, diff)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"name: a\nnproc_per_node: 8":      `job:2: unknown key "nproc_per_node"; the nearest valid key is "procs_per_node"`,
		"select:\n  label: {a: b}":        `job:2: unknown key "label"; the nearest valid key is "labels"`,
		"parallel:\n  tp: 2\n  etpp: 2":   `job:3: unknown key "etpp"; the nearest valid key is "etp"`,
		"min_nodes: 1\nMin-Nodes: 2":      `job:2: key "Min-Nodes" is repeated; keep either this or the other "min_nodes"`,
		"nodes: 2.5":                      `job:1: nodes must be a whole number, not "2.5"`,
		"name: [a]":                       "job:1: name must be a single value, not a list",
		"last_call: soon":                 "job:1: last_call: \"soon\" is not a duration",
		"parallel: {tp: 0}":               "job:1: tp is 0",
		"parallel: tp=two":                "job:1: parallel: ",
		"select: gpu01":                   "job:1: select must be a map",
		"meshes:\n- axes: {tp: 2}":        "job:2: axes must be a list",
		"meshes:\n- axes:\n  - tp":        "job:3: axes: ",
		"env: {A: [1]}":                   "job:1: A must be a single value",
		"env: [A=1, A=2]":                 `job:1: key "A" is repeated`,
		`{"nodes": 1, "nodes": 2}`:        `job: key "nodes" is repeated`,
		`{"env": {"A": 1, "A": 2}}`:       `job: key "A" is repeated`,
		"meshes:\n- groups: {g: a, g: b}": `job:2: key "g" is repeated`,
		"nodez = 1":                       `job: unknown key "nodez"`,
		"select: {<<: 1}":                 `job:1: unknown key "<<"`,
		"name: {{ name }}":                "job:1: name must be a single value",
		"env: [hunter2]":                  "job:1: each item of env must be NAME=VALUE",
	} {
		if _, err := Parse("job", []byte(text)); api.CodeOf(err) != api.CodeInvalid || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q gave %v; want %q", text, err, want)
		}
	}
}

func TestReadStandardInput(t *testing.T) {
	f, err := os.Open("../../configs/jobs/finetune.toml")
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	defer func(stdin *os.File) { os.Stdin = stdin }(os.Stdin)
	os.Stdin = f
	if spec, err := Read("-"); err != nil || spec.Name != "finetune" {
		t.Errorf("got %+v, %v", spec, err)
	}
}

func examples(tb testing.TB) []string {
	tb.Helper()
	paths, err := filepath.Glob("../../configs/jobs/*")
	if err != nil || len(paths) == 0 {
		tb.Fatalf("found no examples (%v)", err)
	}
	return paths
}

func TestShippedExamples(t *testing.T) {
	for _, path := range examples(t) {
		spec, err := Read(path)
		if err == nil {
			_, err = Check(spec)
		}
		if err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func FuzzParseAndCheck(f *testing.F) {
	for _, path := range examples(f) {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		spec, err := Parse("job", data)
		if err == nil {
			spec, err = Check(spec)
		}
		if err != nil {
			if api.CodeOf(err) == "" {
				t.Fatalf("%v has no code", err)
			}
			return
		}
		if again, err := Check(spec); err != nil || !cmp.Equal(again, spec) {
			t.Fatalf("a second check gave %v:\n%s", err, cmp.Diff(spec, again))
		}
		checkReadsBack(t, spec)
	})
}

func TestAnEmptyValueDoesNotWidenTheJob(t *testing.T) {
	for _, text := range []string{
		`select: {names: ""}`, "select: {names: []}", "select:\n  Names:", `{"select": {"names": null}}`, "select: {names: [' ']}",
		"procs_per_node: 0", "devices_per_proc: '0'",
	} {
		if _, err := Parse("f", []byte(text)); err == nil || !strings.Contains(err.Error(), "leave it out") {
			t.Errorf("%q gave %v", text, err)
		}
	}
}
