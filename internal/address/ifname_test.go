package address

import (
	"net/netip"
	"testing"
)

func TestInterfacesNamedForNCCLAndGlooAreHeeded(t *testing.T) {
	at := netip.MustParseAddr
	own := []assigned{{at("127.0.0.1"), "lo"}, {at("172.17.0.1"), "docker0"}, {at("192.0.2.1"), "eth0"}, {at("10.0.0.1"), "eth1"}, {at("10.1.0.1"), "ib0"}}
	for _, test := range []struct{ nccl, gloo, want string }{
		{"", "", "eth0"},
		{"eth", "", "eth0"},
		{"ib", "", "ib0"},
		{"=ib", "", "eth0"},
		{"=eth1,wlan0", "", "eth1"},
		{"^docker,lo", "", "eth0"},
		{"^=eth0,docker0", "", "eth1"},
		{"", "eth1", "eth1"},
		{"", "ib", "eth0"},
		{"ib0", "eth1", "ib0"},
		{"bond", "eth1", "eth1"},
		{"lo", "lo", "eth0"},
	} {
		env := map[string]string{"NCCL_SOCKET_IFNAME": test.nccl, "GLOO_SOCKET_IFNAME": test.gloo}
		if got := interfaceOf(own, heedInterfaces(own, at("192.0.2.1"), func(name string) string { return env[name] })); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}
