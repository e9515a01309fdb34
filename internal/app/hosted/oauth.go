package hosted

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

const (
	// keyLife is how long a key that the issuer has withdrawn may still be trusted.
	keyLife = 5 * time.Minute
	// refreshAhead is how early a busy server fetches the keys again, so that no request waits for them.
	refreshAhead = time.Minute
)

var (
	errIssuerDown = errors.New("the OAuth issuer's keys cannot be fetched")
	errScope      = errors.New("the access token lacks a required scope")

	algorithms = []jose.SignatureAlgorithm{
		jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
	}
)

// verify checks an access token, and returns whom it stands for.
func (i *issuer) verify(ctx context.Context, raw string) (*identity, error) {
	token, err := jwt.ParseSigned(raw, algorithms)
	if err != nil {
		return nil, errors.New("the access token is not a JWT with a public-key signature")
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
		set = i.keys.Load()
		if set.err != nil && len(set.Keys) == 0 {
			return nil, errIssuerDown
		} else if !signedBy(set) {
			return nil, errors.New("the access token is not signed by the issuer")
		}
	}

	const clockSkew = 5 * time.Second // for a token that is used the moment it is made
	switch err := claims.ValidateWithLeeway(jwt.Expected{Issuer: i.Issuer, AnyAudience: jwt.Audience{i.Audience}}, clockSkew); {
	case err != nil:
		return nil, errors.New("the access token is refused: " +
			strings.TrimPrefix(err.Error(), "go-jose/go-jose/jwt: validation failed, "))
	case claims.Subject == "" || claims.Expiry == nil || time.Now().After(claims.Expiry.Time()):
		return nil, errors.New("the access token has expired, or lacks sub or exp")
	}
	for _, scope := range i.Scopes {
		if !grants(claims.Scope, claims.Scp, scope) {
			return nil, fmt.Errorf("%w: %s", errScope, scope)
		}
	}
	return &identity{user: i.Issuer + "#" + claims.Subject, valid: context.Background(), expires: claims.Expiry.Time()}, nil
}

// grants reports whether a token's scope or scp claim has a scope.
// Entra ID is asked for api://APP/NAME, and puts APP in aud and only NAME in scp.
func grants(scope, scp []string, wanted string) bool {
	has := func(claim []string, name string) bool {
		return slices.Contains(strings.Fields(strings.Join(claim, " ")), name)
	}
	return has(scope, wanted) || has(scp, wanted) || strings.Contains(wanted, "://") && has(scp, path.Base(wanted))
}
