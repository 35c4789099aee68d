package document

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/rankcoord/rankcoord/api"
)

func encodings(text string) map[string][]byte {
	wide := func(order binary.AppendByteOrder, text string) (data []byte) {
		for _, unit := range utf16.Encode([]rune(text)) {
			data = order.AppendUint16(data, unit)
		}
		return data
	}
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	return map[string][]byte{
		"UTF-8":        []byte(text),
		"CR":           []byte(strings.ReplaceAll(text, "\n", "\r")),
		"BOM and CRLF": []byte("\uFEFF" + crlf),
		"UTF-16LE":     wide(binary.LittleEndian, "\uFEFF"+crlf),
		"UTF-16BE":     wide(binary.BigEndian, "\uFEFF"+text),
	}
}

func TestText(t *testing.T) {
	const want = "café\n\n😀\n"
	for encoding, data := range encodings(want) {
		if got, err := Text("f", data); err != nil || got != want {
			t.Errorf("%s gave %q, %v", encoding, got, err)
		}
	}
	for data, want := range map[string]string{
		"a\x00:\x00":    "UTF-16 with no byte-order mark",
		"\x00a\x00:":    "UTF-16 with no byte-order mark",
		"caf\xe9":       "f: not UTF-8",
		"\uFEFFcaf\xe9": "f: not UTF-8",
	} {
		if got, err := Text("f", []byte(data)); api.CodeOf(err) != api.CodeInvalid || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %q, %v; want %q", data, got, err, want)
		}
	}
}

func TestReadFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	if _, err := ReadFile(path); api.CodeOf(err) != api.CodeInvalid {
		t.Errorf("a missing file gave %v", err)
	}
	for size, refused := range map[int]bool{api.MaxBodyBytes: false, api.MaxBodyBytes + 1: true} {
		if err := os.WriteFile(path, []byte(strings.Repeat("x", size)), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := ReadFile(path); refused != (err != nil) || refused && !strings.Contains(err.Error(), "limit of 1 MiB") {
			t.Errorf("%d bytes gave %v", size, err)
		}
	}
}
