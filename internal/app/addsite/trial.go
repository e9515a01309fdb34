package addsite

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/source"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// A trial is a bridge to the site as it would be configured, whose session is in memory. It leaves nothing in the home.

var errCookieNotTaken = errors.New("the form took the password, but the site's API does not take the cookie that it gave")

func (s *addition) trial(site bridge.Site, store session.Store, work func(*bridge.Bridge) error) error {
	version := strings.TrimPrefix(s.UserAgent, "aura-mcp/")
	b, err := bridge.New(bridge.Options{Sites: []bridge.Site{site}, Store: store, Logger: slog.New(slog.DiscardHandler), Version: version})
	if err != nil {
		return err
	}
	defer b.Close()
	return work(b)
}

// trialSite returns the site with a manifest that a bridge can read at once. A document is not converted again, nor a private one fetched.
func (s *addition) trialSite() (bridge.Site, error) {
	site := s.Site
	site.Manifest = s.Address

	data := s.Data
	if s.Conversion != nil {
		data = s.Conversion.Manifest
	} else if !s.Private && !s.isUndescribed() {
		return site, nil
	}
	site.Manifest = filepath.Join(s.scratch, "manifest.json")
	return site, os.WriteFile(site.Manifest, data, 0o600)
}

// check makes the site's harmless reads in the session that store has, after signIn if that is set.
func (s *addition) check(ctx context.Context, store session.Store, signIn func(*bridge.Bridge) error) (seen Seen, err error) {
	site, err := s.trialSite()
	if err != nil {
		return seen, err
	}
	err = s.trial(site, store, func(b *bridge.Bridge) error {
		if signIn != nil {
			if err := signIn(b); err != nil {
				return err
			}
		}
		readings, err := b.Check(ctx, "")
		seen = seenIn(readings)
		return err
	})
	return seen, err
}

func (s *addition) visit(ctx context.Context) (Seen, error) {
	return s.check(ctx, session.NewMemoryStore(), nil)
}

func (s *addition) visitSignedIn(ctx context.Context) (Seen, error) {
	store := session.NewMemoryStore()
	switch s.Way {
	case ByForm:
		if err := s.postForm(ctx, store); err != nil {
			return Seen{}, err
		}
		if err := s.adoptCSRFCookie(ctx, store); err != nil {
			return Seen{}, err
		}
		seen, err := s.check(ctx, store, nil)
		if seen.Works == "" && seen.WantsSignIn != "" {
			return seen, errCookieNotTaken
		}
		return seen, err
	case ByCapability:
		return s.visitByCapability(ctx)
	default:
		return s.check(ctx, store, func(b *bridge.Bridge) error {
			_, err := b.SignInWithProof(ctx, "", s.credentials)
			return s.withOtherWays(err)
		})
	}
}

// postForm signs a store's session in by the form alone, whether or not the site's API will take the cookie.
func (s *addition) postForm(ctx context.Context, store session.Store) error {
	site := s.Site
	site.Manifest = filepath.Join(s.scratch, "empty.json")
	site.Browse = false
	if err := os.WriteFile(site.Manifest, source.Undescribed(s.request.Site).Data, 0o600); err != nil {
		return err
	}
	return s.trial(site, store, func(b *bridge.Bridge) error {
		_, err := b.SignInWithProof(ctx, "", s.credentials)
		return err
	})
}

// cookiesIn returns a function that gives the value of Cookie for a URL, in a store's session.
func (s *addition) cookiesIn(ctx context.Context, store session.Store) (func(*url.URL) string, error) {
	site, _ := url.Parse(s.Site.URL) // it was made of a URL
	snapshot, err := session.New(session.Options{Store: store, Name: s.Site.Name, Site: site}).Load(ctx)
	return func(u *url.URL) string {
		request := &http.Request{Method: http.MethodGet, URL: u, Header: http.Header{}}
		snapshot.Begin().Prepare(request)
		return request.Header.Get("Cookie")
	}, err
}

// csrfHeaders gives the header in which web frameworks want each CSRF cookie echoed, but for those that the bridge echoes unasked.
var csrfHeaders = map[string]string{"_xsrf": "X-XSRFToken", "csrf_token": "X-CSRF-Token", "csrf_access_token": "X-CSRF-Token"}

// adoptCSRFCookie goes by the cookies of a sign-in, since only a write would show that the site wants one echoed.
func (s *addition) adoptCSRFCookie(ctx context.Context, store session.Store) error {
	cookiesFor, err := s.cookiesIn(ctx, store)
	if err != nil {
		return err
	}
	front, _ := url.Parse(s.Site.URL + "/")
	for pair := range strings.SplitSeq(cookiesFor(front), "; ") {
		name, _, _ := strings.Cut(pair, "=")
		if header := csrfHeaders[name]; header != "" && s.Site.CSRF == (bridge.CSRF{}) {
			s.Site.CSRF = bridge.CSRF{Cookie: name, Header: header}
		}
	}
	return nil
}

// chooseNames sets names: short if a tool would have another name with that.
func (s *addition) chooseNames(ctx context.Context) error {
	site, err := s.trialSite()
	if err != nil {
		return err
	}
	if s.Conversion == nil || s.Endpoint() != "" || s.IsRecording() { // the ids of a manifest or a schema are its author's choice
		return nil
	}
	site.ShortNames = true
	return s.trial(site, session.NewMemoryStore(), func(b *bridge.Bridge) error {
		info, err := b.Inspect(ctx, "")
		if err != nil {
			return err
		}
		var ids, names []string
		for _, tool := range info.Tools {
			ids = append(ids, tool.ID)
			names = append(names, tool.Tool.Name)
		}
		s.Site.ShortNames = !slices.Equal(names, toolgen.Names(toolgen.Prefix(site.Name), ids, nil))
		return nil
	})
}

func (s *addition) logLeftOut() {
	const most = 20
	if s.Conversion == nil {
		return
	}
	for _, out := range s.Conversion.LeftOut[:min(len(s.Conversion.LeftOut), most)] {
		s.Log.Warn("a capability was left out", "capability", text.Line(out.ID, 100), "reason", text.Line(out.Reason, 400))
	}
}
