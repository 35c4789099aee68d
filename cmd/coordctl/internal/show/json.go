package show

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
)

// listDepth is that of the items in {"name": [ITEM, ...]}.
const listDepth = 3

var errNotJSON = errors.New("it is not one whole JSON object")

// JSON copies a coordinator's JSON object from r to w, laid out as the rest of coordctl's JSON is.
// It holds one string at a time, and is several times faster than decoding, or than json.Indent.
//
// If the object has a list of objects, extra may give each of them a last field, such as `"pid": 7`, or "" for none.
func JSON(w io.Writer, r io.Reader, extra func(item int) string) error {
	in, p := bufio.NewReaderSize(r, chunk), indenter{extra: extra}
	for {
		// Up to a quote, the text is all inside a string or all outside.
		text, err := in.ReadSlice('"')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) && !errors.Is(err, io.EOF) {
			return err
		}
		if p.quoted {
			p.addQuoted(text)
		} else if !p.addUnquoted(text) {
			return errNotJSON
		}
		if errors.Is(err, io.EOF) {
			break
		}
		if len(p.out) >= chunk && !p.quoted {
			if _, err := w.Write(p.out); err != nil {
				return err
			}
			p.out = p.out[:0]
		}
	}
	if p.depth != 0 || p.last != '}' {
		return errNotJSON
	}
	_, err := w.Write(append(p.out, '\n'))
	return err
}

// chunk is about how many bytes JSON reads and writes at a time.
const chunk = 64 << 10

type indenter struct {
	out   []byte
	depth int
	last  byte // of those outside strings, but for spaces
	// quoted is set inside a string, which began at out[start].
	quoted bool
	start  int

	extra func(int) string
	items int
}

func (p *indenter) addUnquoted(text []byte) (ok bool) {
	for _, c := range text {
		if c == ' ' || c == '\n' || c == '\r' || c == '\t' {
			continue
		}
		if p.depth == 0 && (c != '{' || p.last != 0) {
			return false
		}
		opened, closes := p.last == '{' || p.last == '[', c == '}' || c == ']'
		if closes {
			p.endItem()
			p.depth--
		}
		if opened != closes || p.last == ',' { // an empty object or list stays on its line
			p.newLine()
		}
		p.out, p.last = append(p.out, c), c
		switch c {
		case '{', '[':
			p.depth++
		case ':':
			p.out = append(p.out, ' ')
		case '"':
			p.quoted, p.start = true, len(p.out)
		}
	}
	return true
}

func (p *indenter) endItem() {
	if p.depth != listDepth || p.extra == nil {
		return
	}
	if field := p.extra(p.items); field != "" {
		p.out = append(p.out, ',')
		p.newLine()
		p.out = append(p.out, field...)
	}
	p.items++
}

func (p *indenter) newLine() {
	p.out = append(p.out, '\n')
	for range p.depth {
		p.out = append(p.out, "  "...)
	}
}

// forHTML undoes the escapes that coordinators add for browsers.
var forHTML = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

func (p *indenter) addQuoted(text []byte) {
	p.out = append(p.out, text...)
	inside, ends := bytes.CutSuffix(p.out[p.start:], []byte{'"'})
	if bytes.IndexByte(inside, '\\') < 0 {
		p.quoted = !ends
		return
	}
	backslashes := len(inside) - len(bytes.TrimRight(inside, `\`))
	if p.quoted = !ends || backslashes%2 == 1; !p.quoted {
		p.out = append(p.out[:p.start], forHTML.Replace(string(inside))+`"`...)
	}
}
