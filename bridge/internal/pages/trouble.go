package pages

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
	"github.com/aura-mcp/aura-mcp/bridge/internal/auth"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/internal/webpage"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// trouble is a failed sign-in, worded for a person.
type trouble struct {
	status  int
	alert   string
	details webpage.Details
	// blameless is set if it says nothing about what the person entered, and so is not counted as a try.
	blameless bool
}

var refusals = map[auth.Wanted]string{
	auth.WantsArguments: "The site refused the sign-in: the password or another detail is wrong, or the account is blocked.",
	auth.WantsBasic:     "The site refused the sign-in: the user or the password is wrong, or the account is blocked.",
	auth.WantsToken:     "The site refused this token. Check that all of it was copied, and that it has not expired.",
	auth.WantsOAuth:     "The sign-in was cancelled or refused.",
}

// explain words a failure. answered is the status of the site's reply, or 0. secrets are those that were entered.
func (s *signIn) explain(err error, answered int, secrets []string) trouble {
	failure := account.FailureOf(err)
	t := trouble{status: http.StatusUnprocessableEntity, details: detailsOf(failure, secrets)}
	switch code := failure.Code; {
	case code == toolgen.SignedOut:
		t.alert = refusals[s.Wanted]
		t.details = webpage.Details{} // a site may quote the password in its refusal
	case code == toolgen.InvalidArguments && s.Wanted == auth.WantsOAuth:
		t.alert = "The answer from the site's sign-in could not be used. Start again."
	case code == toolgen.InvalidArguments:
		t.alert = "Something that you entered is not in the form that the site takes."
	case code == toolgen.NotAllowed && s.Wanted == auth.WantsOAuth:
		t.status = http.StatusBadGateway
		t.alert = "aura-mcp is not set up correctly for this site's sign-in. Whoever set it up will find the reason in its log."
		t.blameless = true
	case code == toolgen.NotAllowed:
		t.status = http.StatusBadGateway
		t.alert = "This site's sign-in cannot be finished on this page. It may need a second step, or a browser of its own."
	case answered/100 == 4 && !auth.InTrouble(answered):
		t.alert = "The site refused the sign-in. A detail may be wrong, or the account may be blocked."
	default:
		t.status = http.StatusBadGateway
		t.alert = "The sign-in did not go through, as the site is down or busy. Try again in a moment."
		t.blameless = true
	}
	return t
}

// detailsOf is empty if the failure could hold a secret. It may quote the site, and a site may quote the password.
func detailsOf(failure *toolgen.Failure, secrets []string) webpage.Details {
	var masks secret.Set
	masks.AddCredentials(secrets...)
	tooShortToMask := func(value string) bool { return masks.Text(value) == value }
	if failure.Code != toolgen.Unreachable && slices.ContainsFunc(secrets, tooShortToMask) {
		return webpage.Details{}
	}
	return webpage.Details{Label: "Technical details", Text: strings.ReplaceAll(masks.Text(failure.Message), secret.InReply, secret.Mask)}
}

func (t trouble) withTriesLeft(tries int) trouble {
	switch {
	case t.blameless:
	case tries == 1:
		t.alert += " You have 1 try left."
	default:
		t.alert += fmt.Sprintf(" You have %d tries left.", tries)
	}
	return t
}
