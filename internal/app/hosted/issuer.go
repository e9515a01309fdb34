package hosted

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/aura-mcp/aura-mcp/internal/app/config"
	"github.com/aura-mcp/aura-mcp/internal/base/outage"
	"github.com/aura-mcp/aura-mcp/internal/base/pace"
	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
	"github.com/aura-mcp/aura-mcp/internal/oauth"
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
		OAuth: settings, client: oauth.NewHTTPClient(nil, 5*time.Second), tasks: group,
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

func (i *issuer) fetchKeys(ctx context.Context) (keys jose.JSONWebKeySet, err error) {
	metadata, err := oauth.Discover(ctx, i.client, i.Issuer)
	if err != nil {
		return keys, err
	}
	if metadata.Issuer != i.Issuer { // if only by a slash, as a token's iss must match exactly
		return keys, fmt.Errorf("it calls itself %q, and the config says %q", metadata.Issuer, i.Issuer)
	}
	published, err := metadata.Keys(ctx, i.client)
	for _, raw := range published {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(raw) == nil && key.IsPublic() { // RFC 7517 has a key of an unknown kind passed over
			keys.Keys = append(keys.Keys, key)
		}
	}
	return keys, err
}
