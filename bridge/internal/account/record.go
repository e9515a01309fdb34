package account

import (
	"context"
	"log/slog"
	"time"

	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// Record describes one call for the audit log. bridge.Record documents it.
type Record struct {
	Time             time.Time
	User             string
	Site, Capability string
	Status           int
	Duration         time.Duration
	RequestID        string
	Outcome          string
}

// Audit completes a record from a result, and reports it.
func (e *env) Audit(r Record, result *toolgen.Result) {
	r.Capability = text.Clean(r.Capability, 200)
	r.Status = result.Status
	r.Duration = time.Since(r.Time)
	r.Outcome = "ok"
	if r.RequestID == "" {
		r.RequestID = upstream.NewRequestID()
	}
	if result.Failure != nil {
		r.Outcome = string(result.Failure.Code)
	}
	if e.Log.Enabled(context.Background(), slog.LevelDebug) {
		e.Log.Debug("call", "site", r.Site, "capability", r.Capability, "status", r.Status, "outcome", r.Outcome,
			"duration", r.Duration, "request_id", r.RequestID)
	}
	if e.OnCall != nil {
		e.OnCall(r)
	}
}

// StoreFailure notes that a write to the session store has failed, and words it for the caller.
func (e *env) StoreFailure(err error, consequence string) *toolgen.Failure {
	e.writes.Report(err)
	return unavailable(err, consequence)
}

func unavailable(err error, consequence string) *toolgen.Failure {
	return toolgen.Fail(toolgen.Unreachable, "The bridge's session store is unavailable (%v). %s Try again shortly.", err, consequence)
}
