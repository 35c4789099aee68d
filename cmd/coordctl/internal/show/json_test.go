package show

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"
)

func randomText(r *rand.Rand) string {
	pieces := []string{`"`, `\`, `\\`, "<", ">", "&", `\u003c`, "{", "]", ",", ":", " ", "\n", "é", "\u2028", "a", strings.Repeat("x", chunk-1)}
	var text strings.Builder
	for range r.IntN(5) {
		text.WriteString(pieces[r.IntN(len(pieces))])
	}
	return text.String()
}

func randomValue(r *rand.Rand, depth int) any {
	switch r.IntN(2 + 2*min(depth, 1)) {
	case 0:
		return randomText(r)
	case 1:
		return []any{nil, true, -1.5, 7}[r.IntN(4)]
	case 2:
		list := []any{}
		for range r.IntN(4) {
			list = append(list, randomValue(r, depth-1))
		}
		return list
	default:
		object := map[string]any{}
		for range r.IntN(4) {
			object[randomText(r)] = randomValue(r, depth-1)
		}
		return object
	}
}

func TestJSONIsWhatTheEncoderWrites(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 300 {
		value := map[string]any{"value": randomValue(r, 4)}
		var sent, got, want bytes.Buffer
		server, direct := json.NewEncoder(&sent), json.NewEncoder(&want)
		server.SetIndent("", strings.Repeat("\t", i%2))
		direct.SetIndent("", "  ")
		direct.SetEscapeHTML(false)
		if server.Encode(value) != nil || direct.Encode(value) != nil {
			t.Fatal("cannot encode")
		}
		if err := JSON(&got, iotest.HalfReader(&sent), nil); err != nil || got.String() != want.String() {
			t.Fatalf("value %d: got %.300q and %v, want %.300q", i, &got, err, &want)
		}
	}
}

func TestJSONAddsAFieldToItems(t *testing.T) {
	var got, want bytes.Buffer
	err := JSON(&got, strings.NewReader(`{"ranks":[{"a":{"b":[]}},{"a":1},{"a":"}"}]}`), func(item int) string {
		return when(item != 1, fmt.Sprintf(`"pid": %d`, item))
	})
	_ = json.Indent(&want, []byte(`{"ranks":[{"a":{"b":[]},"pid":0},{"a":1},{"a":"}","pid":2}]}`+"\n"), "", "  ")
	if err != nil || got.String() != want.String() {
		t.Errorf("got %s and %v, want %s", &got, err, &want)
	}
}

func TestJSONRefusesWhatIsNotOneObject(t *testing.T) {
	for _, text := range []string{"", "<html>", `{"ranks":[{}`, `{"ranks":"}`, "{}{}", "{}}", "[]"} {
		var got bytes.Buffer
		if err := JSON(&got, strings.NewReader(text), nil); err == nil || got.Len() > 0 {
			t.Errorf("%q gave %q and %v", text, &got, err)
		}
	}
	if err := JSON(io.Discard, iotest.TimeoutReader(strings.NewReader("{}")), nil); err == nil {
		t.Error("a failed read went unnoticed")
	}
}
