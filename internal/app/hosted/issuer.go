package hosted

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/aura-mcp/aura-mcp/internal/app/config"
	"github.com/aura-mcp/aura-mcp/internal/base/outage"
	"github.com/aura-mcp/aura-mcp/internal/base/pace"
	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
)

// fetchGap keeps tokens with made-up key ids from flooding the issuer.
const fetchGap = time.Second

// issuer checks JWT access tokens. It fetches its keys at the first token, so the
// server starts while the issuer is down.
type issuer struct {
	config.OAuth
	client *http.Client
	tasks  *tasks.Group
	outage *outage.Log
	keys   atomic.Pointer[keySet]

	mu       sync.Mutex
	fetching chan struct{} // closes when the running fetch ends; nil if there is none
}

// keySet is the last keys that were fetched, and how the latest try went.
type keySet struct {
	jose.JSONWebKeySet
	tried time.Time
	err   error
}

func newIssuer(settings config.OAuth, group *tasks.Group, log *slog.Logger) *issuer {
	i := &issuer{
		OAuth: settings, client: &http.Client{Timeout: 5 * time.Second}, tasks: group,
		outage: outage.New(log, errIssuerDown.Error(), "the OAuth issuer answers again"),
	}
	i.keys.Store(new(keySet))
	return i
}

// refresh starts to fetch the keys, unless a fetch is running. The channel closes when that ends.
func (i *issuer) refresh() <-chan struct{} {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.fetching != nil {
		return i.fetching
	}
	done := make(chan struct{})
	i.fetching = done
	if !i.tasks.Go(func() {
		defer func() {
			i.mu.Lock()
			defer i.mu.Unlock()
			i.fetching = nil
			close(done)
		}()
		i.replaceKeys(i.tasks.Context())
	}) {
		close(done)
	}
	return done
}

// replaceKeys keeps the old keys if new ones cannot be fetched.
func (i *issuer) replaceKeys(ctx context.Context) {
	old := i.keys.Load()
	_ = pace.Sleep(ctx, fetchGap-min(fetchGap, time.Since(old.tried)))
	keys, err := i.fetchKeys(ctx)
	if err != nil {
		keys = old.JSONWebKeySet
	}
	i.keys.Store(&keySet{keys, time.Now(), err})
	if ctx.Err() == nil {
		i.outage.Report(err)
	}
}

// metadata is what an issuer publishes about itself.
type metadata struct {
	Issuer    string `json:"issuer"`
	Keys      string `json:"jwks_uri"`
	Authorize string `json:"authorization_endpoint"`
	Token     string `json:"token_endpoint"`
}

// discover finds the issuer's metadata as OpenID Connect does, or else as RFC 8414 does.
func (i *issuer) discover(ctx context.Context) (found metadata, err error) {
	base, err := url.Parse(strings.TrimSuffix(i.Issuer, "/"))
	if err != nil {
		return found, err
	}
	if err := i.getJSON(ctx, base.String()+"/.well-known/openid-configuration", &found); err != nil {
		address := base.Scheme + "://" + base.Host + "/.well-known/oauth-authorization-server" + base.EscapedPath()
		if other := i.getJSON(ctx, address, &found); other != nil {
			return found, errors.Join(err, other)
		}
	}
	if found.Issuer != i.Issuer {
		return found, fmt.Errorf("it calls itself %q, and the config says %q", found.Issuer, i.Issuer)
	}
	return found, nil
}

func (i *issuer) fetchKeys(ctx context.Context) (keys jose.JSONWebKeySet, err error) {
	found, err := i.discover(ctx)
	if err != nil {
		return keys, err
	}
	var published struct {
		Keys []json.RawMessage `json:"keys"`
	}
	if err := i.getJSON(ctx, found.Keys, &published); err != nil {
		return keys, err
	}
	for _, raw := range published.Keys {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(raw) == nil && key.IsPublic() { // RFC 7517 has a key of an unknown kind passed over
			keys.Keys = append(keys.Keys, key)
		}
	}
	return keys, nil
}

func (i *issuer) getJSON(ctx context.Context, address string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := i.client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: HTTP %d", address, response.StatusCode)
	}
	return json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(into)
}
