// Package progress lets slow work tell whoever started it how far it has come.
// The listener travels in the context, so the layers between need not know of it.
package progress

import (
	"context"
	"time"
)

// interval is the least time between two reports of one transfer.
const interval = 100 * time.Millisecond

// Step is how far one activity has come. Done starts again with each activity.
type Step struct {
	Message string
	// Total is 0 if it is not known. A wait has neither Done nor Total.
	Done, Total int64
	// Bytes is set if Done and Total count bytes.
	Bytes bool
}

type listenerKey struct{}

// With returns a context whose work reports to listen, which may be called from any goroutine and must not block.
func With(ctx context.Context, listen func(Step)) context.Context {
	return context.WithValue(ctx, listenerKey{}, listen)
}

// Report tells the context's listener, if it has one.
func Report(ctx context.Context, step Step) {
	if listen, ok := ctx.Value(listenerKey{}).(func(Step)); ok {
		listen(step)
	}
}

// Meter counts the bytes of one transfer. It reports ten times a second at most, and says nothing of a quick one.
type Meter struct {
	ctx      context.Context
	step     Step
	last     time.Time
	reported bool
}

// NewMeter starts a transfer of total bytes. A total below 1 is unknown.
func NewMeter(ctx context.Context, message string, total int64) *Meter {
	return &Meter{ctx: ctx, step: Step{Message: message, Total: max(total, 0), Bytes: true}, last: time.Now()}
}

// Add counts n more bytes.
func (m *Meter) Add(n int) {
	m.step.Done += int64(n)
	if n > 0 && (time.Since(m.last) >= interval || m.reported && m.step.Done == m.step.Total) {
		m.last = time.Now()
		m.reported = true
		Report(m.ctx, m.step)
	}
}
