package topology

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/internal/document"
)

const exampleConf = "\uFEFF# top first, as many sites write it\r\n" +
	"SwitchName=core Switches=spine[1-2],edge\r\n" +
	"switchname = spine1\tSWITCHES = leaf1, leaf2  LinkSpeed=100\r\n" +
	"Switch-Name=spine2 Switches=\"leaf2\"\r\n" +
	"SwitchName=leaf1 Nodes=gpu[01-02],\\\r\n  both # a comment\r\n" +
	"SwitchName=leaf2 Nodes=gpu03,both\r\n" +
	"SwitchName=edge Nodes=login\r\n" +
	"SwitchName=island Nodes=lone"

func TestReadConf(t *testing.T) {
	conf, err := ReadConf(write(t, "topology.conf", exampleConf))
	if err != nil {
		t.Fatal(err)
	}
	for node, want := range map[string]string{
		"gpu01":             "core/spine1/leaf1",
		"gpu02.example.com": "core/spine1/leaf1",
		"gpu03":             "core/spine[1-2]/leaf2",
		"both":              "core/spine[1-2]/leaf[1-2]",
		"login":             "core/edge/edge",
		"lone":              "island",
		"gpu1":              "",
	} {
		if got := slashed(conf.Path(node)); got != want {
			t.Errorf("Path(%s) = %q, want %q", node, got, want)
		}
	}
	if got := (*Conf)(nil).Path("gpu01"); got != nil {
		t.Errorf("a nil Conf gave %q", got)
	}
}

func TestBlocks(t *testing.T) {
	conf, err := parseConf("f", "BlockName=b1 Nodes=n[1-18]\nBlockName=spare\nBlockSizes=18,36\n")
	if got := slashed(conf.Path("n18")); err != nil || got != "b1..spare/b1" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestConfRefuses(t *testing.T) {
	chain := "SwitchName=s0 Nodes=n"
	for i := range maxTiers {
		chain += fmt.Sprintf("\nSwitchName=s%d Switches=s%d", i+1, i)
	}
	for _, c := range []struct{ text, want string }{
		{"\nSwitchName=a Node=n1", `f:2: unknown key "Node"; the nearest valid key is "Nodes"`},
		{"SwitchName=a \\\n Nodes=n1\nSwitchName=b Nodes=n2 nodes=n3", `f:3: key "nodes" is repeated`},
		{"SwitchName=a Nodes=n1\nSwitchName=a Nodes=n2", `f:2: switch "a" is repeated`},
		{"Nodes=n1", "f:1: a line needs one SwitchName"},
		{"SwitchName= Nodes=n1", "f:1: a switch has no name"},
		{"SwitchName=s[1-2] Nodes=n1", "not the name of one switch"},
		{"include more.conf", "f:1: cannot read the included file"},
		{"SwitchName=a Nodes=n1 Switches=b", "both Nodes and Switches"},
		{"SwitchName=a Switches=b", `f:1: switch "a" lists "b", which no SwitchName defines`},
		{"SwitchName=a Switches=b\nSwitchName=b Switches=a", `f:1: switch "a" is below itself: a/b/a`},
		{"SwitchName=a Nodes=n[1-99999999]", "limit of 65536"},
		{chain, "limit of 16 tiers"},
	} {
		if _, err := parseConf("f", c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q gave %v; want %q", c.text, err, c.want)
		}
	}
}

func TestConfBoundsItsWork(t *testing.T) {
	full := fabric{links: maxLinks}
	if err := full.define(document.Pos{}, "SwitchName=a Nodes=n1"); err == nil || !strings.Contains(err.Error(), "limit of 262144") {
		t.Errorf("one link too many gave %v", err)
	}
	tired := fabric{steps: maxSteps}
	for _, statement := range []string{"SwitchName=a Nodes=n1", "SwitchName=b Switches=a"} {
		if err := tired.define(document.Pos{}, statement); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := tired.paths(); err == nil || !strings.Contains(err.Error(), "too many different routes") {
		t.Errorf("one step too many gave %v", err)
	}
}

func FuzzConf(f *testing.F) {
	f.Add([]byte("SwitchName=a Nodes=n[1-2],\\\n n3 # c\nSwitchName=b Switches=\"a\""))
	f.Add([]byte("BlockName=b Nodes=n[1-4]\nBlockSizes=4"))
	f.Fuzz(func(t *testing.T, data []byte) {
		conf, err := parseConf("f", string(data))
		if err != nil {
			return
		}
		for node, path := range conf.paths {
			if len(path) == 0 || len(path) > maxTiers || slices.Contains(path, "") {
				t.Fatalf("%s has the path %q", node, path)
			}
		}
	})
}
