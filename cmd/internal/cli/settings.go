package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"

	"github.com/rankcoord/rankcoord/internal/document"
)

const configFlag = "config"

// ApplySettings sets, and marks as Changed, each of the parsed flags that was not given
// but has a variable or a key in the file: --data-dir has COORD_DATA_DIR and
// data_dir. A flag that takes a list also answers to its plural, as --label does
// to labels. An empty variable counts as unset.
//
// The file may also have keys for the flags in known, such as those of a
// program's other commands; they are ignored. Any other key is an error.
// Errors name the variable, or the file and line, and have an api.Code.
func ApplySettings(flags *pflag.FlagSet, known ...*pflag.FlagSet) error {
	all := collect(append([]*pflag.FlagSet{flags}, known...))
	fromFile, err := readConfig(flags, all)
	if err != nil {
		return err
	}
	// The file's values reach viper as opaque nodes: it would otherwise fold the
	// case of labels, split them at dots and forget their lines.
	layers := viper.New()
	if err := layers.MergeConfigMap(fromFile); err != nil {
		return fmt.Errorf("cannot merge the settings file: %w", err)
	}
	for _, s := range all {
		if flags.Lookup(s.flag.Name) != s.flag || s.flag.Changed {
			continue
		}
		value, err := s.lookup(layers)
		if err == nil && value != nil {
			err = set(flags, s.flag, value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A setting is a flag and the names that it has in variables and files.
type setting struct {
	flag  *pflag.Flag
	names []string
}

// collect lists the settings of the flag sets. Of two flags with one name, the first counts.
func collect(sets []*pflag.FlagSet) []setting {
	var all []setting
	taken := map[string]bool{configFlag: true, "help": true, "version": true}
	for _, flags := range sets {
		flags.VisitAll(func(flag *pflag.Flag) {
			if name := keyOf(flag.Name); !taken[name] {
				taken[name] = true
				all = append(all, setting{flag: flag, names: []string{name}})
			}
		})
	}
	for i, s := range all {
		if name := s.names[0]; takesList(s.flag) && !strings.HasSuffix(name, "s") && !taken[plural(name)] {
			all[i].names = append(s.names, plural(name))
		}
	}
	return all
}

func plural(name string) string {
	if strings.HasSuffix(name, "sh") || strings.HasSuffix(name, "ch") || strings.HasSuffix(name, "x") {
		return name + "es"
	}
	return name + "s"
}

func keyOf(flagName string) string { return strings.ReplaceAll(flagName, "-", "_") }

func variableOf(key string) string { return "COORD_" + strings.ToUpper(key) }

// lookup returns the setting's value in the highest layer that has one, or nil.
func (s setting) lookup(layers *viper.Viper) (*document.Node, error) {
	key := s.names[0]
	source := ""
	for _, name := range s.names {
		if err := layers.BindEnv(key, variableOf(name)); err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", variableOf(name), err)
		}
		if source == "" && os.Getenv(variableOf(name)) != "" {
			source = variableOf(name)
		}
	}
	switch value := layers.Get(key).(type) {
	case string:
		return &document.Node{Pos: document.Pos{File: source}, Kind: document.Scalar, Key: "the value", Text: value}, nil
	case *document.Node:
		return value, nil
	}
	return nil, nil
}

// readConfig returns the *document.Node of each setting that the file has, by its first name.
func readConfig(flags *pflag.FlagSet, all []setting) (map[string]any, error) {
	path, err := configPath(flags)
	if err != nil || path == "" {
		return nil, err
	}
	data, err := document.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the settings file: %w", err)
	}
	root, err := document.Parse(path, data)
	if err != nil {
		return nil, err
	}
	values := make(map[string]any)
	keys := make(document.Keys)
	for _, s := range all {
		for _, name := range s.names {
			keys[name] = func(n *document.Node) error {
				if first, ok := values[s.names[0]].(*document.Node); ok {
					return n.Errorf("key %q repeats %q on line %d; keep one", n.Key, first.Key, first.Line)
				}
				values[s.names[0]] = n
				return nil
			}
		}
	}
	return values, root.Decode(keys)
}

func configPath(flags *pflag.FlagSet) (string, error) {
	flag, variable := flags.Lookup(configFlag), strings.TrimSpace(os.Getenv(variableOf(configFlag)))
	if flag == nil {
		return variable, nil
	}
	if !flag.Changed && variable != "" {
		return variable, flags.Set(configFlag, variable)
	}
	return flag.Value.String(), nil
}

// SettingsHelp tells a program's users where its settings come from.
const SettingsHelp = "Each flag can also be a variable, as COORD_SECRET_FILE is --secret-file, or a key in the --config file.\n" +
	"A flag wins over a variable, and a variable over the file."

// AddConfigFlag adds the --config that ApplySettings reads.
func AddConfigFlag(flags *pflag.FlagSet) {
	flags.String(configFlag, "", "a YAML, JSON or TOML `FILE` of settings")
}
