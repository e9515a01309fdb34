package pace_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/aura-mcp/aura-mcp/internal/base/pace"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func unlimited() pace.Limit { return pace.Limit{Gate: new(pace.Gate)} }

func TestNoWindowEverHoldsMoreThanTheLimit(t *testing.T) {
	Property(t, func(t *rapid.T) {
		limit := pace.Limit{Gate: new(pace.Gate), Calls: rapid.IntRange(1, 10).Draw(t, "calls"), Window: time.Second}
		pauses := rapid.SliceOfN(rapid.IntRange(0, 400), 30, 60).Draw(t, "pauses")
		rapid.SyncTest(t, func(t *rapid.T) {
			var sent []time.Time
			for i, pause := range pauses {
				time.Sleep(time.Duration(pause) * time.Millisecond)
				Must(t, pace.Wait(t.Context(), limit, unlimited()))
				sent = append(sent, time.Now())
				if i >= limit.Calls && time.Since(sent[i-limit.Calls]) < limit.Window {
					t.Fatalf("call %d came too soon", i)
				}
			}
		})
	})
}

func TestAFarOffTurnIsRefusedAtOnceAndNotCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		own, all := pace.Limit{Gate: new(pace.Gate), Calls: 2,
			Window: time.Hour}, pace.Limit{Gate: new(pace.Gate), Calls: 1, Window: time.Minute}
		began := time.Now()
		Must(t, pace.Wait(t.Context(), own, all))
		refusal, _ := errors.AsType[*pace.Error](pace.Wait(t.Context(), own, all))
		Equal(t, *refusal, pace.Error{Limit: all, Wait: time.Minute})
		Equal(t, time.Since(began), 0)

		time.Sleep(56 * time.Second)
		Must(t, pace.Wait(t.Context(), own, all))
		Equal(t, time.Since(began), time.Minute)
	})
}

func TestHold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limit, began := unlimited(), time.Now()
		limit.Gate.Pause(3 * time.Second)
		limit.Gate.Pause(time.Second)
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		Equal(t, pace.Wait(impatient, limit, unlimited()), context.DeadlineExceeded)
		Must(t, pace.Wait(t.Context(), limit, unlimited()))
		Equal(t, time.Since(began), 3*time.Second)
	})
}
