package model

import (
	"strconv"
	"testing"
)

func TestATouchedThatNobodyReadsStopsGrowing(t *testing.T) {
	var touched Touched
	for i := range mostTouched + 2 {
		touched.Node(strconv.Itoa(i))
	}
	if !touched.All || len(touched.Nodes) > 0 {
		t.Errorf("All is %v, with %d nodes", touched.All, len(touched.Nodes))
	}
}
