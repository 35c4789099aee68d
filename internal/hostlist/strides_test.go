package hostlist

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestStridesRoundTrip(t *testing.T) {
	if got := Strides([]int{0, 8, 16, 24, 25, 30, 31, 32, 2, 1}); got != "0-24:8,25,30-32,2,1" {
		t.Errorf("got %q", got)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		ints := random.Perm(20)[:random.IntN(20)]
		slices.Sort(ints[:random.IntN(len(ints)+1)])
		if got, err := ParseStrides(Strides(ints), 20); err != nil || !slices.Equal(got, ints) {
			t.Fatalf("%v came back as %v, %v", ints, got, err)
		}
	}
}

func TestParseStridesRefusesWhatIsNoList(t *testing.T) {
	for _, text := range []string{"8", "-1", "3-1", "0-4:0", "0-7,0", "x", "0-9223372036854775807"} {
		if got, err := ParseStrides(text, 8); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}
