// Package tasks starts every goroutine in the program, so that a panic costs one
// task and not the process, and so that closing can wait for all of them.
package tasks

import (
	"context"
	"errors"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/aura-mcp/aura-mcp/internal/base/pace"
)

// restartDelay keeps a loop that panics at once from filling the log.
const restartDelay = time.Second

// ErrPanic is what a caller sees of a panic that was recovered.
var ErrPanic = errors.New("the bridge hit an internal error, which is in its log")

// Group is work that ends together.
type Group struct {
	log    *slog.Logger
	ctx    context.Context
	cancel context.CancelFunc

	closing sync.RWMutex // orders Enter against Close
	running sync.WaitGroup
}

// NewGroup returns a group that logs its panics. The caller must Close it.
func NewGroup(log *slog.Logger) *Group {
	ctx, cancel := context.WithCancel(context.Background())
	return &Group{log: log, ctx: ctx, cancel: cancel}
}

// Context ends when Close is called.
func (g *Group) Context() context.Context { return g.ctx }

// Enter counts the caller's own work until Leave. It returns false once Close has been called.
func (g *Group) Enter() bool {
	g.closing.RLock()
	defer g.closing.RUnlock()
	if g.ctx.Err() != nil {
		return false
	}
	g.running.Add(1)
	return true
}

// Leave ends the work that Enter began.
func (g *Group) Leave() { g.running.Done() }

// Go runs f in the background. It returns false, and does nothing, once Close has been called.
func (g *Group) Go(f func()) bool {
	if !g.Enter() {
		return false
	}
	defer g.Leave()
	g.Fork(f)
	return true
}

// Fork is Go for a caller whose own work is counted, so it also works while the group closes.
func (g *Group) Fork(f func()) { g.running.Go(func() { run(g.log, f) }) }

// Loop runs f in the background, and again after each panic, until f returns or the group closes.
func (g *Group) Loop(f func(ctx context.Context)) {
	g.Go(func() {
		for !run(g.log, func() { f(g.ctx) }) && pace.Sleep(g.ctx, restartDelay) == nil {
			g.log.Info("a background loop is starting again")
		}
	})
}

// Close ends the group's context, and waits for all its work.
func (g *Group) Close() {
	g.closing.Lock()
	g.cancel()
	g.closing.Unlock()
	g.running.Wait()
}

// Go runs f in the background, outside any group. The channel closes when f has ended.
func Go(log *slog.Logger, f func()) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		run(log, f)
	}()
	return done
}

// Each calls f for 0 to n-1 on up to workers goroutines, and waits for them.
func Each(log *slog.Logger, n, workers int, f func(i int)) {
	var running sync.WaitGroup
	places := make(chan struct{}, workers)
	for i := range n {
		places <- struct{}{}
		running.Go(func() {
			run(log, func() { f(i) })
			<-places
		})
	}
	running.Wait()
}

// Recover must be deferred. It logs a panic, and sets *err to [ErrPanic].
func Recover(log *slog.Logger, err *error) {
	if r := recover(); r != nil {
		log.Error("internal error; please report it", "panic", r, "stack", string(debug.Stack()))
		*err = ErrPanic
	}
}

// run reports whether f returned without a panic.
func run(log *slog.Logger, f func()) (returned bool) {
	defer Recover(log, new(error))
	f()
	return true
}

// Await waits for a signal or for ctx to end, and reports whether ctx is still live.
func Await(ctx context.Context, signal <-chan struct{}) bool {
	select {
	case <-signal:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
