package pages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/aura-mcp/aura-mcp/bridge/internal/auth"
	"github.com/aura-mcp/aura-mcp/bridge/internal/link"
	"github.com/aura-mcp/aura-mcp/internal/base/form"
	"github.com/aura-mcp/aura-mcp/internal/base/pace"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/webpage"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

const (
	// maxTries keeps a link from being used to guess a password.
	maxTries = 5
	// tryTimeout bounds one try, and so how long a process that dies in it keeps the link busy.
	tryTimeout = time.Minute
)

var errBusy = errors.New("another try is running")

var tokenField = form.Field{
	Path: []string{"token"}, Description: "An API key or access token, from your settings on the site", Secret: true, Required: true,
}

// signIn is a request for a sign-in page.
type signIn struct {
	*pageRequest
	oauth, token bool
	fields       []form.Field
	// posted is the last try, if there was one.
	posted url.Values
}

// prompt learns what the site asks for, or else answers the request and returns nil.
func (h *handler) prompt(v *pageRequest) *signIn {
	prompt, err := h.SignIns.Prompt(v.r.Context(), v.Site)
	if err != nil {
		webpage.Page{
			Status: http.StatusBadGateway, Title: "The sign-in for " + v.Site + " is not available",
			Alert: err.Error(), Facts: v.facts(), Next: "Reload the page to try again.",
		}.Write(v.w)
		return nil
	}
	s := &signIn{pageRequest: v, oauth: prompt.OAuth, token: !prompt.OAuth && prompt.Schema == nil, fields: form.Fields(prompt.Schema)}
	if s.token {
		s.fields = []form.Field{tokenField}
	}
	return s
}

func (s *signIn) page() webpage.Page {
	page := webpage.Page{
		Title: "Sign in to " + s.Site, Facts: s.facts(), Form: s.form(webpage.Button{Label: "Sign in"}),
		Lead: "Your assistant needs you to sign in, so that it can use this site in your name.",
	}
	switch {
	case s.oauth:
		page.Form.Leaves = true
		page.Next = "You will go to the site's own sign-in, and then come back here. "
	case s.token:
		page.Next = "Your assistant never sees the token. aura-mcp keeps it, and sends it to this site. "
	case s.fields != nil:
		page.Next = "Your assistant never sees what you enter. aura-mcp sends it to this site, and does not keep your password. "
	}
	page.Next += s.timeLeft()
	for _, f := range s.fields {
		page.Form.Fields = append(page.Form.Fields, webpage.Field{
			Name: f.Name(), Label: label(f), Hint: text.Line(f.Description, 160), Value: s.posted.Get(f.Name()),
			Secret: f.Secret, Required: f.Required, Choices: f.Choices,
		})
	}
	return page
}

func (s *signIn) donePage() webpage.Page {
	page := webpage.Page{
		Done: true, Title: "You are signed in to " + s.Site, Lead: "Your assistant can now use this site in your name.",
		Next: "Go back to your assistant. If it has not gone on by itself, tell it that you signed in. You can close this tab.",
	}
	if s.token { // the site has not been asked whether it is right
		page.Title = "Your token for " + s.Site + " is saved"
		page.Lead = "If the site does not accept it, your assistant will give you a new link."
	}
	return page
}

// label is the field's title, or else its name in words: "User email" for user.email.
func label(f form.Field) string {
	words := []rune(cmp.Or(text.Line(f.Title, 80), text.Line(strings.Join(text.Words(f.Name()), " "), 80), "value"))
	words[0] = unicode.ToUpper(words[0])
	return string(words)
}

// again shows the form once more, with what went wrong.
func (h *handler) again(s *signIn, status int, alert string) {
	page := s.page()
	page.Status = status
	page.Alert = alert
	if s.r.URL.Path == callbackPath {
		page.Form.Action = h.Links.URL(s.r.Context(), s.Link)
	}
	page.Write(s.w)
}

func (h *handler) submitSignIn(s *signIn, posted url.Values) {
	s.posted = posted
	if s.oauth {
		h.beginOAuth(s)
		return
	}
	var answers form.Answers
	var secrets []string
	for _, f := range s.fields {
		answer := posted.Get(f.Name())
		if s.token { // it is usually pasted
			answer = strings.TrimSpace(answer)
		}
		if answers.Set(f, answer) != nil {
			h.again(s, http.StatusUnprocessableEntity, fmt.Sprintf("Fill in “%s”.", label(f)))
			return
		}
		if f.Secret && answer != "" {
			secrets = append(secrets, answer)
		}
	}
	credentials := auth.Credentials{Arguments: answers.JSON()}
	if s.token {
		credentials = auth.Credentials{Token: secrets[0]}
	}
	h.try(s, credentials, secrets)
}

// try signs in, and closes the link if that works or was the last try.
func (h *handler) try(s *signIn, credentials auth.Credentials, secrets []string) {
	if l, err := h.claim(s); err != nil {
		h.closed(l, err).Write(s.w)
		return
	}
	// A second click on the button makes the browser hang up, and the site may have had the password by then.
	lasting := context.WithoutCancel(s.r.Context())
	ctx, cancel := context.WithTimeout(lasting, tryTimeout)
	defer cancel()
	failure := h.SignIns.SignIn(ctx, s.Site, credentials)
	l, err := h.Links.Change(lasting, s.ID, func(l *link.Link) error {
		l.BusyUntil = (time.Time{})
		if failure == nil {
			l.Close(link.SignedIn)
		} else if l.Tries >= maxTries {
			l.Close(link.OutOfTries)
		}
		return nil
	})
	switch {
	case failure == nil:
		s.donePage().Write(s.w)
	case err != nil:
		h.closed(l, err).Write(s.w)
	case l.Outcome != "":
		h.closed(l, link.ErrUsed).Write(s.w)
	default:
		status, alert := s.explain(failure, secrets)
		h.again(s, status, alert)
	}
}

// claim waits for the link's turn, and counts a try. Tries run one at a time, so only one can succeed.
func (h *handler) claim(s *signIn) (*link.Link, error) {
	for {
		l, err := h.Links.Change(s.r.Context(), s.ID, func(l *link.Link) error {
			if time.Now().Before(l.BusyUntil) {
				return errBusy
			}
			// An OAuth state serves one try.
			l.Tries++
			l.BusyUntil = time.Now().Add(tryTimeout).UTC()
			l.Sealed = nil
			return nil
		})
		if !errors.Is(err, errBusy) {
			return l, err
		}
		if pace.Sleep(s.r.Context(), 100*time.Millisecond) != nil {
			return nil, link.ErrUnknown // no one is left to read the page
		}
	}
}

// explain words a failed sign-in. A failure may quote the site, and a site may quote the password.
func (s *signIn) explain(err error, secrets []string) (status int, alert string) {
	failure, _ := errors.AsType[*toolgen.Failure](err)
	switch refused := failure != nil && failure.Code == toolgen.SignedOut; {
	case refused && s.oauth:
		return http.StatusUnprocessableEntity, "The sign-in was cancelled or refused. You can try again."
	case refused:
		return http.StatusUnprocessableEntity, "The site refused the sign-in: the password or another detail is wrong. Try again."
	}
	status, alert = http.StatusBadGateway, "The sign-in did not go through."
	if failure != nil && failure.Code == toolgen.InvalidArguments {
		status = http.StatusUnprocessableEntity
	}
	var masks secret.Set
	masks.AddCredentials(secrets...)
	tooShortToMask := func(value string) bool { return masks.Text(value) == value }
	if unreached := failure != nil && failure.Code == toolgen.Unreachable; unreached || !slices.ContainsFunc(secrets, tooShortToMask) {
		alert += " " + strings.ReplaceAll(masks.Text(err.Error()), secret.InReply, secret.Mask)
	}
	return status, alert
}
