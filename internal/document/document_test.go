package document

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/api"
)

// sketch writes a tree on one line.
func sketch(n *Node) string {
	var parts []string
	for _, child := range n.Children {
		part := sketch(child)
		if n.Kind == Map {
			part = child.Key + ":" + part
		}
		parts = append(parts, part)
	}
	switch n.Kind {
	case Map:
		return "{" + strings.Join(parts, " ") + "}"
	case List:
		return "[" + strings.Join(parts, " ") + "]"
	case Null:
		return "<" + n.Text + ">"
	}
	return n.Text
}

var formats = map[string]string{
	"f.yaml": "# a=b\nA: 1e3\nl:\n  - k: [a, true]\nm:\n  x.y: 1.50\n",
	"f.json": "\t{\"A\": 1e3,\n\t\"l\": [\n{\"k\": [\"a\", true]}],\n\"m\": {\n\"x.y\": 1.50}}",
	"f.toml": "# a: b\nA = 1e3\n[[l]]\nk = ['a', true]\n[m]\n\"x.y\" = 1.50\n",
}

func TestEveryFormatGivesOneTree(t *testing.T) {
	const want = "{A:1e3 l:[{k:[a true]}] m:{x.y:1.50}}"
	for file, text := range formats {
		for _, name := range []string{file, strings.ToUpper(file), "unnamed"} {
			if root, err := Parse(name, text); err != nil {
				t.Errorf("%s as %s: %v", file, name, err)
			} else if got := sketch(root); got != want {
				t.Errorf("%s as %s = %s", file, name, got)
			}
		}
	}
}

func TestParse(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"empty.json", " \n", "{}"},
		{"comments", "# nothing\n", "{}"},
		{"spelling", "a: 010\nb: on\nc: 0x1F\nd: 2001-01-01\ne: ~\nf:\ng: 'null'", "{a:010 b:on c:0x1F d:2001-01-01 e:<~> f:<> g:null}"},
		{"flow", "{a: 1, b: [2]}", "{a:1 b:[2]}"},
		{"equals in a value", "a: b=c", "{a:b=c}"},
		{"markers", "---\na: 1\n---\n", "{a:1}"},
		{"alias", "a: &x {k: 1}\nb: *x", "{a:{k:1} b:{k:1}}"},
		{"merge", "a: &x {k: 1, j: 1}\nb: {<<: [*x, {i: 3, j: 3}], k: 2}", "{a:{k:1 j:1} b:{k:2 j:1 i:3}}"},
		{"tabs around values", "a:\t1\t\nb: [\tx]\t# why\n", "{a:1 b:[x]}"},
		{"json.yaml", `{"a": "\/\ud83d\ude00", "b": null}`, "{a:/😀 b:<null>}"},
		{"table first", "# c\n[a.b]\nx = 1\n[a]\ny = 1_000", "{a:{b:{x:1} y:1_000}}"},
		{"numbers", "a = [1, {b = -0.50}, 2001-01-01 10:00:00Z, inf] # 2", "{a:[1 {b:-0.50} 2001-01-01 10:00:00Z inf]}"},
		{"dotted", "a.b = 1\na.c = {d.e = 2}", "{a:{b:1 c:{d:{e:2}}}}"},
		{"tables in lists", "[[m]]\n[m.g]\na = 1\n[[m]]\n[m.g]\na = 2", "{m:[{g:{a:1}} {g:{a:2}}]}"},
	} {
		if root, err := Parse(c.name, c.text); err != nil {
			t.Errorf("%s: %v", c.name, err)
		} else if got := sketch(root); got != c.want {
			t.Errorf("%s = %q, want %q", c.name, got, c.want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"f.toml", "a = 1\na = 3", "f.toml:2: not valid TOML: key a is already defined"},
		{"f", "a = 1\nb = on\nc = 1", "f:2: not valid TOML"},
		{"f.yaml", "a: 1\nb: c: d\n", "f.yaml: not valid YAML: line 2"},
		{"f", "a: 1\nb:\n\tc: 2", "line 3 is indented with a tab"},
		{"f", "a: 1\nb:\u00a02\nc: 3", "line 2 has a no-break space"},
		{"f", "{\"a\": 1,\n\"b\" 2}", "f:2: not valid JSON"},
		{"f.json", "{}\n{}", "f.json:2: not valid JSON"},
		{"f.json", "{\"a\":\n", "f.json:1: not valid JSON"},
		{"f", "a: 1\n---\nb: 2", "f:2: a second YAML document"},
		{"f", "[1, 2]", "f: found no keys"},
		{"f", "hello", "f: found no keys"},
	} {
		_, err := Parse(c.name, c.text)
		if api.CodeOf(err) != api.CodeInvalid || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q gave %v; want %q", c.text, err, c.want)
		}
	}
}

func TestLimitsHoldInLittleMemory(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	for _, c := range []struct{ name, text, want string }{
		{"bomb", bomb, "limit of 131072 values"},
		{"wide bomb", "a: &a " + strings.Repeat("x", 10000) + "\nb: [" + strings.Repeat("*a,", 1000) + "]", "4 MiB"},
		{"dense.yaml", "a: [" + strings.Repeat("1,", 200000) + "]", "values"},
		{"dense.toml", strings.Repeat("a.", 200000) + "a = 1", "limit of 16384 keys"},
		{"cycle", "a: &a [*a]", "32 levels"},
		{"abyss.yaml", strings.Repeat("[", 500000), "depth"},
		{"abyss.json", strings.Repeat("[", 500000), "depth"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Parse(c.name, c.text)
		runtime.ReadMemStats(&after)
		if api.CodeOf(err) == "" || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s gave %v; want %q", c.name, err, c.want)
		}
		if spent := after.TotalAlloc - before.TotalAlloc; spent > 32<<20 {
			t.Errorf("%s allocated %d MiB", c.name, spent>>20)
		}
	}
}

func FuzzParse(f *testing.F) {
	for name, text := range formats {
		f.Add(name, []byte(text))
	}
	f.Add("f", []byte("a: &x\n\t- |\n\t\tb\nc: {<<: {d: *x}}"))
	f.Add("f", []byte("[[a.b]]\nc = {d = [1, \"\"\"x\"\"\"]}\n[a.b.e]"))
	f.Fuzz(func(t *testing.T, name string, data []byte) {
		root, err := Parse(name, string(data))
		if err != nil && api.CodeOf(err) == "" || err == nil && root.Kind != Map {
			t.Fatalf("got %v, %v; want a map or an error with a code", root, err)
		}
	})
}
