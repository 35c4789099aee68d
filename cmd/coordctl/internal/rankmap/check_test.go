package rankmap_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankcoord/rankcoord/cmd/coordctl/internal/rankmap"
	"github.com/rankcoord/rankcoord/groups"
)

// moe gives rank 3 of 12 the groups tp 2-3, ep 1,3,5, dp 1,3,5, and pp and embd 3,9.
func moe() groups.Layout {
	return groups.Layout{Parallel: &groups.Parallel{TP: 2, PP: 2, EP: 3}}
}

func newMap(t testing.TB, l groups.Layout, world int, labels string) *groups.Map {
	t.Helper()
	m, err := groups.New(l, world)
	if err == nil {
		m, err = m.Relabel(labels)
	}
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want one with %q", err, part)
	}
}

func wantAgreement(t *testing.T, m *groups.Map, data []byte) {
	t.Helper()
	if differences, err := rankmap.Check(m, "f", data); err != nil || differences != nil {
		t.Errorf("%q: got %q, %v", data, differences, err)
	}
}

func TestCheckPassesPlannedMapsInEitherStyle(t *testing.T) {
	styles := []*groups.Map{newMap(t, moe(), 12, ""), newMap(t, moe(), 12, "ascend")}
	for _, built := range styles {
		for rank := range 12 {
			var data bytes.Buffer
			if err := built.WriteRank(&data, rank); err != nil {
				t.Fatal(err)
			}
			for _, plan := range styles {
				wantAgreement(t, plan, data.Bytes())
			}
		}
	}
}

func TestCheckTolerates(t *testing.T) {
	const tp = `{"group_name": "tp", "group_rank": 1, "global_ranks": [2, 3]}`
	m := newMap(t, moe(), 12, "")
	for name, text := range map[string]string{
		"a partial map with any keys": `{"pp_0": ` + tp + `}`,
		"a repeated label":            `{"a": ` + tp + `, "b": ` + tp + `}`,
		"an empty label":              `{"a": {"group_name": "", "group_rank": 0, "global_ranks": [3, 9]}}`,
		"PyTorch's labels": `{"0": {"group_name": "default_pg", "group_rank": 3, "global_ranks": [0,1,2,3,4,5,6,7,8,9,10,11]},
			"1": {"group_name": "undefined", "global_ranks": [2, 3]}}`,
		"other metadata": `{"ENV": {"A": "b"}, "parallel_group_info": {"group_name_5": ` + tp + `},
			"distributed_args": {"rank": 3, "sequence_parallel": true, "context_parallel_size": null}}`,
		"a map stored as text": `{"parallel_group_info": "{\"a\": {\"group_name\": \"tp\", \"group_rank\": 1, \"global_ranks\": [2, 3]}}"}`,
	} {
		t.Run(name, func(t *testing.T) { wantAgreement(t, m, []byte(text)) })
	}
}

func TestCheckKeepsALayoutsOwnMeaningOfAnOlderLabel(t *testing.T) {
	mesh, err := groups.ParseMesh("ep=2,exp=2")
	if err != nil {
		t.Fatal(err)
	}
	m := newMap(t, groups.Layout{Meshes: []groups.Mesh{mesh}}, 4, "")
	wantAgreement(t, m, []byte(`{"a": {"group_name": "exp", "group_rank": 0, "global_ranks": [0, 1]}}`))
}

func TestCheckNamesEachDifference(t *testing.T) {
	// Two good groups settle that the map is rank 3's.
	beside := func(group string) string {
		return `{"a": ` + group + `, "b": {"group_name": "tp", "group_rank": 1, "global_ranks": [2, 3]},
			"c": {"group_name": "pp", "group_rank": 0, "global_ranks": [3, 9]}}`
	}
	for name, c := range map[string]struct{ text, want string }{
		"a changed member": {
			beside(`{"group_name": "exp", "group_rank": 1, "global_ranks": [1, 3, 7]}`),
			`rank 3: "exp" group "a" has ranks [1,3,7], but the plan has [1,3,5] (missing [5]; extra [7])`,
		},
		"another rank's group": {
			beside(`{"group_name": "tp", "group_rank": 1, "global_ranks": [0, 1]}`),
			`rank 3: "tp" group "a" has ranks [0-1], but the plan has [2-3] (missing [2-3]; extra [0-1])`,
		},
		"another kind's members": {
			beside(`{"group_name": "cp", "group_rank": 1, "global_ranks": [1, 3, 5]}`),
			`rank 3: "cp" group "a" has ranks [1,3,5], but the plan has [3] (extra [1,5]); those are the ranks of dp, dp_cp, ep`,
		},
		"another order": {
			beside(`{"group_name": "tp", "group_rank": 0, "global_ranks": [3, 2]}`),
			`rank 3: "tp" group "a" has ranks [3,2], but the plan has [2-3] (out of order, or repeated)`,
		},
		"a wrong place": {
			beside(`{"group_name": "tp", "group_rank": 0, "global_ranks": [2, 3]}`),
			`rank 3: "tp" group "a" has group_rank 0, but this rank is at 1 in its global_ranks`,
		},
		"an unknown label, kept as text": {
			beside(`{"group_name": "x\u001b[2J", "group_rank": 0, "global_ranks": [3, 4]}`),
			`rank 3: "x\x1b[2J" group "a" has ranks [3-4], but the plan has no such kind of group`,
		},
		"no label and no match": {
			beside(`{"global_ranks": [3, 4]}`),
			`rank 3: unlabelled group "a" has ranks [3-4], which are those of none of this rank's planned groups`,
		},
		"a kind that leaves the rank out": {
			`{"a": {"group_name": "pos_embd", "group_rank": 1, "global_ranks": [3, 7]}}`,
			`rank 7: "pos_embd" group "a" has ranks [3,7], but the plan puts this rank in no such group`,
		},
		"a rank past the world": {
			`{"a": {"group_name": "tp", "group_rank": 0, "global_ranks": [12, 13]}}`,
			`rank 12: the plan has only ranks 0 to 11`,
		},
		"other arguments": {
			`{"distributed_args": {"rank": 3, "world_size": 16, "tensor_model_parallel_size": 2, "data_parallel_size": 4},
				"parallel_group_info": {"a": {"group_name": "tp", "global_ranks": [2, 3]}}}`,
			"rank 3: world_size is 16, but the plan has 12\nf: rank 3: data_parallel_size is 4, but the plan has 3",
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := rankmap.Check(newMap(t, moe(), 12, ""), "f", []byte(c.text))
			if diff := cmp.Diff(strings.Split("f: "+c.want, "\n"), got); err != nil || diff != "" {
				t.Errorf("error %v, differences (-want +got):\n%s", err, diff)
			}
		})
	}
}

func TestCheckKeepsLargeGroupsOnALine(t *testing.T) {
	m := newMap(t, groups.Layout{Parallel: &groups.Parallel{TP: 2}}, 4096, "")
	dp, err := m.Only("dp")
	if err != nil {
		t.Fatal(err)
	}
	var data bytes.Buffer
	if err := dp.WriteRank(&data, 0); err != nil {
		t.Fatal(err)
	}
	got, err := rankmap.Check(m, "f", bytes.Replace(data.Bytes(), []byte(",3000,"), []byte(",3001,"), 1))
	if err != nil || len(got) != 1 || len(got[0]) > 300 || !strings.HasSuffix(got[0], "… 2048 in all] (missing [3000]; extra [3001])") {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestCheckRefusesOtherFiles(t *testing.T) {
	for text, want := range map[string]string{
		``:                                  "no groups to check",
		`{}`:                                "no groups to check",
		`{"parallel_group_info": ""}`:       "no groups to check",
		`{"distributed_args": {"rank": 0}}`: "no groups to check",
		`{"a": `:                            "not valid JSON at byte 6",
		`[]`:                                "not a JSON object",
		`{"parallel_group_info": 1}`:        "parallel_group_info: not a JSON object",
		`{"distributed_args": 1}`:           "distributed_args: not a JSON object",
		`{"world_size": 1, "groups": []}`:   "lists every group",
		`{"a": {"group_name": "tp"}}`:       `"a" is not a group`,
		`{"a": {"global_ranks": ["0"]}}`:    `"a" is not a group`,
		`{"a": {"global_ranks": [0]}}`:      "cannot tell whose map",
	} {
		_, err := rankmap.Check(newMap(t, moe(), 12, ""), "rank3.json", []byte(text))
		wantError(t, err, "rank3.json: ")
		wantError(t, err, want)
	}
}

func FuzzCheck(f *testing.F) {
	f.Add([]byte(`{"a": {"group_name": "tp", "group_rank": 1, "global_ranks": [-2, 3]}}`))
	f.Add([]byte(`{"distributed_args": {"rank": 1}, "parallel_group_info": {"\n": {"global_ranks": []}}}`))
	f.Add([]byte("\xff\xfe{\x00}\x00"))
	m := newMap(f, moe(), 12, "")
	f.Fuzz(func(t *testing.T, data []byte) {
		differences, _ := rankmap.Check(m, "f", data)
		for _, d := range differences {
			if strings.ContainsFunc(d, func(r rune) bool { return r < ' ' }) {
				t.Errorf("%q is not one line of text", d)
			}
		}
	})
}

func TestCheckReadsQuotedSizes(t *testing.T) {
	check := func(size string) ([]string, error) {
		return rankmap.Check(newMap(t, moe(), 12, ""), "f", []byte(`{"distributed_args": {"rank": "3", "world_size": `+size+`},
			"parallel_group_info": {"g": {"group_name": "tp", "global_ranks": [2, 3]}}}`))
	}
	for _, size := range []string{`"16"`, "16.0"} {
		got, err := check(size)
		if diff := cmp.Diff([]string{"f: rank 3: world_size is 16, but the plan has 12"}, got); err != nil || diff != "" {
			t.Errorf("%s gave %v (-want +got):\n%s", size, err, diff)
		}
	}
	for _, size := range []string{`"many"`, "1.5", "true", "[12]", `"NaN"`} {
		_, err := check(size)
		wantError(t, err, "world_size must be a whole number")
	}
}
