package tasks_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestALoopGoesOnAfterAPanic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log Buffer
		group, runs := tasks.NewGroup(log.Logger()), 0
		group.Loop(func(ctx context.Context) {
			runs++
			if runs < 3 {
				panic("a bug")
			}
			<-ctx.Done()
		})
		time.Sleep(time.Minute)
		group.Close()
		Equal(t, runs, 3)
		Equal(t, strings.Count(log.String(), `panic="a bug"`), 2)
	})
}

func TestCloseWaitsForWorkAndWhatItForksAndStartsNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		group, finished := tasks.NewGroup(new(Buffer).Logger()), false
		group.Go(func() {
			<-group.Context().Done()
			group.Fork(func() {
				time.Sleep(time.Hour)
				finished = true
			})
		})
		group.Close()
		Equal(t, finished, true)
		Equal(t, group.Go(func() { t.Error("it ran after Close") }), false)
		Equal(t, group.Enter(), false)
	})
}

func TestEachKeepsToItsWorkersAndOutlivesAPanic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sum atomic.Int64
		began := time.Now()
		tasks.Each(new(Buffer).Logger(), 6, 2, func(i int) {
			time.Sleep(time.Second)
			sum.Add(int64(6 / i))
		})
		Equal(t, sum.Load(), 6+3+2+1+1)
		Equal(t, time.Since(began), 3*time.Second)
	})
}
