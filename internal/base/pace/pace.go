// Package pace keeps calls within a site's limits.
//
// A token bucket that lets a burst of n through also lets nearly 2n into one
// window, which a site that counts by window refuses. So this is a sliding
// window, with the calls of each 1/64 of it counted together to bound its memory.
package pace

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/aura-mcp/aura-mcp/internal/base/progress"
)

const slots = 64

// MaxWait is the longest that a call waits for its turn.
const MaxWait = 5 * time.Second

// Windows are the spans that a rate is given for, by their names.
var Windows = map[string]time.Duration{"second": time.Second, "minute": time.Minute, "hour": time.Hour, "day": 24 * time.Hour}

// Gate counts calls. The zero value is ready to use.
type Gate struct {
	mu          sync.Mutex
	slots       []slot // oldest first
	count       int
	pausedUntil time.Time
}

type slot struct {
	first, last time.Time
	count       int
}

// Limit is a gate, and the rate that it is to keep. A zero rate is no limit.
type Limit struct {
	Gate   *Gate
	Calls  int
	Window time.Duration
}

// Error means that a call's turn is too far off to wait for.
type Error struct {
	// Limit is the one reached. Its Calls is 0 if the gate is paused.
	Limit Limit
	Wait  time.Duration
}

func (e *Error) Error() string { return fmt.Sprintf("the next call is allowed in %v", e.Wait) }

// Pause lets no call through for d, as a Retry-After asks.
func (g *Gate) Pause(d time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if until := time.Now().Add(d); until.After(g.pausedUntil) {
		g.pausedUntil = until
	}
}

// Wait counts one call against both limits, once both allow it.
// Callers that share gates must pass them in the same order.
func Wait(ctx context.Context, a, b Limit) error {
	var deadline time.Time
	for {
		now := time.Now()
		refusal := take(now, a, b)
		if refusal == nil {
			return nil
		}
		if deadline.IsZero() {
			deadline = now.Add(MaxWait)
		}
		if now.Add(refusal.Wait).After(deadline) {
			return refusal
		}
		progress.Report(ctx, progress.Step{Message: fmt.Sprintf("Waiting %v for the rate limit", refusal.Wait.Round(time.Millisecond))})
		if err := Sleep(ctx, refusal.Wait); err != nil {
			return err
		}
	}
}

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func take(now time.Time, limits ...Limit) *Error {
	var longest *Error
	for _, l := range limits {
		l.Gate.mu.Lock()
		defer l.Gate.mu.Unlock()
		if refusal := l.refusalLocked(now); refusal != nil && (longest == nil || refusal.Wait > longest.Wait) {
			longest = refusal
		}
	}
	for _, l := range limits {
		if longest == nil && l.Calls > 0 {
			l.countLocked(now)
		}
	}
	return longest
}

func (l Limit) refusalLocked(now time.Time) *Error {
	g := l.Gate
	if now.Before(g.pausedUntil) {
		return &Error{Wait: g.pausedUntil.Sub(now)}
	}
	for len(g.slots) > 0 && now.Sub(g.slots[0].last) >= l.Window {
		g.count -= g.slots[0].count
		g.slots = g.slots[1:]
	}
	if l.Calls > 0 && g.count >= l.Calls {
		return &Error{l, g.slots[0].last.Add(l.Window).Sub(now)}
	}
	return nil
}

func (l Limit) countLocked(now time.Time) {
	g := l.Gate
	if n := len(g.slots); n == 0 || now.Sub(g.slots[n-1].first) > l.Window/slots {
		g.slots = append(g.slots, slot{first: now})
	}
	newest := &g.slots[len(g.slots)-1]
	if now.After(newest.last) {
		newest.last = now
	}
	newest.count++
	g.count++
}
