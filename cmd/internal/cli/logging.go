package cli

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/spf13/pflag"
)

// Logging is the choice of what to log and how. An empty field means info, and text.
type Logging struct {
	Level  string
	Format string
}

// AddFlags adds --log-level and --log-format, with l's present values as their defaults.
func (l *Logging) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&l.Level, "log-level", cmp.Or(l.Level, "info"), "the least `LEVEL` to log: debug, info, warn or error")
	flags.StringVar(&l.Format, "log-format", cmp.Or(l.Format, "text"), "the `FORMAT` of the log: text or json")
}

// Logger returns a logger that writes to w, or a Usage error.
func (l *Logging) Logger(w io.Writer) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(strings.Replace(strings.ToLower(cmp.Or(l.Level, "info")), "warning", "warn", 1))) != nil {
		return nil, Usage(fmt.Errorf("--log-level is %q; use debug, info, warn or error", l.Level))
	}
	options := slog.HandlerOptions{Level: level}
	switch strings.ToLower(l.Format) {
	case "", "text":
		return slog.New(slog.NewTextHandler(w, &options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(w, &options)), nil
	default:
		return nil, Usage(fmt.Errorf("--log-format is %q; use text or json", l.Format))
	}
}
