package hosted

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"time"

	"github.com/aura-mcp/aura-mcp/internal/base/seal"
	"github.com/aura-mcp/aura-mcp/internal/webpage"
)

// cookieLife covers the life of a link.
const cookieLife = 10 * time.Minute

// sealedCookie carries its own expiry, as a browser need not keep to the cookie's.
type sealedCookie[T any] struct {
	Value   T         `json:"value"`
	Expires time.Time `json:"expires"`
}

func setCookie[T any](v *visitors, w http.ResponseWriter, address, name string, value T) {
	plain, _ := json.Marshal(sealedCookie[T]{value, time.Now().Add(cookieLife)}) // both kinds of value are plain data
	webpage.SetCookie(w, address, name, base64.RawURLEncoding.EncodeToString(seal.NewKey(v.secret, name).Seal(plain)), cookieLife)
}

func readCookie[T any](v *visitors, r *http.Request, name string) (value T, ok bool) {
	cookie, err := r.Cookie(name)
	if err != nil {
		return value, false
	}
	var c sealedCookie[T]
	sealed, _ := base64.RawURLEncoding.DecodeString(cookie.Value)
	if json.Unmarshal(seal.NewKey(v.secret, name).Open(sealed), &c) != nil || time.Now().After(c.Expires) {
		return value, false
	}
	return c.Value, true
}
