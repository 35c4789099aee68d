package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/document"
)

type values struct {
	DataDir, Coordinator string
	Port                 int
	Verbose              bool
	Timeout, Interval    time.Duration
	Labels, Peers        []string
}

// apply parses args and applies the settings, with file as the content of COORD_CONFIG.
func apply(t *testing.T, file string, env map[string]string, args ...string) (values, *pflag.FlagSet, error) {
	t.Helper()
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "COORD_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("COORD_CONFIG", write(t, file))
	for name, value := range env {
		t.Setenv(name, value)
	}

	var v values
	flags := pflag.NewFlagSet("this", pflag.ContinueOnError)
	flags.String("config", "", "")
	flags.Bool("version", false, "")
	flags.StringVar(&v.DataDir, "data-dir", "default", "")
	flags.StringVar(&v.Coordinator, "coordinator", "", "")
	flags.IntVar(&v.Port, "port", 0, "")
	flags.BoolVar(&v.Verbose, "verbose", false, "")
	flags.Var((*document.DurationFlag)(&v.Timeout), "failure-timeout", "")
	flags.Var((*document.DurationFlag)(&v.Interval), "interval", "")
	flags.StringArrayVar(&v.Labels, "label", nil, "")
	flags.StringSliceVar(&v.Peers, "peers", nil, "")
	other := pflag.NewFlagSet("other", pflag.ContinueOnError)
	other.Int("elsewhere", 0, "")
	other.String("port", "", "")
	if err := flags.Parse(args); err != nil {
		t.Fatal(err)
	}
	err := ApplySettings(flags, other)
	return v, flags, err
}

func write(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "settings")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestApply(t *testing.T) {
	type env = map[string]string
	for _, c := range []struct {
		name, file string
		env        env
		args       []string
		want       values
	}{
		{name: "nothing", want: values{DataDir: "default"}},
		{
			name: "flags, then variables, then the file",
			file: "data_dir: file\ncoordinator: file\nport: 1\nlabel: [a=file]",
			env:  env{"COORD_DATA_DIR": "env", "COORD_COORDINATOR": "env", "COORD_PORT": "", "COORD_LABEL": "b=env"},
			args: []string{"--data-dir=flag"},
			want: values{DataDir: "flag", Coordinator: "env", Port: 1, Labels: []string{"b=env"}},
		},
		{
			name: "--config before its variable",
			file: "port: 1",
			args: []string{"--config", write(t, "port = 2")},
			want: values{DataDir: "default", Port: 2},
		},
		{
			name: "as people write",
			file: "\uFEFFData-Dir:\t/x \r\nPORT: '010'\r\nverbose: yes\r\nfailureTimeout: 10\r\ninterval: 2.5\r\npeers:\r\n",
			want: values{DataDir: "/x", Port: 10, Verbose: true, Timeout: 10 * time.Second, Interval: 2500 * time.Millisecond},
		},
		{
			name: "labels as a map",
			file: "labels: {Example.com/Pool: 010, b: 'x,y'}",
			want: values{DataDir: "default", Labels: []string{"Example.com/Pool=010", "b=x,y"}},
		},
		{
			name: "lists",
			file: `{"label": ["A=x,y"], "peers": "a, b", "coordinator": ["c", "d"]}`,
			want: values{DataDir: "default", Labels: []string{"A=x,y"}, Peers: []string{"a", "b"}, Coordinator: "c,d"},
		},
		{
			name: "variables",
			env:  env{"COORD_LABELS": "a=1, B=2", "COORD_INTERVAL": "3", "COORD_VERSION": "1.2"},
			want: values{DataDir: "default", Labels: []string{"a=1", "B=2"}, Interval: 3 * time.Second},
		},
		{name: "another command's key", file: "elsewhere: not even a number", want: values{DataDir: "default"}},
		{name: "bare seconds in a flag", args: []string{"--failure-timeout=5"}, want: values{DataDir: "default", Timeout: 5 * time.Second}},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, _, err := apply(t, c.file, c.env, c.args...)
			if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
				t.Errorf("error %v, -want +got:\n%s", err, diff)
			}
		})
	}
}

func TestChangedTellsWhatWasSet(t *testing.T) {
	_, flags, err := apply(t, "peers: [a]", map[string]string{"COORD_PORT": "0"})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]bool{"peers": true, "port": true, "config": true, "data-dir": false} {
		if flags.Changed(name) != want {
			t.Errorf("Changed(%s) is not %v", name, want)
		}
	}
}

func TestErrorsNameTheSource(t *testing.T) {
	for _, c := range []struct{ file, variable, value, want string }{
		{file: "port: 1\ndatadri: x", want: `settings:2: unknown key "datadri"; the nearest valid key is "data_dir"`},
		{file: "data_dir: a\ndata-dir: b", want: `settings:2: key "data-dir" is repeated`},
		{file: "label: [a=1]\nlabels: [b=2]", want: `settings:2: key "labels" repeats its singular`},
		{file: "\nport: 2.5", want: `settings:2: port must be a whole number, not "2.5"`},
		{file: "\ninterval: soon", want: `settings:2: invalid argument "soon"`},
		{file: "data_dir: {a: b}", want: "settings:1: data_dir must be a single value, not a map"},
		{file: "config: more.yaml", want: `unknown key "config"`},
		{variable: "COORD_FAILURE_TIMEOUT", value: "soon", want: `COORD_FAILURE_TIMEOUT: invalid argument "soon"`},
		{variable: "COORD_PORT", value: "x", want: `COORD_PORT: the value must be a whole number`},
		{variable: "COORD_CONFIG", value: filepath.Join(t.TempDir(), "absent"), want: "cannot read the settings file"},
	} {
		env := map[string]string{}
		if c.variable != "" {
			env[c.variable] = c.value
		}
		if _, _, err := apply(t, c.file, env); api.CodeOf(err) != api.CodeInvalid || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v; want %q", err, c.want)
		}
	}
}

func TestPluralsAreEnglish(t *testing.T) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	meshes := flags.StringArray("mesh", nil, "")
	t.Setenv("COORD_MESHES", "dp=2")
	if err := ApplySettings(flags); err != nil || len(*meshes) != 1 {
		t.Errorf("got %q, %v", *meshes, err)
	}
}
