package mcpserver

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestHowLongAResultIsHeld(t *testing.T) {
	ann, annElsewhere := client{user: "ann"}, client{user: "ann", session: "2"}
	listAfter := func(h *holds, c client, delay time.Duration) { time.AfterFunc(delay, func() { h.beginList(c)() }) }
	for name, c := range map[string]struct {
		during func(h *holds)
		want   time.Duration
	}{
		"no change":                 {func(*holds) {}, 0},
		"another client's change":   {func(h *holds) { h.told(annElsewhere) }, 0},
		"a client that has gone":    {func(h *holds) { h.told(ann); h.forget(ann) }, 0},
		"a client that never lists": {func(h *holds) { h.told(ann) }, maxHold},
		"a client that lists":       {func(h *holds) { h.told(ann); listAfter(h, ann, time.Millisecond) }, time.Millisecond + listSettles},
		"one that lists late":       {func(h *holds) { h.told(ann); listAfter(h, ann, maxHold-time.Millisecond) }, maxHold},
		"another client's list":     {func(h *holds) { h.told(ann); listAfter(h, annElsewhere, 0) }, maxHold},
		"a list begun too soon":     {func(h *holds) { done := h.beginList(ann); h.told(ann); done() }, maxHold},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h := new(holds)
				h.told(ann) // a notice from before the call holds nothing
				since, began := h.count.Load(), time.Now()
				c.during(h)
				h.wait(account.WithUser(t.Context(), "ann"), since)
				Equal(t, time.Since(began), c.want)
			})
		})
	}
}
