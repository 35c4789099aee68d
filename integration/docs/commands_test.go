//go:build linux

package docs

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

var update = flag.Bool("update", false, "write docs/commands.md")

const preface = "# Commands\n\nThis page is generated from `--help`, which also has examples. " +
	"Each command also takes its program's flags. `coordctl completion SHELL` prints shell completion.\n"

func TestCommandsPageIsWhatTheHelpSays(t *testing.T) {
	t.Parallel()
	r := reference{t: t, described: map[string]string{}}
	r.page.WriteString(preface)
	for _, program := range []string{"coordctl", "coordd", "coord-agent"} {
		r.add(program)
	}
	path := rig.Root("docs", "commands.md")
	if *update {
		rig.Must(t, os.WriteFile(path, []byte(r.page.String()), 0o644))
	}
	if diff := cmp.Diff(rig.Text(t, path), r.page.String()); diff != "" {
		t.Errorf("docs/commands.md is stale: run `go generate ./integration/docs` (-page +help):\n%s", diff)
	}
}

// These read the help as cobra lays it out.
var (
	helpSection = regexp.MustCompile(`(?m)^([A-Z][A-Za-z ]*):\n((?:  .*\n)+)`)
	helpFlag    = regexp.MustCompile(`(?m)^ +((?:-\w, )?(--\S+)(?: \S+)?)  +(.*)$`)
	// A command is listed by its name, and a topic after the program's.
	helpChild = regexp.MustCompile(`(?m)^  (?:coordctl )?(\S+)`)
	indented  = regexp.MustCompile(`(?m)(?:^  .*\n)+`)
)

// reference is the page so far.
type reference struct {
	t    *testing.T
	page strings.Builder
	// described has the command under which each flag, with its description, first appeared.
	described map[string]string
}

// add describes a program, a command or a help topic, and all that are beneath it.
func (r *reference) add(path ...string) {
	name := strings.Join(path, " ")
	argv := append(append([]string{rig.Binary(path[0])}, path[1:]...), "--help")
	about, usage, isCommand := strings.Cut(rig.Start(r.t, rig.Env(r.t), argv...).Succeed(), "\nUsage:\n")
	if !isCommand {
		name = path[0] + " help " + path[1]
	}
	var arguments, flags string
	var children [][]string
	for _, section := range helpSection.FindAllStringSubmatch("Usage:\n"+usage, -1) {
		switch title, text := section[1], section[2]; title {
		case "Usage":
			form, _, _ := strings.Cut(text, "\n")
			arguments = strings.TrimSpace(strings.NewReplacer(name, "", " [flags]", "", " [command]", "").Replace(form))
		case "Flags":
			flags = r.flags(name, text)
		case "Examples", "Global Flags":
		default:
			children = append(children, helpChild.FindAllStringSubmatch(text, -1)...)
		}
	}

	// A mere group of commands, such as `coordctl secret`, has nothing to say.
	if len(path) == 1 || len(children) == 0 {
		fmt.Fprintf(&r.page, "\n%s %s\n\n", strings.Repeat("#", min(len(path), 2)+1), name)
		if arguments != "" {
			fmt.Fprintf(&r.page, "`%s`: ", arguments)
		}
		about = strings.TrimSpace(about)
		if !strings.Contains(about, "\n") {
			about = strings.TrimSuffix(about, ".") + "."
		}
		r.page.WriteString(indented.ReplaceAllString(about+"\n", "```\n$0```\n") + flags)
	}
	for _, child := range children {
		// These two are cobra's own.
		if child[1] != "help" && child[1] != "completion" {
			r.add(append(path, child[1])...)
		}
	}
}

// flags lists a command's flags, and only names those that an earlier command has too.
func (r *reference) flags(command, help string) string {
	var own, rest string
	var earlier []string
	shared := map[string][]string{}
	for _, match := range helpFlag.FindAllStringSubmatch(help, -1) {
		name, line := match[2], fmt.Sprintf("- `%s`: %s\n", match[1], match[3])
		switch first := r.described[line]; {
		case name == "--help" || name == "--version":
		case first == "":
			r.described[line], own = command, own+line
		default:
			if shared[first] == nil {
				earlier = append(earlier, first)
			}
			shared[first] = append(shared[first], "`"+name+"`")
		}
	}
	for _, first := range earlier {
		rest += fmt.Sprintf("- As in [%s](#%s): %s\n", strings.TrimPrefix(first, "coordctl "), anchorOf(first), strings.Join(shared[first], ", "))
	}
	if own+rest == "" {
		return ""
	}
	return "\n" + own + rest
}
