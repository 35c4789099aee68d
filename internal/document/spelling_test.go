package document

import (
	"testing"
	"time"
)

func scalar(text string) *Node { return &Node{Kind: Scalar, Key: "k", Text: text} }

func TestInt(t *testing.T) {
	for text, want := range map[string]int{"4": 4, " 4\t": 4, "0": 0, "00": 0, "010": 10, "08": 8, "10.0": 10, "100": 100, "0_10": 10, "-01": -1, "+2": 2, "1_024": 1024, "0x10": 16} {
		if got, err := scalar(text).Int(); err != nil || got != want {
			t.Errorf("Int of %q = %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "2.5", "1e3", "four", "1 2", "99999999999999999999"} {
		if got, err := scalar(text).Int(); err == nil {
			t.Errorf("Int of %q = %d", text, got)
		}
	}
}

func TestBool(t *testing.T) {
	for text, want := range map[string]bool{"True": true, " on": true, "1": true, "NO": false, "false": false} {
		if got, err := scalar(text).Bool(); err != nil || got != want {
			t.Errorf("Bool of %q = %v, %v", text, got, err)
		}
	}
	if _, err := scalar("maybe").Bool(); err == nil {
		t.Error("maybe passed for a boolean")
	}
}

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"10": 10 * time.Second, "2.5": 2500 * time.Millisecond, "0": 0, " 10 S ": 10 * time.Second,
		"1m 30s": 90 * time.Second, "1.5µs": 1500,
	} {
		if got, err := ParseDuration(text); err != nil || got != want {
			t.Errorf("ParseDuration(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "-1", "-1s", "1m30", "1 0s", "soon", "inf", "1e3", "10000000000"} {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("ParseDuration(%q) = %v", text, got)
		}
	}
}

func TestNearest(t *testing.T) {
	valid := []string{"name", "nodes", "procs_per_node", "role"}
	for word, want := range map[string]string{"Procs-Per-Node": "procs_per_node", "procsPerNode": "procs_per_node", "NODES": "nodes"} {
		if got, exact := Nearest(word, valid); got != want || !exact {
			t.Errorf("Nearest(%q) = %q, %v", word, got, exact)
		}
	}
	for word, want := range map[string]string{"node": "nodes", "nnodes": "nodes", "nproc_per_node": "procs_per_node", "procs": "procs_per_node", "namex": "name"} {
		if got, exact := Nearest(word, valid); got != want || exact {
			t.Errorf("Nearest(%q) = %q, %v; want %q", word, got, exact, want)
		}
	}
}
