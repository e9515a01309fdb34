package progress_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/aura-mcp/aura-mcp/internal/base/progress"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestAMeterReportsASlowTransferNowAndThenAndAtItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var done []int64
		ctx := progress.With(t.Context(), func(step progress.Step) { done = append(done, step.Done) })
		progress.NewMeter(ctx, "quick", 25).Add(25)
		slow := progress.NewMeter(ctx, "slow", 25)
		for range 25 {
			time.Sleep(10 * time.Millisecond)
			slow.Add(1)
		}
		Equal(t, done, []int64{10, 20, 25})
	})
}
