package account_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestLargeArgumentsTakeTurnsAndSmallOnesDoNot(t *testing.T) {
	type call struct {
		user string
		size int
	}
	for name, c := range map[string]struct {
		calls []call
		took  time.Duration
	}{
		"small ones":           {slices.Repeat([]call{{"ann", 1000}}, 64), time.Second},
		"one user's large":     {slices.Repeat([]call{{"ann", 1 << 20}}, 3), 3 * time.Second},
		"beside another's":     {[]call{{"ann", 4 << 20}, {"bob", 1 << 20}, {"ann", 1000}}, time.Second},
		"past the room of all": {[]call{{"ann", 4 << 20}, {"bob", 4 << 20}}, 2 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				users, began := account.NewUsers(account.Options{}), time.Now()
				Together(len(c.calls), func(i int) {
					Must(t, users.InTurn(account.WithUser(t.Context(), c.calls[i].user), c.calls[i].size, func() error {
						time.Sleep(time.Second)
						return nil
					}))
				})
				Equal(t, time.Since(began), c.took)
			})
		})
	}
}
