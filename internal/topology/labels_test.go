package topology

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func write(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestReadLabels(t *testing.T) {
	want := map[string]string{"example.com/Pool": `<b>"a"=#</b>`, "empty": "", "n": "010"}
	for _, content := range []string{
		"\uFEFF# by hand\r\n\r\n example.com/Pool\t= <b>\"a\"=#</b> \r\nempty=\r\nn='010'",
		"empty=\"\"\nexample.com/Pool=\"<b>\\\"a\\\"=#</b>\"\nn=\"010\"\n",
		`{"empty":"","example.com/Pool":"\u003cb>\"a\"=#</b>","n":"010"}`,
	} {
		if got, err := ReadLabels(write(t, "labels", content)); err != nil || !maps.Equal(got, want) {
			t.Errorf("%q gave %q, %v", content, got, err)
		}
	}
	for content, want := range map[string]string{
		"a=1\nb":       "labels:2: found text that is not KEY=VALUE",
		"a=two words":  "labels:1: found text",
		"a=b c d=e":    "labels:1: found text",
		"a= b=c":       "labels:1: cannot tell",
		"a=1;b=2":      "labels:1: cannot tell",
		"a='1'2":       "labels:1: the value",
		"a=1\na=2":     `labels:2: label "a" is repeated`,
		`a="1`:         "labels:1: the value",
		`{"a": {}}`:    `labels: a must be a single value`,
		`{"a b": "c"}`: `labels: label key "a b"`,
	} {
		if _, err := ReadLabels(write(t, "labels", content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v; want %q", content, err, want)
		}
	}
}

func TestSeveralLabelsOnALine(t *testing.T) {
	want := map[string]string{"pool": "a", "x/tier-0": "leaf1", "e": ""}
	for _, content := range []string{
		"pool=a   # comment, b=c\nx/tier-0 = 'leaf1' # it's\ne= # none",
		"e=,pool=a,x/tier-0=leaf1",
		"pool=a x/tier-0=leaf1\te=",
		`pool="a", x/tier-0=leaf1, e='',`,
	} {
		if got, err := parseLabelsFile("f", content); err != nil || !maps.Equal(got, want) {
			t.Errorf("%q gave %q, %v", content, got, err)
		}
	}
}

func TestParseLabels(t *testing.T) {
	if got, err := ParseLabels([]string{"A=b=c", "d=", "d="}); err != nil || !maps.Equal(got, map[string]string{"A": "b=c", "d": ""}) {
		t.Errorf("got %q, %v", got, err)
	}
	many := func(count, size int) (pairs []string) {
		for i := range count {
			pairs = append(pairs, fmt.Sprintf("k%d=%s", i, strings.Repeat("v", size)))
		}
		return pairs
	}
	for want, pairs := range map[string][]string{
		"not KEY=VALUE":           {"pool"},
		"printable":               {"=a"},
		"not UTF-8":               {"a=\xff"},
		"limit of 317":            {strings.Repeat("k", 318) + "=v"},
		"limit of 1024 bytes":     many(1, 1025),
		"1025 labels are more":    many(1025, 1),
		"than the limit of 64 Ki": many(65, 1024),
	} {
		if _, err := ParseLabels(pairs); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q", err, want)
		}
	}
}

func FuzzLabelsFile(f *testing.F) {
	f.Add([]byte("# c\na=\"b\\n\"\nc = 'd'"))
	f.Add([]byte(`{"a": "b"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		labels, err := parseLabelsFile("f", string(data))
		if err != nil {
			return
		}
		var lines []byte
		for key, value := range labels {
			if strings.ContainsAny(key[:1], "#{") {
				return // as a line, it would start a comment or an object
			}
			lines = fmt.Appendf(lines, "%s=%q\n", key, value)
		}
		if again, err := parseLabelsFile("f", string(lines)); err != nil || !maps.Equal(again, labels) {
			t.Fatalf("%q read back as %q, %v", labels, again, err)
		}
	})
}
