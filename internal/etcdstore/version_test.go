package etcdstore

import "testing"

func TestOnlyVersionsWithSoundProgressNotificationsPass(t *testing.T) {
	for version, want := range map[string]bool{
		"3.3.27": false, "3.4.4": false, "3.4.30": false, "3.4.31": true, "3.4.100": true,
		"3.5.0": false, "3.5.12": false, "3.5.13": true, "3.6.0-rc.1": true, "3.10.0": true, "4.0.0": true,
		"": false, "unknown": false,
	} {
		if err := checkVersion(version); (err == nil) != want {
			t.Errorf("version %q: %v", version, err)
		}
	}
}

func TestTheEmbeddedEtcdIsNewEnough(t *testing.T) {
	f := newFixture(t)
	must(t, f.CheckVersion(t.Context(), f.client.Endpoints()[0]))
}
