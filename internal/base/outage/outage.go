// Package outage logs when something starts to fail and when it works again, and nothing in between.
package outage

import (
	"log/slog"
	"sync/atomic"
)

// Log follows one thing that can fail. It is safe for concurrent use.
type Log struct {
	log          *slog.Logger
	began, ended string
	failing      atomic.Bool
}

// New returns a Log with a message for each end of an outage.
func New(log *slog.Logger, began, ended string) *Log {
	return &Log{log: log, began: began, ended: ended}
}

// Report takes the outcome of the latest try.
func (l *Log) Report(err error) {
	switch changed := l.failing.Swap(err != nil) != (err != nil); {
	case changed && err != nil:
		l.log.Warn(l.began, "error", err)
	case changed:
		l.log.Info(l.ended)
	}
}
