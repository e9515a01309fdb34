package share

import (
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestARefusalNamesTheLimitThatWasReached(t *testing.T) {
	p := &Pool{What: "chairs", Each: 2, Total: 3}
	ann, err := p.Take("ann", 2)
	Must(t, err)
	Contains(t, ann.Grow(1), "you are at the limit of 2 chairs")
	_, err = p.Take("bob", 2)
	Contains(t, err, "the server is at its limit of 3 chairs")
	Equal(t, p.InUse(), 2)
	Must(t, ann.Resize(1))
	Must(t, p.Check("bob", 2))
	Equal(t, p.Force("bob", 5).Held(), 5)
	Equal(t, p.InUse(), 6)
}

func TestLeasesThatGrowBitByBitAllFinishWithinOneOverdraft(t *testing.T) {
	const total, each, step, steps = 100, 30, 10, 6
	Property(t, func(r *rapid.T) {
		calls := rapid.SliceOfN(rapid.SliceOfN(rapid.Int64Range(1, step), 1, steps), 1, 30).Draw(r, "calls")
		synctest.Test(t, func(t *testing.T) {
			p := &Pool{Each: each, Total: total, Overdraft: true}
			var all atomic.Int64
			var users [5]atomic.Int64
			Together(len(calls), func(i int) {
				l, user := p.Lease(strconv.Itoa(i%5)), &users[i%5]
				for _, n := range calls[i] {
					Equal(t, l.Await(t.Context(), n), nil)
					if all.Add(n) > total+step*steps || user.Add(n) > each+step*steps {
						t.Errorf("%d held in all, and %d by one user", all.Load(), user.Load())
					}
					time.Sleep(time.Duration(n))
				}
				all.Add(-l.Held())
				user.Add(-l.Held())
				l.Release()
			})
			Equal(t, p.all, usage{})
			Equal(t, len(p.users), 0)
		})
	})
}
