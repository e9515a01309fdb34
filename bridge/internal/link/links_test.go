package link

import (
	"net/url"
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
		Must(t, links.open.set("many others", maxInAll-maxApprovals))
		issue := func(user string, n int) error {
			_, err := links.Issue(account.WithUser(t.Context(), user), Draft{Subject: Subject{Kind: Approval, Site: strconv.Itoa(n)}})
			return err
		}
		for n := range 2 * maxApprovals { // the links that a user has pushed out do not count
			Must(t, issue("ann", n))
		}
		Equal(t, issue("bob", 0), ErrFull)
		time.Sleep(Life)
		Must(t, issue("bob", 0))
	})
}

func TestANoAndAYesThatIsPutBackLastTenMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, ctx := session.NewMemoryStore(), t.Context()
		links := &Links{Store: store}
		now, err := session.New(session.Options{Store: store, Site: &url.URL{}}).Load(ctx)
		Must(t, err)
		gist := func() [][]byte { return [][]byte{[]byte("a request")} }
		subject, said := Subject{Kind: Approval}, time.Now()
		Must(t, links.Record(ctx, gist(), Declined))
		for _, wait := range []time.Duration{Life - time.Second, time.Second} {
			time.Sleep(wait)
			Must(t, links.Record(ctx, [][]byte{[]byte("another")}, Declined))
			Must(t, links.PutBack(ctx, subject, Decision{Outcome: Approved, At: said}))
			stands, err := links.NoStands(ctx, gist)
			Must(t, err)
			yes, err := links.TakeAnswer(ctx, subject, now)
			Must(t, err)
			inTime := time.Since(said) < Life
			Equal(t, []bool{stands, yes.Outcome == Approved}, []bool{inTime, inTime})
		}
	})
}
