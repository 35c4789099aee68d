package supervise

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/sys/unix"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/workerenv"
	"github.com/rankcoord/rankcoord/launcher/console"
	"github.com/rankcoord/rankcoord/launcher/standby"
)

// interpreter is Python itself, and not a version manager's slow wrapper of it.
var interpreter = sync.OnceValues(exec.Command("python3", "-c", "import sys; print(sys.executable, end='')").Output)

// scenario is a file of testdata/warm, unpacked. It has main.py, stand-ins for libraries in
// site-packages, and in later/ the files that change while the standby waits. Its comment has:
//
//	ahead: NAME...   the libraries that the second generation must not load itself
//	says: TEXT       the one thing that the user must be told; without it, nothing
//	then: NAME=VALUE a variable that only the second generation has
//	run: ARG...      Python's arguments, if not main.py
type scenario struct {
	*testing.T
	dir    string
	fields map[string]string
	later  []txtar.File
	log    bytes.Buffer
}

func unpack(t *testing.T, file string) *scenario {
	archive, err := txtar.ParseFile(file)
	must(t, err)
	s := &scenario{T: t, dir: t.TempDir(), fields: map[string]string{"run": "DIR/main.py -x 1"}}
	for line := range strings.Lines(string(archive.Comment)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		s.fields[name] = value
	}
	for _, f := range archive.Files {
		if name, later := strings.CutPrefix(f.Name, "later/"); later {
			s.later = append(s.later, txtar.File{Name: name, Data: f.Data})
		} else {
			s.write(f)
		}
	}
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// write makes each Python file tell of its having run.
func (s *scenario) write(f txtar.File) {
	path := filepath.Join(s.dir, f.Name)
	if strings.HasSuffix(path, ".py") {
		f.Data = fmt.Appendf(slices.Clip(f.Data), "with open(%q, 'a') as _f: _f.write(__name__ + ' ')\n", s.dir+"/ran")
	}
	must(s.T, os.MkdirAll(filepath.Dir(path), 0o777))
	must(s.T, os.WriteFile(path, f.Data, 0o600))
}

// ran returns the modules that have run since it was last called.
func (s *scenario) ran() []string {
	text, _ := os.ReadFile(s.dir + "/ran")
	must(s.T, os.WriteFile(s.dir+"/ran", nil, 0o600))
	return strings.Fields(string(text))
}

func (s *scenario) starter() *Starter {
	python, err := interpreter()
	must(s.T, err)
	base := []string{"PYTHONPATH=" + s.dir + "/site-packages:" + s.dir + "/editable", "PYTHONDONTWRITEBYTECODE=1", "DIR=" + s.dir}
	return &Starter{
		Path: string(python), Args: append([]string{string(python), "-u"}, strings.Fields(strings.ReplaceAll(s.fields["run"], "DIR", s.dir))...),
		Environ: func(a api.Assignment) []string { return workerenv.Apply(base, a) },
		Stdout:  console.NewStream(new(bytes.Buffer)), Stderr: console.NewStream(new(bytes.Buffer)),
	}
}

func (s *scenario) assignments(generation int64) []api.Assignment {
	env := map[string]string{"RANK": "0", "WORLD_SIZE": "2", "OMP_NUM_THREADS": "1", "MASTER_PORT": fmt.Sprint(1000 + generation), "COORD_GENERATION": fmt.Sprint(generation)}
	if name, value, ok := strings.Cut(s.fields["then"], "="); ok && generation > 1 {
		env[name] = value
	}
	return []api.Assignment{{Generation: generation, LocalWorldSize: 1, Env: env}}
}

// seen is all that shows of a run from outside.
type seen struct {
	Status         int
	Stdout, Stderr string
}

func (s *scenario) run(starter *Starter, generation int64) (seen, *Group) {
	var stdout, stderr bytes.Buffer
	starter.Stdout, starter.Stderr = console.NewPair(&stdout, &stderr)
	g, err := starter.Start(s.assignments(generation))
	must(s.T, err)
	exit := <-g.Exits()
	finish(s.T, g)
	console.Flush(false, starter.Stdout, starter.Stderr)
	return seen{exit.Status, stdout.String(), stderr.String()}, g
}

func (s *scenario) keepStandbys() (*Starter, *Standbys) {
	starter := s.starter()
	b := starter.KeepStandbys(slog.New(slog.NewTextHandler(&s.log, nil)))
	s.Cleanup(b.Close)
	b.Want(true)
	return starter, b
}

// await tends the standbys, as if the workers had long been under way, until a condition holds.
func (s *scenario) await(b *Standbys, what string, holds func() bool) {
	s.Helper()
	for poll, deadline := time.Tick(10*time.Millisecond), time.Now().Add(90*time.Second); ; {
		b.mu.Lock()
		b.read()
		b.grewAt = time.Time{}
		held, log := holds(), s.log.String()
		b.mu.Unlock()
		if held {
			return
		} else if (<-poll).After(deadline) {
			s.Fatalf("still waiting for %s\n%s", what, log)
		}
		b.tend()
	}
}

func (s *scenario) awaitReady(b *Standbys) {
	s.await(b, "a standby", func() bool {
		if b.crew == nil {
			return b.records[0].Memory == 0
		}
		// Other tests keep the CPUs busy.
		_ = unix.SchedSetAttr(b.crew.PIDs()[0], &unix.SchedAttr{}, 0)
		_ = os.WriteFile(fmt.Sprintf("/proc/%d/autogroup", b.crew.PIDs()[0]), []byte("0"), 0)
		return b.crew.Journals[0].Ready == strings.Count(b.records[0].Record, "\n")
	})
}

func TestAScriptCannotTellAWarmStartFromAColdOne(t *testing.T) {
	t.Parallel()
	files, _ := filepath.Glob("testdata/warm/*.txtar")
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			t.Parallel()
			s := unpack(t, file)
			starter, b := s.keepStandbys()
			first, _ := s.run(starter, 1)
			if first.Stdout == "" {
				t.Fatalf("the script shows nothing: %s", first.Stderr)
			}
			s.ran()
			s.awaitReady(b)
			for _, name := range s.ran() {
				if !strings.HasPrefix(name, "lib") {
					t.Errorf("the standby has run the user's %s", name)
				}
			}
			for _, f := range s.later {
				s.write(f)
			}

			warm, g := s.run(starter, 2)
			wasWarm, loaded := g.Warm(), s.ran()
			cold, _ := s.run(s.starter(), 2)
			if diff := cmp.Diff(cold, warm); diff != "" {
				t.Errorf("the starts differ (-cold +warm):\n%s", diff)
			}
			ahead := slices.DeleteFunc(s.ran(), func(name string) bool { return slices.Contains(loaded, name) })
			if slices.Sort(ahead); strings.Join(ahead, " ") != s.fields["ahead"] {
				t.Errorf("%q were imported ahead, want %q", ahead, s.fields["ahead"])
			}
			b.mu.Lock()
			defer b.mu.Unlock()
			log := regexp.MustCompile(".*"+readyMessage+".*\n").ReplaceAllString(s.log.String(), "")
			if says := s.fields["says"]; !strings.Contains(log, says) || says == "" && log != "" {
				t.Errorf("the user was told %q, want %q", log, says)
			}
			if len(ahead) > 0 && wasWarm == strings.Contains(log, standby.ColdStart) || len(ahead) == 0 && wasWarm {
				t.Errorf("Warm() = %v, with %q imported ahead", wasWarm, ahead)
			}
		})
	}
}

func TestAStandbyYieldsToTheJobAndMayDie(t *testing.T) {
	t.Parallel()
	s := unpack(t, "testdata/warm/process.txtar")
	starter, b := s.keepStandbys()
	s.run(starter, 1)
	var pid int
	s.await(b, "a standby", func() bool {
		if b.crew != nil {
			pid = b.crew.PIDs()[0]
		}
		return pid != 0
	})
	score, _ := os.ReadFile(fmt.Sprintf("/proc/%d/oom_score_adj", pid))
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	const policyField, batch, idle = 40, "3", "5"
	if policy := strings.Fields(string(stat))[policyField]; string(score) != "1000\n" || policy != idle && policy != batch {
		t.Errorf("the standby has oom_score_adj %q and scheduling policy %s", score, policy)
	}

	must(t, syscall.Kill(pid, syscall.SIGKILL))
	s.await(b, "word of its death", func() bool { return strings.Contains(s.log.String(), "next start will be cold") })
	if second, g := s.run(starter, 2); second.Status != 0 || g.Warm() {
		t.Errorf("after the standby's death came %+v, and warm is %v", second, g.Warm())
	}
	s.awaitReady(b)
	if third, g := s.run(starter, 3); third.Status != 0 || !g.Warm() {
		t.Errorf("the generation after that gave %+v, and warm is %v", third, g.Warm())
	}
}

func TestASpareStopsShortOfALibraryThatReadsTheRank(t *testing.T) {
	t.Parallel()
	s := unpack(t, "testdata/warm/rank_stays.txtar")
	member, teacher := s.keepStandbys()
	s.run(member, 1)
	s.awaitReady(teacher)
	var lesson api.Lesson
	select {
	case lesson = <-teacher.Lessons():
	default:
		t.Fatal("rank 0 has taught nothing")
	}

	spare, b := s.keepStandbys()
	b.Learn(api.Lesson{Command: "another", Record: lesson.Record}, s.assignments(1))
	if len(b.records) > 0 {
		t.Error("the spare has learnt from another command")
	}
	b.Learn(lesson, s.assignments(1))
	s.awaitReady(b)
	s.ran()
	s.fields["then"] = "RANK=1"
	if got, g := s.run(spare, 2); got.Stdout != "1\n" || !g.Warm() {
		t.Errorf("the spare's worker gave %+v, and warm is %v", got, g.Warm())
	}
	if ran := s.ran(); !slices.Equal(ran, []string{"librank", "__main__"}) {
		t.Errorf("the spare's worker ran %q itself", ran)
	}
}
