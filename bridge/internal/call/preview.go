package call

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// A question shows this much of any one text, and of the whole.
const (
	maxValueShown    = 500
	maxQuestionChars = 4000
)

// Preview returns the HTTP request that Run would send, as text with its secrets masked. An error is a *[toolgen.Failure].
func (r *Runner) Preview(ctx context.Context, request Request) (shown string, err error) {
	c := &call{Request: request}
	err = r.Users.Do(ctx, func(u *account.User) (err error) {
		if err = r.plan(ctx, u, c); err == nil {
			shown, err = show(ctx, u.At(c.Site), c.request, false)
		}
		return err
	})
	if err != nil {
		return "", c.failure(err)
	}
	return shown, nil
}

// show writes out the request for a person, with no secret in it. brief is for a question.
func show(ctx context.Context, a *account.Account, r *site.Request, brief bool) (string, error) {
	snapshot, err := a.Load(ctx, r.Catalog)
	if err != nil {
		return "", err
	}
	secrets := a.Secrets(snapshot)
	secrets.AddCredentials(r.Passwords...)
	request, err := r.Tool.Capability.NewRequest(r.Catalog.Base, r.Masked)
	if err != nil {
		return "", err
	}
	body := secrets.JSON(request.Body)
	if brief {
		delete(request.Header, "Accept")
		delete(request.Header, "Content-Type")
		body = abridge(body)
	} else {
		showCredentials(r, request, snapshot.Token() != "", snapshot.CookieValues())
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%s %s", request.Method, request.URL)
	for _, name := range slices.Sorted(maps.Keys(request.Header)) {
		fmt.Fprintf(&b, "\n%s: %s", name, request.Header.Get(name))
	}
	shown := secrets.Text(b.String())
	if body != nil {
		shown += "\n\n" + string(body)
	}
	if shown = text.Reveal(shown); brief {
		shown = cutSaying(shown, maxQuestionChars)
	}
	return shown, nil
}

// showCredentials marks where credentials would go.
func showCredentials(r *site.Request, request *aura.Request, token bool, cookies []string) {
	if token {
		r.Tool.Capability.Authorize(request, secret.Mask)
	}
	if len(cookies) > 0 {
		request.Header.Set("Cookie", secret.Mask)
	}
	for name := range r.Catalog.Site.Config.HTTP.Headers {
		request.Header.Set(name, secret.Mask)
	}
}

// abridge shortens the long texts in a large body, so that none pushes the other fields out of sight.
func abridge(body jsondoc.Raw) jsondoc.Raw {
	if len(body) <= maxQuestionChars/2 {
		return body
	}
	tree, _ := jsondoc.Parse(body)
	return jsondoc.Marshal(jsondoc.MapStrings(tree, func(s string) string { return cutSaying(s, maxValueShown) }))
}

func cutSaying(s string, limit int) string {
	if more := utf8.RuneCountInString(s) - limit; more > 0 {
		return fmt.Sprintf("%s… (%d more characters)", text.Prefix(s, limit), more)
	}
	return s
}
