package model

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestWhichRankAnIDIsGiven(t *testing.T) {
	var ids WorkerIDs
	for _, step := range []struct {
		why        string
		id         string
		generation int64
		ranks      int
		want       int
	}{
		{"the first id", "a", 1, 3, 0},
		{"the second id", "b", 1, 3, 1},
		{"a rank that nobody has had comes first", "c", 2, 3, 2},
		{"an id that comes back keeps its rank", "a", 2, 3, 0},
		{"the id that has been away longest gives way", "d", 3, 3, 1},
		{"so does the next", "e", 3, 3, 0},
		{"an id that has given way is a new one", "a", 3, 3, 2},
		{"no id of this generation gives way", "c", 3, 3, -1},
		{"an id whose rank is gone is a new one", "a", 4, 2, 0},
	} {
		var got int
		if got, ids = ids.Place(step.id, step.generation, step.ranks); got != step.want {
			t.Fatalf("%s: %s got local rank %d, want %d", step.why, step.id, got, step.want)
		}
	}
}

func TestNoTwoIDsOfAGenerationShareARank(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var ids WorkerIDs
	for generation := int64(1); generation < 500; generation++ {
		ranks, holders, given := 1+random.IntN(4), map[int]string{}, map[string]int{}
		for range random.IntN(12) {
			id := strconv.Itoa(random.IntN(7))
			var got int
			got, ids = ids.Place(id, generation, ranks)
			had, asked := given[id]
			switch {
			case asked && got != had, got >= ranks, !asked && holders[got] != "", got < 0 && len(given) < ranks:
				t.Fatalf("generation %d, of %d ranks: %s got %d after %v", generation, ranks, id, got, given)
			case got >= 0:
				holders[got], given[id] = id, got
			}
		}
	}
}
