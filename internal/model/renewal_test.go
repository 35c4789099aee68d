package model

import "testing"

func TestAHeadCoversOnlyTheSharesThatItRenews(t *testing.T) {
	head := &Head{UID: "u", Outline: Outline{Generation: 5}, Renews: Renewal{Of: 4, Except: []int{1, 3}}}
	at := func(generation int64) Outline { return Outline{Generation: generation} }
	for name, c := range map[string]struct {
		share Share
		want  int64
	}{
		"an unchanged seat":   {Share{UID: "u", Outline: at(4), NodeRank: 2}, 5},
		"a changed seat":      {Share{UID: "u", Outline: at(4), NodeRank: 3}, 4},
		"an older generation": {Share{UID: "u", Outline: at(3)}, 3},
		"a later generation":  {Share{UID: "u", Outline: at(6)}, 6},
		"a released share":    {Share{UID: "u", Outline: at(4), Released: true}, 4},
		"another job's":       {Share{UID: "v", Outline: at(4)}, 4},
	} {
		if got := c.share.Under(head).Generation; got != c.want {
			t.Errorf("%s comes to generation %d, want %d", name, got, c.want)
		}
	}
}

func TestAShareKeepsItsRollCallUntilTheNextOrANewGeneration(t *testing.T) {
	share := &Share{Outline: Outline{Generation: 4}, RollCall: 7}
	for want, head := range map[int64]*Head{
		7: {Outline: Outline{Generation: 4}},
		9: {Outline: Outline{Generation: 4}, RollCall: 9},
		0: {Outline: Outline{Generation: 5}, Renews: Renewal{Of: 4}},
	} {
		if got := share.Under(head).RollCall; got != want {
			t.Errorf("under %+v it has roll call %d, want %d", head, got, want)
		}
	}
}
