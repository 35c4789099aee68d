package cmdline

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/workerenv"
)

// maxLine bounds the command line that is stored with a job.
const maxLine = 1 << 10

// describeCommand describes args, which name a module first if module is set.
func describeCommand(args []string, module bool) api.Command {
	if module {
		args = slices.Concat([]string{"python", "-m"}, args)
	}
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = shellWord(arg)
	}
	line := strings.Join(words, " ")
	if len(line) > maxLine {
		line = line[:maxLine/2] + " ... " + line[len(line)-maxLine/2:]
	}
	c := api.Command{Line: strings.ToValidUTF8(line, "?"), Program: strings.ToValidUTF8(fmt.Sprintf("%.200s", program(args)), "?")}
	// Nodes may keep the same Python in different places.
	if isPython(args[0]) {
		args = slices.Concat([]string{"python"}, args[1:])
	}
	c.Digest = digest(args)
	return c
}

// digest can join the arguments with NUL because none can hold it.
func digest(args []string) string {
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(strings.Join(args, "\x00"))))
}

func shellWord(arg string) string {
	if matches(`^[\w@%+=:,./-]+$`, arg) {
		return arg
	}
	return workerenv.Quote(arg)
}

func matches(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }

func isPython(name string) bool {
	return matches(`^(python|pypy)[\d.]*t?(\.exe)?$`, filepath.Base(name))
}

// program names what args run, looking through env, an interpreter and its options.
func program(args []string) string {
	name := filepath.Base(args[0])
	python, shell := isPython(name), matches(`^(ba|da|k|z)?sh$`, name)
	if len(args) > 1 && (name == "env" || name == "exec" || matches(`^\w+=`, args[0])) && !strings.HasPrefix(args[1], "-") {
		return program(args[1:])
	}
	for i := 1; i < len(args) && (python || shell); i++ {
		switch arg, more := args[i], i+1 < len(args); {
		case !strings.HasPrefix(arg, "-"):
			return filepath.Base(arg)
		case python && matches(`^-[a-z]*m$`, arg) && more:
			return args[i+1]
		case python && matches(`^-[a-z]*c$`, arg) && more:
			return inline("python", args[i+1])
		case shell && matches(`^-[a-z]*c$`, arg) && more:
			return shellProgram(args[i+1])
		case matches(`^-([WX]|[a-z]*o)$`, arg):
			i++ // the option's value
		}
	}
	return name
}

// shellProgram names what a shell's text runs: its only command, or else the
// last Python in it, since what surrounds that mostly sets up and logs.
func shellProgram(text string) string {
	var commands []string
	for _, command := range strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(";&|\n", r) }) {
		if strings.TrimSpace(command) != "" {
			commands = append(commands, command)
		}
	}
	for _, command := range slices.Backward(commands) {
		words := strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(command))
		if slices.Contains(words, "-c") {
			break // quoted text inside the text, which only a shell can split
		}
		if i := slices.IndexFunc(words, isPython); len(words) > 0 && (i >= 0 || len(commands) == 1) {
			return program(words[max(i, 0):])
		}
	}
	return inline("sh", text)
}

// inline names a program that is given as text, and so differs with its text.
func inline(interpreter, text string) string {
	return fmt.Sprintf("%s -c (%.8s)", interpreter, digest([]string{text}))
}
