package pages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aura-mcp/aura-mcp/bridge/internal/auth"
	"github.com/aura-mcp/aura-mcp/bridge/internal/link"
	"github.com/aura-mcp/aura-mcp/internal/base/form"
	"github.com/aura-mcp/aura-mcp/internal/base/pace"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/webpage"
)

const (
	// maxTries keeps a link from being used to guess a password.
	maxTries = 5
	// tryTimeout bounds one try, and so how long a process that dies in it keeps the link busy.
	tryTimeout = time.Minute
	// withToken is the query of the page that takes a token, whatever the site's own way.
	withToken = "with=token"
)

var errBusy = errors.New("another try is running")

// signIn is a request for a sign-in page.
type signIn struct {
	*pageRequest
	auth.Prompt
	// posted is the last try, if there was one.
	posted url.Values
}

// prompt learns what the site asks for, or else answers the request and returns nil.
func (h *handler) prompt(v *pageRequest) *signIn {
	if v.r.URL.RawQuery == withToken {
		return &signIn{pageRequest: v, Prompt: auth.TokenPrompt}
	}
	prompt, err := h.SignIns.Prompt(v.r.Context(), v.Site, v.Background().Refused)
	s := &signIn{pageRequest: v, Prompt: prompt}
	if err == nil {
		return s
	}
	t := s.explain(err, 0, nil)
	webpage.Page{
		Status: http.StatusBadGateway, Title: "The sign-in for " + v.Site + " is not available", Alert: t.alert,
		Facts: v.facts(), Details: t.details, Link: h.tokenLink(s), Next: "Reload the page to try again.",
	}.Write(v.w)
	return nil
}

func (h *handler) tokenLink(s *signIn) webpage.Link {
	if s.Wanted == auth.WantsToken {
		return webpage.Link{}
	}
	return webpage.Link{Label: "Use a token instead", URL: h.Links.URL(s.r.Context(), s.Link) + "?" + withToken}
}

func (h *handler) signInPage(s *signIn) webpage.Page {
	page := webpage.Page{
		Title: "Sign in to " + s.Site, Facts: s.facts(), Form: s.form(webpage.Button{Label: "Sign in"}), Link: h.tokenLink(s),
		Lead: "Your assistant needs you to sign in, so that it can use this site in your name.",
	}
	fields := form.Fields(s.Schema)
	switch {
	case s.Wanted == auth.WantsOAuth:
		page.Form.Leaves = true
		page.Next = "You will go to the site's own sign-in, and then come back here. "
	case s.Wanted == auth.WantsToken:
		page.Next = "Your assistant never sees the token. aura-mcp keeps it, and sends it to this site. "
	case s.Wanted == auth.WantsBasic:
		page.Next = "Your assistant never sees what you enter. This site wants the password with every request, so aura-mcp must keep it. "
	case fields != nil:
		page.Next = "Your assistant never sees what you enter. aura-mcp sends it to this site, and does not keep your password. "
	}
	page.Next += s.timeLeft()
	for _, f := range fields {
		page.Form.Fields = append(page.Form.Fields, webpage.Field{
			Name: f.Name(), Label: label(f), Hint: text.Line(f.Description, 160), Value: s.posted.Get(f.Name()),
			Secret: f.Secret, Required: f.Required, Choices: f.Choices,
		})
	}
	return page
}

func label(f form.Field) string {
	return cmp.Or(text.Capitalize(text.Line(f.Title, 80)), text.Label(f.Name()), "Value")
}

// again shows the form once more, with what went wrong.
func (h *handler) again(s *signIn, t trouble) {
	page := h.signInPage(s)
	page.Status = t.status
	page.Alert = t.alert
	page.Details = t.details
	page.Lead = ""
	if s.r.URL.Path == callbackPath {
		page.Form.Action = h.Links.URL(s.r.Context(), s.Link)
	}
	page.Write(s.w)
}

func (h *handler) submitSignIn(s *signIn, posted url.Values) {
	s.posted = posted
	if s.Wanted == auth.WantsOAuth {
		h.beginOAuth(s)
		return
	}
	var answers form.Answers
	var secrets []string
	for _, f := range form.Fields(s.Schema) {
		answer := posted.Get(f.Name())
		if s.Wanted == auth.WantsToken {
			answer = strings.TrimSpace(answer)
		}
		if answers.Set(f, answer) != nil {
			h.again(s, trouble{status: http.StatusUnprocessableEntity, alert: fmt.Sprintf("Fill in “%s”.", label(f))})
			return
		}
		if f.Secret && answer != "" {
			secrets = append(secrets, answer)
		}
	}
	h.try(s, s.Credentials(answers.JSON()), secrets)
}

// try signs in, and closes the link if that works or was the last try.
func (h *handler) try(s *signIn, credentials auth.Credentials, secrets []string) {
	if l, err := h.claim(s); err != nil {
		h.closed(s.r, l, err).Write(s.w)
		return
	}
	// A second click on the button makes the browser hang up, and the site may have had the password by then.
	lasting := context.WithoutCancel(s.r.Context())
	ctx, cancel := context.WithTimeout(lasting, tryTimeout)
	defer cancel()
	credentials.Refused = s.Background().Refused
	report, failure := h.SignIns.SignIn(ctx, s.Site, credentials)
	var t trouble
	if failure != nil {
		t = s.explain(failure, report.Status, secrets)
	}
	l, err := h.Links.Change(lasting, s.ID, func(l *link.Link) error {
		l.BusyUntil = time.Time{}
		switch {
		case failure == nil:
			l.Unchecked = !report.Checked
			l.Close(link.SignedIn)
		case t.blameless:
			l.Tries--
		case l.Tries >= maxTries:
			l.Close(link.OutOfTries)
		}
		return nil
	})
	switch {
	case failure == nil:
		donePage(&link.Link{Subject: s.Subject, Outcome: link.SignedIn, Unchecked: !report.Checked}).Write(s.w)
	case err != nil:
		h.closed(s.r, l, err).Write(s.w)
	case l.Outcome != "":
		h.closed(s.r, l, link.ErrUsed).Write(s.w)
	default:
		h.again(s, t.withTriesLeft(maxTries-l.Tries))
	}
}

// claim waits for the link's turn, and counts a try. Tries run one at a time, so only one can succeed.
func (h *handler) claim(s *signIn) (*link.Link, error) {
	for {
		l, err := h.Links.Change(s.r.Context(), s.ID, func(l *link.Link) error {
			if time.Now().Before(l.BusyUntil) {
				return errBusy
			}
			l.Tries++
			l.BusyUntil = time.Now().Add(tryTimeout).UTC()
			l.Sealed = nil // an OAuth state serves one try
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
