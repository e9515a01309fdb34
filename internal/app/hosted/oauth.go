package hosted

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"golang.org/x/sync/singleflight"

	"github.com/aura-mcp/aura-mcp/internal/app/config"
	"github.com/aura-mcp/aura-mcp/internal/base/pace"
)

const (
	// keyLife is how long a key that the issuer has withdrawn may still be trusted.
	keyLife = 5 * time.Minute
	// refreshAhead spares a server in use from ever waiting for keys that it has.
	refreshAhead = time.Minute
	// fetchGap keeps made-up key ids from turning this server on the issuer.
	fetchGap = time.Second
)

var (
	errIssuerDown = errors.New("the OAuth issuer's keys cannot be fetched")
	errScope      = errors.New("the access token lacks a required scope")

	algorithms = []jose.SignatureAlgorithm{
		jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
	}
)

// issuer checks JWT access tokens. It finds its keys at the first token, so the
// server starts while the issuer is down.
type issuer struct {
	config.OAuth
	client   *http.Client
	keys     atomic.Pointer[keySet]
	fetching singleflight.Group
}

// keySet is the last keys that were had, and how the latest try for them went.
type keySet struct {
	jose.JSONWebKeySet
	tried time.Time
	err   error
}

func newIssuer(settings config.OAuth) *issuer {
	i := &issuer{OAuth: settings, client: &http.Client{Timeout: 5 * time.Second}}
	i.keys.Store(new(keySet))
	return i
}

func (i *issuer) verify(ctx context.Context, raw string) (user string, err error) {
	token, err := jwt.ParseSigned(raw, algorithms)
	if err != nil {
		return "", errors.New("the access token is not a JWT with a public-key signature")
	}
	var claims struct {
		jwt.Claims
		// Issuers write either name, as a string or as a list, just as they do the audience.
		Scope jwt.Audience `json:"scope"`
		Scp   jwt.Audience `json:"scp"`
	}
	kid := token.Headers[0].KeyID
	signedBy := func(set *keySet) bool {
		return slices.ContainsFunc(set.Keys, func(key jose.JSONWebKey) bool {
			return (kid == "" || key.KeyID == kid) && key.Use != "enc" && token.Claims(key.Key, &claims) == nil
		})
	}
	set := i.keys.Load()
	age := time.Since(set.tried)
	if age < keyLife && signedBy(set) {
		if age > keyLife-refreshAhead {
			i.refresh() // in the background
		}
	} else {
		if age >= keyLife || kid == "" || len(set.Key(kid)) == 0 { // the keys may have been rotated
			select {
			case <-i.refresh():
			case <-ctx.Done():
			}
		}
		if set = i.keys.Load(); set.err != nil && len(set.Keys) == 0 {
			return "", fmt.Errorf("%w: %w", errIssuerDown, set.err)
		} else if !signedBy(set) {
			return "", errors.New("the access token is not signed by the issuer")
		}
	}

	const clockSkew = 5 * time.Second // for a token that is used the moment it is made
	switch err := claims.ValidateWithLeeway(jwt.Expected{Issuer: i.Issuer, AnyAudience: jwt.Audience{i.Audience}}, clockSkew); {
	case err != nil:
		return "", errors.New("the access token is refused: " + strings.TrimPrefix(err.Error(), "go-jose/go-jose/jwt: validation failed, "))
	case claims.Subject == "" || claims.Expiry == nil || time.Now().After(claims.Expiry.Time()):
		return "", errors.New("the access token has expired, or lacks sub or exp")
	}
	granted := strings.Fields(strings.Join(slices.Concat(claims.Scope, claims.Scp), " "))
	for _, scope := range i.Scopes {
		if !slices.Contains(granted, scope) {
			return "", fmt.Errorf("%w: %s", errScope, scope)
		}
	}
	return i.Issuer + "#" + claims.Subject, nil
}

// refresh fetches the keys, once for all who wait, and keeps the old ones if that fails.
func (i *issuer) refresh() <-chan singleflight.Result {
	return i.fetching.DoChan("", func() (any, error) {
		ctx, old := context.Background(), i.keys.Load()
		_ = pace.Sleep(ctx, fetchGap-min(fetchGap, time.Since(old.tried)))
		keys, err := i.fetchKeys(ctx)
		if err != nil {
			keys = old.JSONWebKeySet
		}
		i.keys.Store(&keySet{keys, time.Now(), err})
		return nil, nil
	})
}

// fetchKeys discovers the issuer as OpenID Connect does, or else as RFC 8414 does.
func (i *issuer) fetchKeys(ctx context.Context) (keys jose.JSONWebKeySet, err error) {
	base, err := url.Parse(strings.TrimSuffix(i.Issuer, "/"))
	if err != nil {
		return keys, err
	}
	var metadata struct {
		Issuer string `json:"issuer"`
		Keys   string `json:"jwks_uri"`
	}
	if err := i.getJSON(ctx, base.String()+"/.well-known/openid-configuration", &metadata); err != nil {
		if other := i.getJSON(ctx, base.Scheme+"://"+base.Host+"/.well-known/oauth-authorization-server"+base.EscapedPath(),
			&metadata); other != nil {
			return keys, errors.Join(err, other)
		}
	}
	if metadata.Issuer != i.Issuer {
		return keys, fmt.Errorf("it calls itself %q, and the config says %q", metadata.Issuer, i.Issuer)
	}
	var published struct {
		Keys []json.RawMessage `json:"keys"`
	}
	if err := i.getJSON(ctx, metadata.Keys, &published); err != nil {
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
