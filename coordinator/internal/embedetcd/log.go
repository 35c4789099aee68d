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

// newZapLogger returns a logger for etcd that writes to logger, one level down.
// etcd warns of every slow request and missed heartbeat, which nobody can act
// on, and reports its own closing as errors. Its information is dropped.
func newZapLogger(logger *slog.Logger, closing *atomic.Bool) *zap.Logger {
	// A panic, unlike an exit, can become an error of Start.
	return zap.New(slogCore{logger: logger, closing: closing}, zap.WithFatalHook(zapcore.WriteThenPanic))
}

type slogCore struct {
	logger  *slog.Logger
	closing *atomic.Bool
}

func (c slogCore) level(l zapcore.Level) slog.Level {
	switch {
	case l > zapcore.ErrorLevel:
		return slog.LevelError
	case l == zapcore.ErrorLevel && !c.closing.Load():
		return slog.LevelWarn
	default:
		return slog.LevelDebug
	}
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
	if routine(entry.Message) {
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
