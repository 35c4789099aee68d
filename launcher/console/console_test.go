package console

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestWriters(t *testing.T) {
	// A step is the writer's letter and then its text, or its letter alone to close it.
	for name, test := range map[string]struct {
		a     Writer
		steps []string
		want  string
	}{
		"a line waits for its end":     {steps: []string{"aone ", "btwo\n", "aand a half\n"}, want: "two\none and a half\n"},
		"close ends the last line":     {steps: []string{"aone", "a", "btwo\n", "b"}, want: "one\ntwo\n"},
		"bars draw over each other":    {steps: []string{"a\r10%", "a\r20%", "b5%\r"}, want: "\r10%\r5%\r"},
		"a line does not erase a bar":  {steps: []string{"a10%\r", "bnews\n"}, want: "10%\r\nnews\n"},
		"each line has the prefix":     {a: Writer{Prefix: "[0]"}, steps: []string{"ax\ny\r\nz", "a\r", "a\n"}, want: "[0]x\n[0]y\r\n[0]z\r\n"},
		"an eager prompt shows":        {a: Writer{Eager: true, Prefix: "[0]"}, steps: []string{"a(Pdb) ", "a3\n"}, want: "[0](Pdb) 3\n"},
		"an open line is never shared": {a: Writer{Eager: true}, steps: []string{"a(Pdb) ", "bnews\n"}, want: "(Pdb) \nnews\n"},
		"keep chooses lines": {
			a:     Writer{Keep: func(line []byte) bool { return bytes.Contains(line, []byte("loss")) }},
			steps: []string{"astep\nlo", "ass 1\nstep\n"}, want: "loss 1\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var out bytes.Buffer
			stream := NewStream(&out)
			test.a.stream = stream
			writers := map[byte]*Writer{'a': &test.a, 'b': stream.Writer()}
			for _, step := range test.steps {
				if w := writers[step[0]]; len(step) == 1 {
					w.Close()
				} else {
					fmt.Fprint(w, step[1:])
				}
			}
			if out.String() != test.want {
				t.Errorf("got %q, want %q", out.String(), test.want)
			}
		})
	}
}

func TestPrompts(t *testing.T) {
	// A step is the writer's letter and then its text, or a dot for a pause.
	for name, test := range map[string]struct {
		steps []string
		want  string
	}{
		"a print in two writes stays whole": {[]string{"aone", "btwo\n", "a\n"}, "two\none\n"},
		"a prompt shows, and what is typed": {[]string{"a(Pdb) ", ".", "ap"}, "(Pdb) p"},
		"each worker's prompt shows":        {[]string{"aa? ", ".", "bb? ", "."}, "a? \nb? "},
		"a slow line is not repeated":       {[]string{"aone ", ".", "atwo\n"}, "one two\n"},
		"a broken line is repeated whole":   {[]string{"aone ", ".", "bnews\n", "atwo ", ".", "athree\n"}, "one \nnews\ntwo \none two three\n"},
		"bars draw over each other":         {[]string{"a\r10%", ".", "b\r11%", ".", "a\r20%", "."}, "\r10%\r\r11%\r\r20%"},
		"a bar does not erase a prompt":     {[]string{"a(Pdb) ", ".", "b\r11%", "."}, "(Pdb) \n\r11%"},
		"nor a prompt a bar":                {[]string{"b\r11%", ".", "a(Pdb) ", "."}, "\r11%\n(Pdb) "},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var out bytes.Buffer
				stream := NewStream(&out)
				writers := map[byte]*Writer{'a': {stream: stream, Prompts: true}, 'b': {stream: stream, Prompts: true}}
				for _, step := range test.steps {
					if step == "." {
						time.Sleep(2 * promptAfter)
					} else {
						fmt.Fprint(writers[step[0]], step[1:])
					}
				}
				stream.cursor.mu.Lock()
				defer stream.cursor.mu.Unlock()
				if out.String() != test.want {
					t.Errorf("got %q, want %q", out.String(), test.want)
				}
			})
		})
	}
}

func TestLinesStayWholeHoweverTheyAreCut(t *testing.T) {
	const writers, lines = 4, 200
	var out bytes.Buffer
	stream := NewStream(&out)
	var all sync.WaitGroup
	for i := range writers {
		all.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(i)))
			w, text := stream.Writer(), strings.Repeat(strings.Repeat(fmt.Sprint(i), 100)+"\n", lines)
			for text != "" {
				n := min(len(text), 1+random.IntN(300))
				fmt.Fprint(w, text[:n])
				text = text[n:]
			}
		})
	}
	all.Wait()
	for i := range writers {
		if got := strings.Count(out.String(), strings.Repeat(fmt.Sprint(i), 100)+"\n"); got != lines {
			t.Errorf("writer %d has %d whole lines, want %d", i, got, lines)
		}
	}
}

func TestAnEndlessLineIsNotHoarded(t *testing.T) {
	var out bytes.Buffer
	fmt.Fprint(NewStream(&out).Writer(), strings.Repeat("x", maxLine))
	if out.Len() != maxLine {
		t.Errorf("%d bytes were written, want %d", out.Len(), maxLine)
	}
}

func TestPairTakesTurnsOnlyOnOneFile(t *testing.T) {
	dir := t.TempDir()
	open := func(name string) *os.File {
		file, err := os.Create(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { file.Close() })
		return file
	}
	if out, errs := NewPair(open("a"), open("a")); out.cursor != errs.cursor {
		t.Error("two streams to one file do not take turns")
	}
	if out, errs := NewPair(open("a"), open("b")); out.cursor == errs.cursor {
		t.Error("streams to two files can block each other")
	}
}
