package addsite

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/base/form"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// BasicFields and tokenFields are what a person is asked for those ways.
var (
	BasicFields = []form.Field{{Path: []string{"user"}, Required: true}, {Path: []string{"password"}, Required: true, Secret: true}}
	tokenFields = []form.Field{{Path: []string{"token"}, Required: true, Secret: true}}
)

// wantsSignIn reports whether the person has asked to sign in or, if the site wants it, agrees to.
func (s *addition) wantsSignIn(ctx context.Context, siteWantsIt bool) (bool, error) {
	if s.request.Login || !siteWantsIt {
		return s.request.Login, nil
	}
	return s.Person.Offer(ctx)
}

// chooseWay works out how the site signs in, and sets what that way needs in s.Site. Before a description is found, s.Found is nil.
func (s *addition) chooseWay(ctx context.Context, visitor Seen) Way {
	if visitor.challenge.Names("Basic") {
		return ByBasic
	}
	if s.Found != nil && s.chooseCapability(ctx) {
		return ByCapability
	}
	// Unasked, a token is the safer advice: many APIs do not take the cookie of their site's form, and only a sign-in can tell.
	if !s.request.Login && s.namesToken(visitor) {
		return ByToken
	}
	front := s.lookForForm(ctx, visitor.location)
	s.Site.Login.Form = front.form
	switch {
	case front.form != "":
		return ByForm
	case front.challenge.Names("Basic"):
		return ByBasic
	case s.namesToken(visitor):
		return ByToken
	}
	return Guessed
}

func (s *addition) namesToken(seen Seen) bool {
	return seen.challenge.TokenScheme() != "" || s.Found != nil && s.Manifest.AuthHint == "bearer"
}

// askForCredentials asks for what s.Way needs. A form's fields are asked for when it is first fetched.
func (s *addition) askForCredentials(ctx context.Context) error {
	fields := BasicFields
	switch s.Way {
	case ByForm:
		s.credentials = s.person(ctx)
		return nil
	case ByCapability:
		fields = neededFields(s.signInTool.RawInputSchema)
	case ByToken:
		fields = tokenFields
	default:
	}
	answers, err := s.Person.Ask(ctx, s.origin(), s.Way, fields)
	if err != nil {
		return err
	}
	given := jsondoc.ParseObject(answers)
	switch s.Way {
	case ByCapability:
		s.credentials = bridge.Credentials{Arguments: answers}
	case ByToken:
		s.credentials = bridge.Credentials{Token: strings.TrimSpace(given.Text("token"))}
	default:
		s.credentials = bridge.Basic{User: given.Text("user"), Password: given.Text("password")}
	}
	return nil
}

// withOtherWays adds to a refusal what else the person might try. err may be nil.
func (s *addition) withOtherWays(err error) error {
	failure, ok := errors.AsType[*toolgen.Failure](err)
	switch {
	case !ok || failure.Code != toolgen.SignedOut:
		return err
	case s.Way == ByToken && s.visitor.challenge.Names("Basic") && !s.namesToken(s.visitor):
		return fmt.Errorf("%w The site asks for a user and a password, so try --login in place of --token", err)
	case s.Way == Guessed:
		return fmt.Errorf("%w The site does not say how it signs in, so that was Basic. If you have a token, try --token", err)
	}
	return err
}
