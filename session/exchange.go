package session

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/aura-mcp/aura-mcp/aura"
)

// Exchange is one request and its reply, redirects included, as a session sees them.
// It is not safe for concurrent use.
type Exchange struct {
	from    *Snapshot
	sent    time.Time
	cookies []cookie // those that the site set
}

// Begin starts an exchange from this moment of the session.
func (s *Snapshot) Begin() *Exchange { return &Exchange{from: s, sent: time.Now().UTC()} }

// Prepare adds the session's cookies to a request that is about to be sent.
func (e *Exchange) Prepare(r *http.Request) {
	jar, _ := withCookies(e.from.record.Cookies, e.cookies) // a redirect may have set some
	addCookies(r, cookiesFor(jar, r.URL), e.from.session.opts.Site)
}

// Receive takes note of the cookies that a response to r sets.
func (e *Exchange) Receive(r *http.Request, response *http.Response) {
	for _, header := range response.Header["Set-Cookie"] {
		if c, ok := parseCookie(header, r.URL); ok && len(e.cookies) < 4*maxCookies {
			e.cookies = append(e.cookies, c)
		}
	}
}

// CookieValues returns the values that the site has set in this exchange.
func (e *Exchange) CookieValues() []string {
	var values []string
	for _, c := range e.cookies {
		if !expired(c.Expires) {
			values = append(values, c.Value)
		}
	}
	return values
}

// CookieSecrets is [Snapshot.CookieSecrets] for the cookies that the site has set in this exchange.
func (e *Exchange) CookieSecrets() []string { return secretValues(e.cookies) }

// Event is what an exchange did to the user's standing.
type Event int

// The events of an [Outcome].
const (
	NoEvent         Event = iota
	SignedIn              // on purpose
	SignedInAgain         // by the caller itself, from Options.Login
	SignedOut             // on purpose
	SignedOutBySite       // the site no longer accepts the session
	Revoked               // the OAuth server no longer accepts the grant
)

// Outcome is what the caller made of a reply.
type Outcome struct {
	Event Event
	// Token replaces the session's, if it is not empty.
	Token string
	// RefreshToken and RenewAt go with the Token of an OAuth sign-in. From RenewAt on, the session needs a sign-in.
	RefreshToken string
	RenewAt      time.Time
	// SendAs is the header, and any prefix, in which the Token of a sign-in travels. It may be left out.
	SendAs aura.SendToken
	// Account is what names the account of a sign-in on purpose, such as a user name. Only a digest is stored.
	// Without it, the sign-in counts as an account unlike any other.
	Account string
	// ReplaceCookies drops the cookies that the exchange did not set, as they may be another account's.
	ReplaceCookies bool
	// State is nil if the reply had none that can be trusted.
	State *aura.State
	// Initial is the state that counts until the session has its own, or nil.
	Initial *aura.State
	// Digest identifies the manifest that State is about.
	Digest string
}

// Finish stores what the exchange changed, and returns the session as it then is.
// Most replies change nothing, and touch no store.
//
// Replies can come out of order. One to a request that was sent before the state
// last changed does not set the state, and none undoes a later sign-in or sign-out.
//
// If the store fails, Finish returns the session with the error. The [Session] then holds
// the change in memory, where [Session.Load] finds it, until it is stored; see [Session.Save].
func (e *Exchange) Finish(ctx context.Context, o Outcome) (*Snapshot, error) {
	s := e.from.session
	change := func(r *record) bool { return e.apply(r, o) }
	if o.Event == SignedOut {
		return s.signOut(ctx, change)
	}
	if preview := e.from.record; !e.apply(&preview, o) {
		if s.unsaved.Load() != nil && !s.saving.Load() {
			_ = s.flush(ctx) // the exchange that made the change has reported the failure
		}
		return e.from, nil
	}
	after, err := s.update(ctx, change)
	if err != nil {
		after = s.keep(change)
	}
	return after, err
}

// deliberate reports whether an event is a sign-in or a sign-out on purpose.
func (e Event) deliberate() bool { return e == SignedIn || e == SignedOut }

func (e *Exchange) apply(r *record, o Outcome) (changed bool) {
	if e.overtaken(r, o.Event) {
		return false
	}
	s, timely := e.from.session, r.States == e.from.record.States
	if o.ReplaceCookies {
		r.Cookies = nil
	}
	r.Cookies, changed = withCookies(r.Cookies, e.cookies)
	switch o.Event {
	case SignedIn, SignedInAgain, SignedOut:
		e.beginEpoch(r, o.Event)
		r.Account = o.account(r.Account)
		r.SendAs = sendAs{o.SendAs.Header, o.SendAs.Prefix}
		r.RefreshToken = o.RefreshToken
		r.RenewAt = o.RenewAt
		changed = true
		timely = true
	case SignedOutBySite:
		changed = changed || r.SignedIn
		r.SignedIn = false
	case Revoked: // this begins no epoch, so that a sign-in which is under way still counts
		r.SignedIn = false
		r.Token = ""
		r.RefreshToken = ""
		r.RenewAt = time.Time{}
		r.StateOf = ""
		changed = true
	case NoEvent:
	}
	if o.Token != "" && o.Token != r.Token {
		r.Token = o.Token
		changed = true
	}
	if o.State != nil && timely && r.setState(o, s.stateOf(o.Digest)) {
		changed = true
	}
	return changed || o.ReplaceCookies || s.dueForTouch(r)
}

// overtaken reports whether a sign-in or a sign-out has made the reply worthless.
func (e *Exchange) overtaken(r *record, event Event) bool {
	if event.deliberate() { // of two, the one that was sent last stands
		return r.Epoch != e.from.record.Epoch && e.sent.Before(r.Decided)
	}
	return r.Epoch != e.from.record.Epoch || event == SignedInAgain && r.Held
}

// beginEpoch records a sign-in or a sign-out.
func (e *Exchange) beginEpoch(r *record, event Event) {
	if event.deliberate() {
		r.Decided = e.sent
	}
	r.Epoch++
	r.SignedIn = event != SignedOut
	r.Held = event == SignedOut
	r.Token = ""
	r.StateOf = ""
	r.Attempt = nil
	r.Configured = e.from.session.configured
	if r.Held { // the next sign-in may need a CSRF cookie
		r.State = nil
		r.Cookies = csrfCookies(r.Cookies)
	}
}

func (r *record) setState(o Outcome, of string) (changed bool) {
	if before := cmp.Or(r.State, o.Initial); before == nil || !before.Equal(*o.State) {
		r.States++
	} else if r.State != nil && r.StateOf == of {
		return false
	}
	r.State = o.State
	r.StateOf = of
	return true
}

// dueForTouch reports whether a stored session should be written just to show that it is in use.
func (s *Session) dueForTouch(r *record) bool {
	return s.opts.TTL > 0 && !r.Used.IsZero() && time.Since(r.Used) > min(s.opts.TTL/20, time.Hour)
}
