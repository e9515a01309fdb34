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
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

const (
	// A question about one request shows this much of any one text, and of the whole.
	maxValueShown    = 500
	maxQuestionChars = 4000
	// maxListBytes bounds the requests of a list, which are never shortened.
	maxListBytes = 16 << 10
)

// Preview returns the HTTP request that Run would send, as text with its secrets masked. An error is a *[toolgen.Failure].
func (r *Runner) Preview(ctx context.Context, request Request) (shown string, err error) {
	b := &batch{Request: request}
	defer b.close()
	err = r.Users.Do(ctx, func(u *account.User) (err error) {
		if err := r.plan(ctx, u, b); err != nil {
			return err
		}
		p, err := newPresenter(ctx, u, b)
		if err != nil {
			return err
		}
		shown, err = p.showExactly(ctx)
		return err
	})
	if err != nil {
		return "", b.failure(err)
	}
	return shown, nil
}

// presenter shows a batch's requests to a person, with none of its session's secrets.
type presenter struct {
	account  *account.Account
	batch    *batch
	snapshot *session.Snapshot
}

func newPresenter(ctx context.Context, u *account.User, b *batch) (*presenter, error) {
	a := u.At(b.Site)
	snapshot, err := a.Load(ctx, b.calls[0].request.Catalog)
	if err != nil {
		return nil, err
	}
	return &presenter{account: a, batch: b, snapshot: snapshot}, nil
}

// secretsIn leaves out the passwords of a list's other requests, with which a model could hide this one's target.
func (p *presenter) secretsIn(r *site.Request) *secret.Set {
	secrets := p.account.Secrets(p.snapshot)
	secrets.AddCredentials(r.Passwords...)
	return &secrets
}

// checkFits refuses a list that a person cannot be shown whole, as a yes would cover what they have not seen.
func (p *presenter) checkFits() error {
	if len(p.batch.calls) == 1 {
		return nil
	}
	shown, err := p.showBriefly()
	if len(shown) > maxListBytes {
		return toolgen.Fail(toolgen.TooLarge, "The user must be shown all of these calls, and they take %d KiB, past the limit of %d KiB. "+
			"Nothing was sent. Send fewer at a time.", len(shown)>>10+1, maxListBytes>>10)
	}
	return err
}

// showBriefly writes out the requests without their usual headers. One request alone is shortened if it is long.
func (p *presenter) showBriefly() (string, error) {
	alone := len(p.batch.calls) == 1
	var parts []string
	for _, c := range p.batch.calls {
		request, err := c.request.Shown()
		if err != nil {
			return "", err
		}
		body := p.briefBody(c.request, request)
		if alone {
			body = abridge(body)
		}
		for _, plain := range []string{"Accept", "Content-Type", "Origin", "Referer"} {
			delete(request.Header, plain)
		}
		parts = append(parts, p.write(c.request, request, body))
	}
	if alone {
		return cutSaying(parts[0], maxQuestionChars), nil
	}
	for i := range parts {
		parts[i] = fmt.Sprintf("%d. %s", i+1, strings.ReplaceAll(strings.Replace(parts[i], "\n\n", "\n", 1), "\n", "\n    "))
	}
	return strings.Join(parts, "\n"), nil
}

// showExactly writes out the first request as it will be sent.
func (p *presenter) showExactly(ctx context.Context) (string, error) {
	r := p.batch.calls[0].request
	request, err := r.Shown()
	if err != nil {
		return "", err
	}
	body := p.exactBody(r, request)
	sent, err := p.account.Preview(ctx, r)
	if err != nil {
		return "", err
	}
	showAdditions(request, r.Request, sent)
	return p.write(r, request, body), nil
}

// write makes text of shown, which is r as its masked arguments make it, and of its body.
func (p *presenter) write(r *site.Request, shown *aura.Request, body string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s %s", shown.Method, shown.URL)
	for _, name := range slices.Sorted(maps.Keys(shown.Header)) {
		fmt.Fprintf(&b, "\n%s: %s", name, shown.Header.Get(name))
	}
	for i, digest := range r.Digests {
		fmt.Fprintf(&b, "\nSends %s, SHA-256 %s", describeUpload(r.Files[i].Path, r.Uploads[i]), digest)
	}
	written := p.secretsIn(r).Text(b.String())
	if body != "" {
		written += "\n\n" + body
	}
	return text.Reveal(strings.ReplaceAll(written, secret.InReply, secret.Mask))
}

// briefBody gives the arguments in place of a body that is not JSON, as they are easier to read.
func (p *presenter) briefBody(r *site.Request, shown *aura.Request) string {
	_, isJSON := jsondoc.Compact(shown.Body)
	if shown.Body == nil || isJSON || r.Tool.IsPageTool() && r.Submission == nil {
		return p.exactBody(r, shown)
	}
	return string(p.secretsIn(r).JSON(r.Masked))
}

func (p *presenter) exactBody(r *site.Request, shown *aura.Request) string {
	if body, isJSON := jsondoc.Compact(shown.Body); isJSON {
		return string(p.secretsIn(r).JSON(body))
	}
	var b strings.Builder
	done := 0
	for i, file := range shown.Files {
		fmt.Fprintf(&b, "%s(%s)", shown.Body[done:file.Offset], describeUpload(file.Path, r.Uploads[i]))
		done = file.Offset
	}
	b.Write(shown.Body[done:])
	return strings.ReplaceAll(p.secretsIn(r).Text(b.String()), "\r\n", "\n")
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

// abridge shortens the long texts in a large JSON body, so that none pushes the other fields out of sight.
func abridge(body string) string {
	if len(body) <= maxQuestionChars/2 {
		return body
	}
	tree, err := jsondoc.Parse([]byte(body))
	if err != nil {
		return body
	}
	return string(jsondoc.Marshal(jsondoc.MapStrings(tree, func(s string) string { return cutSaying(s, maxValueShown) })))
}

func cutSaying(s string, limit int) string {
	if more := utf8.RuneCountInString(s) - limit; more > 0 {
		return fmt.Sprintf("%s… (%d more characters)", text.Prefix(s, limit), more)
	}
	return s
}
