package amd

import "testing"

func FuzzProperties(f *testing.F) {
	f.Add("location_id 2561\ngfx_target_version 90402\n")
	f.Fuzz(func(t *testing.T, text string) {
		if _, partition := (kfdNode{props: parseProperties(text)}).location(); partition < 0 || partition > 7 {
			t.Errorf("partition %d", partition)
		}
	})
}
