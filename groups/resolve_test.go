package groups_test

import (
	"encoding/json"
	"testing"

	"github.com/rankcoord/rankcoord/groups"
)

func TestResolve(t *testing.T) {
	for name, test := range map[string]struct{ layout, want string }{
		"no layout": {`{}`, `null`},
		"a group of groups": {
			`{"meshes":[{"axes":["pp=2","dp=-1","cp=3"],"groups":{"batch":["dp"],"loss":["cp","batch"]}},{"axes":["all=-1"]}]}`,
			`[{"axes":["pp=2","dp=4","cp=3"],"groups":{"batch":["dp"],"loss":["dp","cp"]}},{"axes":["all=24"]}]`,
		},
		"Megatron's, in another order": {
			`{"parallel":{"tp":2,"pp":3,"ep":4,"etp":1,"order":"tp-ep-dp-cp-pp"}}`,
			`[{"axes":["pp=3","cp=1","dp=4","tp=2"],"groups":{"dp_cp":["cp","dp"]}},` +
				`{"axes":["pp=3","edp=2","ep=4","etp=1"],"groups":{"ep_dp":["edp"],"ep_tp":["etp"]}}]`,
		},
	} {
		var layout groups.Layout
		if err := json.Unmarshal([]byte(test.layout), &layout); err != nil {
			t.Fatal(err)
		}
		if got, err := json.Marshal(layout.Resolve(24)); err != nil || string(got) != test.want {
			t.Errorf("%s: got %s, %v, want %s", name, got, err, test.want)
		}
	}
}
