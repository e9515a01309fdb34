package oauth

import (
	"errors"
	"fmt"
	"net/url"

	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
)

// ownParameters are those that the flow itself sets.
var ownParameters = []string{
	"client_id", "client_secret", "code", "code_challenge", "code_challenge_method", "code_verifier",
	"grant_type", "redirect_uri", "response_type", "scope", "state",
}

// CheckParameters reports why these cannot be a [Client]'s Parameters.
func CheckParameters(parameters map[string]string) error {
	for _, name := range ownParameters {
		if _, set := parameters[name]; set {
			return fmt.Errorf("parameters cannot have %s, which the bridge sets itself", name)
		}
	}
	return nil
}

// CheckRedirectURI reports why this machine could not listen at an address. An empty one is no error.
func CheckRedirectURI(address string) error {
	u, err := url.Parse(address)
	if address != "" && (err != nil || u.Scheme != "http" || !weburl.IsLoopback(u.Hostname()) || u.User != nil || u.Fragment != "") {
		return errors.New("redirect_uri must be an http URL on loopback, such as http://127.0.0.1:8976/callback")
	}
	return nil
}
