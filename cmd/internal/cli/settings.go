package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"

	"github.com/rankcoord/rankcoord/internal/document"
)

// SettingsHelp tells a daemon's users where its settings come from.
const SettingsHelp = `For variables and --config, see "coordctl help settings".`

const configFlag = "config"

// AddConfigFlag adds the --config that ApplySettings reads.
func AddConfigFlag(flags *pflag.FlagSet) {
	flags.String(configFlag, "", "a YAML, JSON or TOML `FILE` of settings")
}

// ApplySettings sets, and marks as Changed, each of the parsed flags that was not
// given but has a variable or a key in the file: --data-dir has COORD_DATA_DIR and
// data_dir. A flag that takes a list also answers to its plural, as --label does
// to labels. An empty variable counts as unset.
//
// The file may also have keys for the flags in known, such as those of a
// program's other commands; they are ignored. Any other key is an error.
// Errors name the variable or the file, and have an api.Code.
func ApplySettings(flags *pflag.FlagSet, known ...*pflag.FlagSet) error {
	layers := viper.NewWithOptions(viper.EnvKeyReplacer(strings.NewReplacer("-", "_")))
	layers.SetEnvPrefix("COORD")
	layers.AutomaticEnv()
	err := layers.BindPFlags(flags)
	keys := keysOf(append([]*pflag.FlagSet{flags}, known...))
	for key, flag := range keys {
		err = cmp.Or(err, layers.BindEnv(flag.Name, variableOf(key))) // for the plurals
	}

	inFile := make(map[string]document.Pos)
	if path := strings.TrimSpace(layers.GetString(configFlag)); err == nil && path != "" {
		var values map[string]any
		values, err = readSettings(path, flags, keys, inFile)
		err = cmp.Or(err, layers.MergeConfigMap(values))
	}

	flags.VisitAll(func(flag *pflag.Flag) {
		if err == nil && !flag.Changed && layers.IsSet(flag.Name) && flag.Name != "help" && flag.Name != "version" {
			err = set(flags, flag, layers.Get(flag.Name), inFile[flag.Name])
		}
	})
	return err
}

func variableOf(name string) string {
	return "COORD_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

// keysOf returns the flags by their keys in a file. Of two flags with one name, the first counts.
func keysOf(sets []*pflag.FlagSet) map[string]*pflag.Flag {
	keys := make(map[string]*pflag.Flag)
	for _, flags := range slices.Backward(sets) {
		flags.VisitAll(func(flag *pflag.Flag) { keys[strings.ReplaceAll(flag.Name, "-", "_")] = flag })
	}
	for key, flag := range maps.Clone(keys) {
		plural := key + "s"
		if strings.HasSuffix(key, "sh") {
			plural = key + "es"
		}
		if _, list := flag.Value.(pflag.SliceValue); list && !strings.HasSuffix(key, "s") && keys[plural] == nil {
			keys[plural] = flag
		}
		if key == configFlag || key == "help" || key == "version" {
			delete(keys, key)
		}
	}
	return keys
}

// readSettings returns the file's values for flags, as lists of words, and notes where each is.
// Labels are words too, K=V, since viper would fold the case of a map's keys and cut them at dots.
func readSettings(path string, flags *pflag.FlagSet, keys map[string]*pflag.Flag, places map[string]document.Pos) (map[string]any, error) {
	text, err := document.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the settings file: %w", err)
	}
	root, err := document.Parse(path, text)
	if err != nil {
		return nil, err
	}
	members, err := root.Members(slices.Sorted(maps.Keys(keys))...)
	values := make(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(members)) {
		flag, n := keys[key], members[key]
		if err != nil || n.Kind == document.Null || flags.Lookup(flag.Name) != flag {
			continue
		}
		if _, again := values[flag.Name]; again {
			return nil, n.Errorf("key %q repeats its singular; keep one", n.Key)
		}
		places[flag.Name] = n.Pos
		values[flag.Name], err = spell(flag, n)
	}
	return values, err
}

// spell writes a value as the flag would have it on a command line, where 010
// is octal, "yes" is no boolean and labels are K=V.
func spell(flag *pflag.Flag, n *document.Node) (words []string, err error) {
	_, list := flag.Value.(pflag.SliceValue)
	switch kind := flag.Value.Type(); {
	case kind == "bool":
		b, err := n.Bool()
		return []string{strconv.FormatBool(b)}, err
	case kind == "int" || kind == "int64":
		i, err := n.Int()
		return []string{strconv.Itoa(i)}, err
	case list && n.Kind == document.Map:
		pairs, err := n.Pairs()
		for _, key := range slices.Sorted(maps.Keys(pairs)) {
			words = append(words, key+"="+pairs[key])
		}
		return words, err
	case !list && n.Kind == document.Scalar:
		return []string{strings.TrimSpace(n.Text)}, nil
	}
	return n.Words()
}

// set gives flag a variable's text, or the words that are at a place in the file.
func set(flags *pflag.FlagSet, flag *pflag.Flag, value any, from document.Pos) (err error) {
	words, _ := value.([]string)
	if text, ok := value.(string); ok {
		from = document.Pos{File: variableOf(flag.Name)}
		if words, err = spell(flag, &document.Node{Pos: from, Kind: document.Scalar, Key: "the value", Text: text}); err != nil {
			return err
		}
	}
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		flag.Changed, err = true, list.Replace(words) // Set would cut a word at its commas
	} else {
		err = flags.Set(flag.Name, strings.Join(words, ",")) // a flag such as ADDRS has commas of its own
	}
	if err != nil {
		return from.Errorf("%v", err)
	}
	return nil
}
