package placement

import (
	"slices"
	"testing"
)

func TestByNearness(t *testing.T) {
	tests := []struct {
		name, plan, candidates string
		want                   []int
	}{
		{"no topology is name order", "-", "- - -", []int{0, 1, 2}},
		{"no candidates", "a", "", nil},
		{"no plan keeps leaves together", "", "a b a b", []int{0, 2, 1, 3}},
		{"domain, leaf, spine, the rest", "s/a@x", "t/c s/b s/a s/a@x", []int{3, 2, 1, 0}},
		{"any of the plan's nodes counts", "s/a t/b", "s/c t/b s/a", []int{2, 1, 0}},
		{"a domain stays together across leaves", "s/a", "s/a@x s/a@y s/b@x s/b@z", []int{0, 2, 1, 3}},
	}
	for _, tt := range tests {
		if got := ByNearness(cluster(1, tt.plan), spares(1, tt.candidates)); !slices.Equal(got, tt.want) {
			t.Errorf("%s: got %v, want %v", tt.name, got, tt.want)
		}
	}
}
