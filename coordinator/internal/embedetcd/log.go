package embedetcd

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// logger returns a logger for etcd that writes to logger, one level down, and
// hands a crash to g. etcd warns of every slow request and missed heartbeat,
// which nobody can act on, and reports its own closing as errors, so while
// quiet is set those too are only for debugging. Its information is dropped.
func (g guard) logger(logger *slog.Logger, quiet *atomic.Bool) *zap.Logger {
	return zap.New(slogCore{logger: logger, quiet: quiet}, zap.WithFatalHook(g), zap.WithPanicHook(g))
}

type slogCore struct {
	logger *slog.Logger
	quiet  *atomic.Bool
}

func (c slogCore) level(l zapcore.Level) slog.Level {
	if l == zapcore.ErrorLevel && !c.quiet.Load() {
		return slog.LevelWarn
	}
	return slog.LevelDebug // a crash is told as the server's error
}

func (c slogCore) Enabled(l zapcore.Level) bool {
	return l >= zapcore.WarnLevel && c.logger.Enabled(context.Background(), c.level(l))
}

func (c slogCore) With(fields []zapcore.Field) zapcore.Core {
	c.logger = c.logger.With(attributes(fields)...)
	return c
}

func (c slogCore) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if c.Enabled(entry.Level) {
		return checked.AddCore(entry, c)
	}
	return checked
}

func (c slogCore) Write(entry zapcore.Entry, fields []zapcore.Field) error {
	level := c.level(entry.Level)
	if routine(entry.Message) || entry.LoggerName == "bbolt" { // bbolt returns its errors to etcd too
		level = slog.LevelDebug
	}
	c.logger.Log(context.Background(), level, "etcd: "+entry.Message, attributes(fields)...)
	return nil
}

func (slogCore) Sync() error { return nil }

// routine reports whether etcd logs this error in the course of a healthy start,
// and then tries again.
func routine(message string) bool {
	return message == "failed to update storage version" || message == "rejecting promote learner: learner is not ready"
}

func attributes(fields []zapcore.Field) []any {
	enc := zapcore.NewMapObjectEncoder()
	for _, f := range fields {
		f.AddTo(enc)
	}
	var attrs []any
	for _, key := range slices.Sorted(maps.Keys(enc.Fields)) {
		attrs = append(attrs, slog.Any(key, enc.Fields[key]))
	}
	return attrs
}
