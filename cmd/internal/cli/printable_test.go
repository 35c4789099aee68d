package cli

import "testing"

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		`café "×" \ 节点`:    `café "×" \ 节点`,
		"a\x1b[31m\tb\r\n": `a\x1b[31m\tb\r\n`,
		"\u009b\u202e":     `\u009b\u202e`,
		"\xff\uFFFD":       "\\xff\uFFFD",
	} {
		if got := Printable(text); got != want {
			t.Errorf("Printable(%q) = %s, want %s", text, got, want)
		}
	}
}
