package rankmap_test

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/cmd/coordctl/internal/rankmap"
	"github.com/rankcoord/rankcoord/groups"
)

// wantRefusal checks that an export fails before it has written anything.
func wantRefusal(t *testing.T, export func(io.Writer, api.Plan) error, p api.Plan, part string) {
	t.Helper()
	var out bytes.Buffer
	wantError(t, export(&out, p), part)
	if out.Len() > 0 {
		t.Errorf("wrote %q", &out)
	}
}

func TestProfilerMetadata(t *testing.T) {
	mesh := func(text string) groups.Layout {
		m, err := groups.ParseMesh(text)
		if err != nil {
			t.Fatal(err)
		}
		return groups.Layout{Meshes: []groups.Mesh{m}}
	}
	for name, c := range map[string]struct {
		layout             groups.Layout
		tp, pp, dp, cp, ep float64
	}{
		"megatron":   {moe(), 2, 2, 6, 1, 3},
		"none":       {groups.Layout{}, 1, 1, 24, 1, 1},
		"deepspeed":  {mesh("pipe=3,data=-1,model=2"), 2, 3, 4, 1, 1},
		"torchtitan": {mesh("dp_replicate=3,dp_shard=-1,cp=2,tp=2"), 2, 1, 6, 2, 1},
	} {
		t.Run(name, func(t *testing.T) {
			var out bytes.Buffer
			if err := rankmap.ProfilerMetadata(&out, c.layout, 24, 5); err != nil {
				t.Fatal(err)
			}
			var got struct {
				Args   map[string]any  `json:"distributed_args"`
				Groups json.RawMessage `json:"parallel_group_info"`
			}
			if err := json.Unmarshal(out.Bytes(), &got); err != nil {
				t.Fatal(err)
			}
			want := map[string]any{
				"tensor_model_parallel_size": c.tp, "pipeline_model_parallel_size": c.pp, "data_parallel_size": c.dp,
				"context_parallel_size": c.cp, "expert_model_parallel_size": c.ep, "sequence_parallel": false, "rank": 5.0, "world_size": 24.0,
			}
			if diff := cmp.Diff(want, got.Args); diff != "" {
				t.Errorf("distributed_args (-want +got):\n%s", diff)
			}
			var own strings.Builder
			if err := newMap(t, c.layout, 24, "ascend").WriteRank(&own, 5); err != nil || own.String() != string(got.Groups)+"\n" {
				t.Errorf("parallel_group_info is %s, want %s (%v)", got.Groups, &own, err)
			}
			wantAgreement(t, newMap(t, c.layout, 24, ""), out.Bytes())
		})
	}
	var out bytes.Buffer
	wantError(t, rankmap.ProfilerMetadata(&out, moe(), 13, 0), "does not fit")
	wantError(t, rankmap.ProfilerMetadata(&out, moe(), 12, 12), "no rank 12")
	if out.Len() > 0 {
		t.Errorf("wrote %q", &out)
	}
}

func TestHostfile(t *testing.T) {
	plan := func(name, address string) api.Plan {
		return api.Plan{Nodes: []api.PlanNode{{Name: "gpu2", Address: "192.0.2.2", Ranks: 8}, {Name: name, Address: address, FirstRank: 8, Ranks: 4}}}
	}
	for address, want := range map[string]string{
		"2001:db8::1": "192.0.2.2 slots=8\n2001:db8::1 slots=4\n",
		"192.0.2.2":   "gpu2 slots=8\ngpu1 slots=4\n",
		"":            "gpu2 slots=8\ngpu1 slots=4\n",
	} {
		var out strings.Builder
		if err := rankmap.Hostfile(&out, plan("gpu1", address)); err != nil || out.String() != want {
			t.Errorf("with address %q: got %q, %v; want %q", address, &out, err, want)
		}
	}
	for _, name := range []string{"a slots=9\nb", "-v", "a#b", ""} {
		wantRefusal(t, rankmap.Hostfile, plan(name, ""), "cannot go in a hostfile")
	}
	wantRefusal(t, rankmap.Hostfile, api.Plan{Job: "llama"}, `job "llama" has no nodes yet`)
}
