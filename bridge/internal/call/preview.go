package call

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
	"github.com/aura-mcp/aura-mcp/bridge/internal/link"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/session"
)

// A question shows this much of any one text, and of the whole.
const (
	maxValueShown    = 500
	maxQuestionChars = 4000
)

// Preview returns the HTTP request that Run would send, as text with its secrets masked. An error is a *[toolgen.Failure].
func (r *Runner) Preview(ctx context.Context, request Request) (shown string, err error) {
	c := &call{Request: request}
	defer c.close()
	err = r.Users.Do(ctx, func(u *account.User) (err error) {
		if err := r.plan(ctx, u, c); err != nil {
			return err
		}
		p, err := newPresenter(ctx, u.At(c.Site), c.request)
		if err != nil {
			return err
		}
		shown, err = p.show(ctx, false)
		return err
	})
	if err != nil {
		return "", c.failure(err)
	}
	return shown, nil
}

// presenter shows one request to a person, with none of its session's secrets.
type presenter struct {
	account  *account.Account
	request  *site.Request
	snapshot *session.Snapshot
	secrets  secret.Set
}

func newPresenter(ctx context.Context, a *account.Account, r *site.Request) (*presenter, error) {
	snapshot, err := a.Load(ctx, r.Catalog)
	if err != nil {
		return nil, err
	}
	p := &presenter{account: a, request: r, snapshot: snapshot, secrets: a.Secrets(snapshot)}
	p.secrets.AddCredentials(r.Passwords...)
	return p, nil
}

// present returns what a person is asked about: the request in words, and as brief text.
func (p *presenter) present(ctx context.Context) (summary link.Summary, shown string, err error) {
	shown, err = p.show(ctx, true)
	return summarize(p.request, &p.secrets), shown, err
}

// show writes out the request for a person, with no secret in it. brief is for a question.
func (p *presenter) show(ctx context.Context, brief bool) (string, error) {
	r := p.request
	request, err := r.Shown()
	if err != nil {
		return "", err
	}
	body := showBody(r, request, &p.secrets, brief)
	if brief {
		for _, plain := range []string{"Accept", "Content-Type", "Origin", "Referer"} {
			delete(request.Header, plain)
		}
	} else {
		sent, err := p.account.Preview(ctx, r)
		if err != nil {
			return "", err
		}
		showAdditions(request, r.Request, sent)
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%s %s", request.Method, request.URL)
	for _, name := range slices.Sorted(maps.Keys(request.Header)) {
		fmt.Fprintf(&b, "\n%s: %s", name, request.Header.Get(name))
	}
	for i, digest := range r.Digests {
		fmt.Fprintf(&b, "\nSends %s, SHA-256 %s", describeUpload(r.Files[i].Path, r.Uploads[i]), digest)
	}
	shown := p.secrets.Text(b.String())
	if body != "" {
		shown += "\n\n" + body
	}
	shown = text.Reveal(strings.ReplaceAll(shown, secret.InReply, secret.Mask))
	if brief {
		shown = cutSaying(shown, maxQuestionChars)
	}
	return shown, nil
}

// showBody writes out the body of shown, which is r as its masked arguments make it.
// A question gives the arguments in place of a body that is not JSON, as they are easier to read.
func showBody(r *site.Request, shown *aura.Request, secrets *secret.Set, brief bool) string {
	body, isJSON := jsondoc.Compact(shown.Body)
	switch {
	case shown.Body == nil:
		return ""
	case brief && isJSON:
		return string(abridge(secrets.JSON(body)))
	case brief && (!r.Tool.IsPageTool() || r.Submission != nil):
		return string(abridge(secrets.JSON(r.Masked)))
	case isJSON:
		return string(secrets.JSON(body))
	}
	var b strings.Builder
	done := 0
	for i, file := range shown.Files {
		fmt.Fprintf(&b, "%s(%s)", shown.Body[done:file.Offset], describeUpload(file.Path, r.Uploads[i]))
		done = file.Offset
	}
	b.Write(shown.Body[done:])
	return strings.ReplaceAll(secrets.Text(b.String()), "\r\n", "\n")
}

// plainHeaders are those that the bridge adds, and that cannot hold a secret.
var plainHeaders = []string{"Origin", "Referer", "User-Agent", "X-Request-Id"}

// showAdditions copies into shown what the config and the session add to a request on its way from built to sent.
// It goes by where a value is and not by what it is, so even a token too short for masking is hidden.
func showAdditions(shown, built *aura.Request, sent *http.Request) {
	for name, values := range sent.Header {
		switch scheme, _, spaced := strings.Cut(values[0], " "); {
		case slices.Equal(values, built.Header[name]):
		case slices.Contains(plainHeaders, name):
			shown.Header[name] = values
		case name == "Authorization" && spaced:
			shown.Header.Set(name, scheme+" "+secret.Mask)
		default:
			shown.Header.Set(name, secret.Mask)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(sent.URL.Query())) {
		if !built.URL.Query().Has(name) {
			shown.URL.RawQuery = strings.TrimPrefix(shown.URL.RawQuery+"&"+url.QueryEscape(name)+"="+secret.Mask, "&")
		}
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
