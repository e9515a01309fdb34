package account

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/aura-mcp/aura-mcp/bridge/internal/auth"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/outage"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// proofTimeout is for all of a proof's reads together.
const proofTimeout = 10 * time.Second

// Proof is what is known of a sign-in that was not refused.
type Proof struct {
	// Checked is set if the site has shown that it takes the credentials. Otherwise Why says what was seen.
	Checked bool
	Why     string
}

// evidence is what the reads of one proof have shown.
type evidence struct {
	works bool
	// doubt says why the first read that failed settled nothing, and public names one that a visitor can make too.
	doubt, public string
	// refusal says how a read turned the credentials down. otherScheme is the one that it asked for, if any.
	refusal, otherScheme string
	// known is set if a read failed, but not as it does for a visitor. So the site knows the credentials.
	known bool
	// likeVisitor is set if a read failed just as it does for one.
	likeVisitor bool
}

func (e evidence) why() string {
	if e.doubt == "" && e.public != "" {
		return e.public + " works with no sign-in too"
	}
	return cmp.Or(e.doubt, "the site has no read that is safe to try")
}

// apart returns the account in another session, which is in memory and is no one else's concern.
func (a *Account) apart(c *site.Catalog, s *session.Session) *Account {
	unheard := outage.New(a.Log, "", "") // a store in memory does not fail
	other := &Account{Site: a.Site, env: &env{a.Options, unheard, unheard}, user: a.user, gate: a.gate, secrets: a.secrets}
	other.Changed = func(string) {}
	other.csrf.Store(a.csrf.Load())
	other.handle.Store(&handle{s, *c.Base})
	return other
}

// visitor returns the account of someone who has not signed in. fixed is a credential of the config's for them to send, or "".
func (a *Account) visitor(c *site.Catalog, fixed string) *Account {
	return a.apart(c, session.New(session.Options{Store: session.NewMemoryStore(), Site: c.Base, Token: fixed}))
}

// prove learns whether the site takes a trial's credentials. replaces is set if the user has a session to lose.
// A refusal is a *[toolgen.Failure].
func (a *Account) prove(ctx context.Context, c *site.Catalog, credentials auth.Credentials, replaces bool) (Proof, error) {
	ctx, cancel := context.WithTimeout(ctx, proofTimeout)
	defer cancel()
	snapshot, err := a.Load(ctx, c)
	if err != nil {
		return Proof{}, err
	}
	state, fresh := snapshot.State(c.Digest)
	saysSignedIn := fresh && site.SaysSignedIn(*state)
	if !snapshot.HasCredential() && !saysSignedIn && !credentials.Resumes(a.Site) {
		return Proof{}, a.refused("it gave no cookie or token")
	}
	seen := a.gather(ctx, c, credentials)
	if !seen.works && !seen.known && seen.otherScheme != "" && credentials.Token != "" {
		credentials.Scheme = seen.otherScheme
		if _, err := auth.SignIn(ctx, a.attempt(c, credentials, session.SignedIn)); err != nil {
			return Proof{}, err
		}
		seen = a.gather(ctx, c, credentials)
	}
	switch {
	case seen.works || saysSignedIn:
		return Proof{Checked: true}, nil
	case seen.refusal != "" && !seen.known:
		return Proof{}, a.refused(seen.refusal)
	case replaces && credentials.Visit != nil && (credentials.Visit.Idle || seen.likeVisitor && !seen.known):
		return Proof{}, toolgen.Fail(toolgen.SignedOut,
			"The visit to %s shows no sign of a sign-in, so the earlier one is kept.", a.Site.Name)
	}
	return Proof{Why: seen.why()}, nil
}

func (a *Account) refused(why string) error {
	return toolgen.Fail(toolgen.SignedOut, "%s refused the sign-in: %s. Check the credentials before trying again.", a.Site.Name, why)
}

// gather tries reads until one works. One that is refused settles nothing, as it may be for administrators only.
func (a *Account) gather(ctx context.Context, c *site.Catalog, credentials auth.Credentials) evidence {
	var seen evidence
	_, byPassword := auth.BasicOf(a.Last())
	for r := range c.ProofReads(credentials.Refused) {
		a.weigh(ctx, r, credentials, &seen)
		locksOut := byPassword && seen.refusal != "" // each read counts as a wrong password
		if seen.works || locksOut || ctx.Err() != nil {
			break
		}
	}
	return seen
}

// weigh adds what one read shows.
func (a *Account) weigh(ctx context.Context, r *site.Request, credentials auth.Credentials, seen *evidence) {
	name := r.Tool.Name
	own := a.tryRead(ctx, r)
	switch {
	case own == nil:
		seen.doubt = cmp.Or(seen.doubt, name+" got no answer")
		return
	case own.Verdict == auth.SignedOut && (own.Reply.Redirect != nil || own.Page != nil && own.Page.AsksToSignIn()):
		seen.refusal = cmp.Or(seen.refusal, name+" led to the sign-in page")
		return
	case own.Verdict == auth.SignedOut && own.Reply.Status/100 != 2:
		seen.refusal = cmp.Or(seen.refusal, fmt.Sprintf("%s answered %d", name, own.Reply.Status))
		seen.otherScheme = cmp.Or(seen.otherScheme, own.OtherScheme())
		return
	case own.Verdict == auth.SignedOut, own.Verdict == auth.Failed && own.Reply.Status/100 == 2 && !own.IsGraphQL():
		seen.refusal = cmp.Or(seen.refusal, "the reply of "+name+" reports a failure")
		return
	}
	var fixed string // what the config sends anyway is no proof of what the person gave
	if !credentials.Resumes(a.Site) {
		fixed = own.FixedCredential()
	}
	switch visitor := a.visitor(r.Catalog, fixed).tryRead(ctx, r); {
	case visitor == nil:
		seen.doubt = cmp.Or(seen.doubt, name+" got no answer")
	case !gaveData(own) && outcome(own) == outcome(visitor):
		seen.doubt = cmp.Or(seen.doubt, fmt.Sprintf("%s %s, just as it does with no sign-in", name, outcome(own)))
		seen.likeVisitor = true
	case own.Verdict != auth.Succeeded:
		seen.doubt = cmp.Or(seen.doubt, name+" "+outcome(own))
		seen.known = seen.known || own.Reply.Status == http.StatusForbidden && visitor.Verdict == auth.SignedOut
	case gaveData(visitor):
		seen.public = name
	case gaveData(own) || visitor.Verdict == auth.SignedOut:
		seen.works = true
	}
}

// gaveData reports whether a read gave what only someone who is signed in may get.
func gaveData(x *auth.Exchange) bool {
	return x.Verdict == auth.Succeeded && !isNull(x) && (x.Page == nil || !x.Page.IsForVisitor())
}

// outcome words a read that gave no data.
func outcome(x *auth.Exchange) string {
	switch {
	case x.Verdict == auth.Succeeded && x.Page != nil:
		return "offers to sign in"
	case x.Verdict == auth.Succeeded && isNull(x):
		return "gave null"
	case x.Verdict == auth.Failed && x.IsGraphQL() && x.Reply.Status/100 == 2:
		return "reported an error"
	}
	return fmt.Sprint("answered ", x.Reply.Status)
}

// tryRead returns nil if the site gave no answer that says anything of the request.
func (a *Account) tryRead(ctx context.Context, r *site.Request) *auth.Exchange {
	x, err := a.exchange(ctx, r, exchangeOptions{trusted: true, proof: true})
	x.Release()
	if err != nil || x.Fault != nil || auth.InTrouble(x.Reply.Status) {
		return nil
	}
	return x
}

// challenge asks the site, as a visitor, how it wants a person to sign in.
func (a *Account) challenge(ctx context.Context, c *site.Catalog, refused *site.Read) upstream.Challenge {
	ctx, cancel := context.WithTimeout(ctx, proofTimeout)
	defer cancel()
	for r := range c.ProofReads(refused) {
		if x := a.visitor(c, "").tryRead(ctx, r); x != nil && x.Reply.Status == http.StatusUnauthorized {
			return upstream.ChallengeOf(x.Reply.Header)
		}
	}
	return nil
}
