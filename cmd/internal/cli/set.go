package cli

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/rankcoord/rankcoord/internal/document"
)

func takesList(flag *pflag.Flag) bool {
	_, ok := flag.Value.(pflag.SliceValue)
	return ok || flag.Value.Type() == "stringToString"
}

func set(flags *pflag.FlagSet, flag *pflag.Flag, value *document.Node) error {
	if takesList(flag) {
		return setList(flags, flag, value)
	}
	text, err := spell(flag, value)
	if err != nil {
		return err
	}
	if err := flags.Set(flag.Name, text); err != nil {
		return value.Errorf("%v", err)
	}
	return nil
}

// spell writes a value as the flag would have it on a command line, where 010
// is octal, "yes" is no boolean and a duration needs its unit.
func spell(flag *pflag.Flag, value *document.Node) (string, error) {
	switch flag.Value.Type() {
	case "bool":
		b, err := value.Bool()
		return strconv.FormatBool(b), err
	case "int", "int32", "int64", "uint", "uint16", "uint32", "uint64":
		i, err := value.Int()
		return strconv.Itoa(i), err
	case "duration":
		d, err := value.Duration()
		return d.String(), err
	}
	if value.Kind == document.List { // for a flag such as ADDRS, which has commas of its own
		items, err := words(value)
		return strings.Join(items, ","), err
	}
	return value.Word()
}

func setList(flags *pflag.FlagSet, flag *pflag.Flag, value *document.Node) error {
	items, err := words(value)
	if err != nil {
		return err
	}
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		// Set would cut an item at its commas.
		if err := list.Replace(items); err != nil {
			return value.Errorf("invalid value for --%s: %v", flag.Name, err)
		}
		flag.Changed = true
		return nil
	}
	for _, item := range items {
		if err := flags.Set(flag.Name, item); err != nil {
			return value.Errorf("%v", err)
		}
	}
	return nil
}

// words returns the items of a list or of text with commas, or a map's as K=V.
func words(value *document.Node) ([]string, error) {
	var items []string
	if value.Kind == document.Map {
		pairs, err := value.Pairs()
		for _, key := range slices.Sorted(maps.Keys(pairs)) {
			items = append(items, key+"="+pairs[key])
		}
		return items, err
	}
	for _, item := range value.Items() {
		word, err := item.Word()
		if err != nil {
			return nil, err
		}
		items = append(items, word)
	}
	return items, nil
}
