package addsite

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
)

// usualPrefixes are where a framework that is mounted in a larger application has its API.
var usualPrefixes = []string{"/api", "/api/v1", "/v1", "/api/v2", "/rest"}

// prove tries the site as a visitor and then, if the person wants, signed in. It leaves in s.Site the settings that this showed.
func (s *addition) prove(ctx context.Context) error {
	if err := s.chooseNames(ctx); err != nil {
		return err
	}
	places := s.places()
	if err := s.locate(ctx, places, s.visit); err != nil {
		return err
	}
	if s.isUndescribed() && (s.Seen.silent || s.Seen.misplaced()) {
		return fmt.Errorf("there is no page at %s: %s", s.Base, s.Seen.Doubt)
	}
	s.visitor = s.Seen
	s.adoptRefusal(s.visitor)
	if s.Way == NoWay && (s.visitor.WantsSignIn != "" || s.request.Login) {
		s.Way = s.chooseWay(ctx, s.visitor)
	}
	if err := s.signInIfWanted(ctx, places); err != nil {
		return err
	}
	if s.Seen.misplaced() && s.Seen.webPage != "" {
		return fmt.Errorf("%s gave a web page where the site's document promises data, and so did each other path that was tried. "+
			"If the API is under a path, give that in the URL. If the page is for signing in, add --login", s.Seen.webPage)
	}
	s.LeftTypedPath = *s.Base != *places[0].base
	return nil
}

// adoptRefusal sets what the site's refusal of a visitor says of it.
func (s *addition) adoptRefusal(visitor Seen) {
	if visitor.forbidden && !s.isUndescribed() { // a page says by its form whether it wants a sign-in
		s.Site.SignedOut = []int{http.StatusForbidden}
	}
	scheme := visitor.challenge.TokenScheme()
	if scheme != "" && scheme != "Bearer" && s.Manifest.SendToken == (aura.SendToken{}) {
		s.Site.SendToken = aura.SendToken{Header: "Authorization", Prefix: scheme}
	}
}

func (s *addition) signInIfWanted(ctx context.Context, places []place) error {
	if s.credentials == nil {
		wanted, err := s.wantsSignIn(ctx, s.Seen.WantsSignIn != "")
		if err != nil || !wanted {
			return err
		}
		if err := s.askForCredentials(ctx); err != nil {
			return err
		}
	}
	here := place{s.Base, s.Site.APIPath}
	places = slices.Insert(slices.DeleteFunc(slices.Clone(places), here.equal), 0, here)
	err := s.locate(ctx, places, s.visitSignedIn)
	if errors.Is(err, errCookieNotTaken) && s.namesToken(s.visitor) {
		return fmt.Errorf("%w. It names a token, so make one on the site, and add --token", err)
	}
	return err
}

// place is where a site's API may be.
type place struct {
	base    *url.URL
	apiPath string // empty for the document's own
}

func (p place) equal(other place) bool { return *p.base == *other.base && p.apiPath == other.apiPath }

// places lists where to look, the likeliest first. That is under a path that was typed, unless it is the document's.
func (s *addition) places() []place {
	origin, _ := url.Parse(weburl.Origin(s.Base))
	switch {
	case s.IsRecording() && s.Base.Path != "": // the typed path may be only that of a page
		return []place{{base: s.Base}, {base: origin}}
	case s.Conversion == nil || s.Endpoint() != "" || s.IsRecording():
		return []place{{base: s.Base}}
	}
	bases := []*url.URL{s.Base}
	typed := s.request.Site
	if weburl.Origin(typed) == weburl.Origin(s.Base) && *typed != *s.Base && !s.IsTyped && !s.AllUnder(typed.Path) {
		bases = []*url.URL{typed, s.Base}
	}
	var places []place
	for _, base := range bases {
		places = append(places, place{base: base})
	}
	for _, apiPath := range s.otherAPIPaths() {
		places = append(places, place{s.Base, apiPath})
	}
	return places
}

// otherAPIPaths are the folders above the document, the document's own prefix with more or less before it, and the usual ones.
func (s *addition) otherAPIPaths() []string {
	own := s.Conversion.APIPath
	var paths []string
	add := func(p string) {
		p = path.Clean("/" + p)
		if p != path.Clean("/"+own) && !slices.Contains(paths, p) {
			paths = append(paths, p)
		}
	}
	if source, err := url.Parse(s.Source); err == nil && weburl.Origin(source) == weburl.Origin(s.Base) {
		for dir := path.Dir(strings.TrimPrefix(source.EscapedPath(), s.Base.EscapedPath())); len(dir) > 1; dir = path.Dir(dir) {
			add(dir + own)
			add(dir)
		}
	}
	add("/api" + own)
	for rest := own; rest != ""; {
		_, rest, _ = strings.Cut(rest[1:], "/")
		add(rest)
		rest = strings.TrimSuffix("/"+rest, "/")
	}
	for _, usual := range usualPrefixes {
		add(usual)
	}
	const most = 12
	return paths[:min(len(paths), most)]
}

// locate tries the first place, and the others only if the API is plainly not there. It settles on the first at which
// a read works, or else on one that wants a sign-in, or else on the first.
func (s *addition) locate(ctx context.Context, places []place, try func(context.Context) (Seen, error)) error {
	var best *Report
	for i, p := range places {
		err := s.moveTo(ctx, p)
		if err != nil {
			return err
		}
		s.Seen, err = s.tryWithCSRF(ctx, try)
		if err != nil {
			return err
		}
		if best == nil || s.Seen.Works != "" || s.Seen.answers() && !best.Seen.answers() {
			best = new(s.Report)
		}
		if s.Seen.Works != "" || i == 0 && !s.Seen.misplaced() {
			break
		}
	}
	s.Report = *best
	return ctx.Err()
}

func (s *addition) moveTo(ctx context.Context, p place) (err error) {
	if !p.equal(place{s.Base, s.Site.APIPath}) {
		s.Found, err = s.At(ctx, p.base, p.apiPath)
	}
	s.Site.URL = p.base.String()
	s.Site.APIPath = p.apiPath
	return err
}

// tryWithCSRF tries once more if the site has handed out a CSRF value, and keeps that setting if it helped.
func (s *addition) tryWithCSRF(ctx context.Context, try func(context.Context) (Seen, error)) (Seen, error) {
	seen, err := try(ctx)
	if err != nil || seen.csrf == "" || s.Site.CSRF.ReplyHeader != "" {
		return seen, err
	}
	s.Site.CSRF.ReplyHeader = seen.csrf
	again, err := try(ctx)
	if again.csrf != "" {
		s.Site.CSRF.ReplyHeader = ""
	}
	return again, err
}
