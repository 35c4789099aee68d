//go:build unix

package cmdline

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestProgram(t *testing.T) {
	for line, want := range map[string]string{
		"src/train.py,--lr,1":                      "train.py",
		"/venv/bin/python3.12,-u,-W,ignore,a/t.py": "t.py",
		"python,-um,pkg.train,x.py":                "pkg.train",
		"env,A=/b,./train,x":                       "train",
		"bash,-e,run.sh,3":                         "run.sh",
		"sh,-c,exec ./train --shard 3":             "train",
		"bash,-lc,cd /x && python a.py 3 | tee l":  "a.py",
		"sh,-c,echo a; sleep 1":                    inline("sh", "echo a; sleep 1"),
		"sh,-c,python -c 'import a'":               inline("sh", "python -c 'import a'"),
		"python,-c,print(1)":                       inline("python", "print(1)"),
		"sh,-c, ":                                  inline("sh", " "),
		"python,-m":                                "python",
	} {
		if got := program(strings.Split(line, ",")); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestDigestFollowsEveryArgumentButPythonsPath(t *testing.T) {
	of := func(args ...string) string { return describeCommand(args, false).Digest }
	long := strings.Repeat("x", 2*maxLine)
	switch {
	case of("/a/python3", "t.py") != of("python", "t.py"):
		t.Error("the interpreter's path matters")
	case of("t.py", "a b") == of("t.py", "a", "b"), of(long, "1", long) == of(long, "2", long):
		t.Error("two commands have one digest")
	}
}

func TestLineIsQuotedAndShort(t *testing.T) {
	if got, want := describeCommand([]string{"pkg", "it's", "", "--a=$b"}, true).Line, `python -m pkg 'it'\''s' '' '--a=$b'`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	got := describeCommand([]string{"t.py", strings.Repeat("x", 9999), "end"}, false).Line
	if len(got) > maxLine+8 || !strings.HasPrefix(got, "t.py x") || !strings.HasSuffix(got, "x end") {
		t.Errorf("got %s", got)
	}
}

func TestAnonymous(t *testing.T) {
	check(t, func(l *Launch) string { return fmt.Sprint(l.Anonymous) }, map[string]string{
		"--nnodes 2 --rdzv-endpoint a t.py":             "true",
		"COORD_JOB=x --nnodes 2 t.py":                   "true",
		"COORD_JOB=x --nnodes 2 --coordinator c t.py":   "false",
		"--nnodes 2 --rdzv-endpoint a --rdzv-id x t.py": "false",
		"--nnodes 2 --node-rank 1 t.py":                 "false",
		"-f job.yaml t.py":                              "false",
		inStep + "t.py":                                 "false",
	})
}

func TestWorkerFlagsStandAlone(t *testing.T) {
	workplace(t)
	var f WorkerFlags
	set := pflag.NewFlagSet("work", pflag.ContinueOnError)
	f.Add(set)
	if err := set.Parse([]string{"--log_dir", "logs", "-m", "pkg", "--tee", "1"}); err != nil {
		t.Fatal(err)
	}
	w, err := f.Resolve(set.Args(), func(name string) string { return map[string]string{"PET_TEE": "3", "PET_NNODES": "x"}[name] })
	if got, want := fmt.Sprintln(w.Args, w.Logs.Dir, w.Logs.Tee.All, err), "[python3 -u -m pkg --tee 1] logs 3 <nil>\n"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
