package link

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
	"github.com/aura-mcp/aura-mcp/session"
)

func TestOpenLinksHaveALimitForAllUsers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		links := &Links{Store: session.NewMemoryStore()}
		Must(t, links.open.set("many others", maxInAll-maxPerUser))
		issue := func(user string, n int) error {
			_, err := links.Issue(account.WithUser(t.Context(), user), Subject{Site: strconv.Itoa(n)}, "", nil)
			return err
		}
		for n := range 2 * maxPerUser { // the links that a user has pushed out do not count
			Must(t, issue("ann", n))
		}
		Equal(t, issue("bob", 0), ErrFull)
		time.Sleep(Life)
		Must(t, issue("bob", 0))
	})
}
