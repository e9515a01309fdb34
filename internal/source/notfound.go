package source

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/conversion"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
)

// NotFoundError lists what a search tried.
type NotFoundError struct {
	// Denied is set if some place asked for credentials.
	Denied bool
	// Challenge is the first that a 401 named, and Origin is where that came from.
	Challenge upstream.Challenge
	Origin    string
	// SignInPage is where a place redirected to for a sign-in, or empty.
	SignInPage string

	causes []string
	places map[string][]string // by cause
}

func (e *NotFoundError) Error() string {
	const width = 100
	message := "found neither " + formatNames("nor") + ". Tried:"
	for _, cause := range e.causes {
		line := "  " + cause + ":"
		for _, place := range e.places[cause] {
			if len(line)+len(place) >= width {
				message, line = message+"\n"+line, "     "
			}
			line += " " + place
		}
		message += "\n" + line
	}
	return message
}

func (e *NotFoundError) add(place, cause string) {
	cause = text.Line(cause, 400)
	if e.places[cause] == nil {
		e.causes = append(e.causes, cause)
	}
	e.places[cause] = append(e.places[cause], text.Line(weburl.WithoutQuery(place), 200))
}

// note records a failure, and returns all that have been recorded.
func (s *search) note(address string, err error) error {
	cause := err.Error()
	_, isBad := errors.AsType[*conversion.Error](err)
	isBad = isBad || errors.Is(err, aura.ErrNotManifest)
	if refused, ok := errors.AsType[*statusError](err); ok {
		cause = refused.statusLine()
	} else if bad, ok := errors.AsType[*conversion.Error](err); ok && bad.Line == 1 {
		cause = bad.Cause
	}
	s.typedIsReadable = s.typedIsReadable || isBad && slices.Contains(s.typedDocument(), address)
	if refused, ok := errors.AsType[*statusError](err); ok && s.notFound.Challenge == nil {
		s.notFound.Challenge = challengeIn(err)
		s.notFound.Origin = weburl.Origin(refused.URL)
	}
	if redirect, ok := errors.AsType[*signInPageError](err); ok {
		s.notFound.SignInPage = redirect.page.String()
	}
	s.notFound.Denied = s.notFound.Denied || isDenied(err)
	s.notFound.add(cmp.Or(strings.TrimPrefix(address, weburl.Origin(s.Site)), "/"), cause)
	return &s.notFound
}

func isDenied(err error) bool {
	refused, ok := errors.AsType[*statusError](err)
	_, toSignIn := errors.AsType[*signInPageError](err)
	// Some sites describe only what the caller may use, and so nothing to a visitor.
	bad, isBad := errors.AsType[*conversion.Error](err)
	return ok && refused.denied() || toSignIn || isBad && bad.Cause == conversion.NoOperations
}

// signInPageError means that a document's address leads to a page for signing in.
type signInPageError struct{ page *url.URL }

func (*signInPageError) Error() string {
	return fmt.Sprintf("it redirects to a sign-in page, so %v without credentials", errAbsent)
}

func (*signInPageError) Unwrap() error { return errAbsent }

func challengeIn(err error) upstream.Challenge {
	if refused, ok := errors.AsType[*statusError](err); ok && refused.Status == http.StatusUnauthorized {
		return upstream.ChallengeOf(refused.Header)
	}
	return nil
}
