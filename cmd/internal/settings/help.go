package settings

import "github.com/spf13/pflag"

// Help tells a program's users where its settings come from.
const Help = "Each flag can also be a variable, as COORD_SECRET_FILE is --secret-file, or a key in the --config file.\n" +
	"A flag wins over a variable, and a variable over the file."

// AddConfigFlag adds the --config that Apply reads.
func AddConfigFlag(flags *pflag.FlagSet) {
	flags.String(configFlag, "", "a YAML, JSON or TOML `FILE` of settings")
}
