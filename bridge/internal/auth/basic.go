package auth

import (
	"encoding/base64"

	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
)

// basic sends the config's user and password by HTTP Basic authentication (RFC 7617).
type basic struct{ passive }

// basicToken is the Authorization value, or "". It stands as the session's configured token, so that a sign-out stops it.
func basicToken(config *site.Config) string {
	if config.Basic == (site.Basic{}) {
		return ""
	}
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(config.Basic.User+":"+config.Basic.Password))
}

// Attach also serves a proxy that wants Basic in front of a site whose token travels elsewhere.
func (basic) Attach(x *Exchange) {
	value := basicToken(x.config())
	if value != "" && (x.Before.Token() != "" || x.Role == site.SignIn) && x.Out.Header["Authorization"] == nil {
		x.Out.Header.Set("Authorization", value)
	}
}
