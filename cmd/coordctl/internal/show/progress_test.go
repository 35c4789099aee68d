package show

import (
	"strings"
	"testing"
)

func TestLogGetsOnlyChanges(t *testing.T) {
	var out strings.Builder
	line := NewProgress(&out)
	for _, text := range []string{"1 of 4", "1 of 4", "2 of\x1b[2J\n4"} {
		line.Set(text)
	}
	line.Clear()
	if want := "1 of 4\n2 of\\x1b[2J; 4\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}

func TestTerminalHasEveryWrappedRowErased(t *testing.T) {
	var out strings.Builder
	line := &Progress{w: &out, width: func() int { return 4 }}
	line.Set("1234")
	line.Set("123456789")
	line.Clear()
	line.Clear()
	if want := "1234\n\r\x1b[1A\x1b[J123456789\n\r\x1b[3A\x1b[J"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}
