package workerapi

import (
	"context"
	"log/slog"
)

// Ledger is Fetches.
type Ledger = Fetches

// NewLedger is NewFetches with no log.
func NewLedger(ctx context.Context, mark MarkFetched) *Fetches {
	return NewFetches(ctx, slog.New(slog.DiscardHandler), mark)
}
