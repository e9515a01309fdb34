package call

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
)

// QuestionLife is how long a question may wait for its answer.
const QuestionLife = 5 * time.Minute

// Question asks a user about one request, or one list of them.
//
// An answer that comes with a later call could be made up or sent twice. So Issue
// leaves a ticket in the store, and Spend takes it out, on any replica.
type Question struct {
	Tool, Text string

	users *account.Users
	user  string
	batch *batch
}

func (r *Runner) newQuestion(ctx context.Context, p *presenter) (*Question, error) {
	b := p.batch
	shown, err := p.showBriefly()
	if err != nil {
		return nil, err
	}
	summary := p.summarize()
	var rows []string
	for _, row := range summary.Rows {
		rows = append(rows, row.Label+": "+row.Value)
	}
	what := "request"
	if summary.Several {
		what = "requests"
	}
	paragraphs := []string{
		fmt.Sprintf("Allow this on %s? %s", b.Site.Name, summary.Action), summary.Description, strings.Join(rows, "\n"),
		fmt.Sprintf("The %s that %s will send:\n%s", what, b.tool.Name, shown),
	}
	paragraphs = slices.DeleteFunc(paragraphs, func(paragraph string) bool { return paragraph == "" })
	return &Question{Tool: b.tool.Name, Text: strings.Join(paragraphs, "\n\n"), users: r.Users, user: account.UserOf(ctx), batch: b}, nil
}

// ticket is a question that has not been answered. It is stored.
type ticket struct {
	Seal    string    `json:"seal"`
	Expires time.Time `json:"expires"`
}

// Issue returns the nonce that an answer must come with.
func (q *Question) Issue(ctx context.Context) (nonce string, err error) {
	nonce = rand.Text()
	issued := ticket{q.seal(nonce), time.Now().Add(QuestionLife).UTC()}
	return nonce, q.updateTickets(ctx, func(open []ticket) []ticket { return append(open, issued) })
}

// Spend reports whether the nonce was issued for this very request, and has not been spent.
func (q *Question) Spend(ctx context.Context, nonce string) (spent bool, err error) {
	seal := q.seal(nonce)
	err = q.updateTickets(ctx, func(open []ticket) []ticket {
		rest := slices.DeleteFunc(slices.Clone(open), func(t ticket) bool { return t.Seal == seal })
		spent = len(rest) < len(open)
		return rest
	})
	return spent && err == nil, err
}

// seal binds a nonce to the exact request and account. The nonce is not stored, so the
// store tells nothing about the request.
func (q *Question) seal(nonce string) string {
	mac := hmac.New(sha256.New, []byte(nonce))
	_, _ = fmt.Fprintf(mac, "%q %q %q %s", q.user, q.batch.Site.Name, q.batch.siteAccount(), q.batch.fingerprint())
	return hex.EncodeToString(mac.Sum(nil))
}

// updateTickets changes the user's open questions, of which the newest are kept.
func (q *Question) updateTickets(ctx context.Context, change func(open []ticket) []ticket) error {
	err := q.users.Store.Update(ctx, "consent/v1/"+url.PathEscape(q.user),
		QuestionLife, func(old json.RawMessage) (json.RawMessage, error) {
			var open []ticket
			if old != nil && json.Unmarshal(old, &open) != nil {
				open = nil // the user is just asked again
			}
			open = change(slices.DeleteFunc(open, func(t ticket) bool { return time.Now().After(t.Expires) }))
			if len(open) == 0 {
				return nil, nil
			}
			return json.Marshal(open[max(0, len(open)-account.MaxCallsPerUser):])
		})
	if err != nil {
		return q.users.StoreFailure(err, "Nothing was sent.")
	}
	return nil
}
