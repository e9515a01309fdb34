package pages

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/aura-mcp/aura-mcp/bridge/internal/auth"
	"github.com/aura-mcp/aura-mcp/bridge/internal/link"
	"github.com/aura-mcp/aura-mcp/internal/oauth"
	"github.com/aura-mcp/aura-mcp/internal/webpage"
)

const callbackPath = "/oauth/callback"

// browserFlow is an OAuth flow, and the browser that began it. It is kept as its link's detail.
type browserFlow struct {
	// Browser is also in a cookie, so that only the browser which left can come back (RFC 6749, section 10.12).
	Browser string     `json:"browser"`
	Flow    oauth.Flow `json:"pending"`
}

// flowCookie names a cookie for each state, so that sign-ins to two sites can run side by side.
func flowCookie(state string) string {
	return fmt.Sprintf("aura-mcp-oauth-%.8x", sha256.Sum256([]byte(state)))
}

func (h *handler) beginOAuth(s *signIn) {
	ctx := s.r.Context()
	callback := h.Links.Base(ctx) + callbackPath
	address, flow, err := h.SignIns.BeginOAuthFromPage(ctx, s.Site, callback)
	if err != nil {
		h.again(s, s.explain(err, 0, nil))
		return
	}
	began := browserFlow{rand.Text(), flow}
	l, err := h.Links.Change(ctx, s.ID, func(l *link.Link) error {
		detail, err := json.Marshal(began)
		l.SetDetail(detail)
		return err
	})
	if err != nil {
		h.closed(s.r, l, err).Write(s.w)
		return
	}
	webpage.SetCookie(s.w, callback, flowCookie(flow.State), s.ID+"."+began.Browser, link.Life)
	webpage.Redirect(s.w, address)
}

func (h *handler) finishOAuth(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	cookie, err := r.Cookie(flowCookie(query.Get("state")))
	if err != nil {
		webpage.StrayReturn.Write(w)
		return
	}
	id, browser, _ := strings.Cut(cookie.Value, ".")
	v := h.open(w, r, id)
	if v == nil {
		return
	}
	var began browserFlow
	if v.Kind != link.SignIn || json.Unmarshal(v.Detail(), &began) != nil || !began.Flow.AnsweredBy(query) ||
		subtle.ConstantTimeCompare([]byte(browser), []byte(began.Browser)) != 1 {
		webpage.StrayReturn.Write(w)
		return
	}
	var secrets []string
	if code := query.Get("code"); code != "" {
		secrets = append(secrets, code)
	}
	h.try(&signIn{pageRequest: v, Prompt: auth.Prompt{Wanted: auth.WantsOAuth}},
		auth.Credentials{Flow: &began.Flow, Callback: query}, secrets)
}
