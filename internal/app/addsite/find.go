package addsite

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/source"
	"github.com/aura-mcp/aura-mcp/session"
)

// find looks for what describes the site, unless the person is content with its pages.
func (s *addition) find(ctx context.Context) error {
	if !s.Site.Browse || s.request.Manifest != "" {
		err := s.findDescription(ctx)
		if _, isMissing := errors.AsType[*source.NotFoundError](err); !isMissing || s.request.Manifest != "" || !s.Person.OfferPages(ctx) {
			return err
		}
	}
	s.Site.Browse = true
	s.Found = source.Undescribed(s.request.Site)
	return nil
}

// isUndescribed reports whether the site has only its pages.
func (s *addition) isUndescribed() bool { return s.Source == "" }

// findDescription signs in and looks again, if what it looks for may be behind a sign-in.
func (s *addition) findDescription(ctx context.Context) error {
	err := s.search(ctx, s.request.query())
	missing, isMissing := errors.AsType[*source.NotFoundError](err)
	if !isMissing {
		return err
	}
	if s.credentials != nil {
		return s.withAdvice(missing)
	}
	wanted, err := s.wantsSignIn(ctx, missing.Denied)
	if err != nil {
		return err
	}
	if !wanted {
		return s.withAdvice(missing)
	}
	if missing.Origin != "" && s.request.Manifest == "" { // the site may have moved to https
		s.request.Site, _ = url.Parse(missing.Origin + s.request.Site.EscapedPath())
		s.Site.URL = s.request.Site.String()
	}
	s.Way = s.chooseWay(ctx, Seen{challenge: missing.Challenge, location: missing.SignInPage})
	if s.Way == Guessed && !missing.Denied { // there is nothing to ask a password for
		return s.withAdvice(missing)
	}
	query, err := s.signedInQuery(ctx)
	if err != nil {
		return err
	}
	err = s.search(ctx, query)
	if missing, isMissing := errors.AsType[*source.NotFoundError](err); isMissing {
		return s.withAdvice(missing)
	}
	return err
}

func (s *addition) search(ctx context.Context, query source.Query) error {
	found, err := source.Search(ctx, s.client, query)
	if err != nil {
		return err
	}
	s.Found = found
	s.Site.GraphQL = found.Endpoint()
	if found.Scheme != "" {
		s.Site.SendToken = aura.SendToken{Header: "Authorization", Prefix: found.Scheme}
	}
	return nil
}

// signedInQuery gets the person's credentials, for a site of which nothing is known but its way.
func (s *addition) signedInQuery(ctx context.Context) (source.Query, error) {
	query := s.request.query()
	if err := s.askForCredentials(ctx); err != nil {
		return query, err
	}
	switch given := s.credentials.(type) {
	case bridge.Credentials:
		query.Token = given.Token
	case bridge.Basic:
		query.Basic = "Basic " + base64.StdEncoding.EncodeToString([]byte(given.User+":"+given.Password))
	default:
		store := session.NewMemoryStore()
		if err := s.postForm(ctx, store); err != nil {
			return query, err
		}
		var err error
		query.Cookies, err = s.cookiesIn(ctx, store)
		return query, err
	}
	return query, nil
}

// withAdvice adds to a failed search what the person can do about it.
func (s *addition) withAdvice(missing *source.NotFoundError) error {
	advice := "If the site has such a document elsewhere, or you have a copy, name it with --manifest FILE or URL.\n" +
		"To use its pages and forms instead, add --browse. If scripts make its pages, run `aura-mcp learn " + s.request.Site.String() + "`."
	byPassword := missing.Challenge.Names("Basic") && missing.Challenge.TokenScheme() == ""
	switch {
	case !missing.Denied:
	case byPassword && s.Way != ByBasic:
		advice = "The site asks for a user and a password: add --login.\n" + advice
	case s.credentials == nil:
		advice = "The site asks for credentials. To sign in, add --login. If you have a token for it, add --token.\n" + advice
	case s.Way == ByToken:
		advice = "The site asks for credentials, and did not take the token. Is it right, and still valid?\n" + advice
	}
	return fmt.Errorf("%w\n%s", missing, advice)
}
