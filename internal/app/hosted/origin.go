package hosted

import (
	"cmp"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
)

// admitOrigin keeps out web pages that are not allowed, also those that have
// pointed a name of their own at this server. It answers the preflights of the others.
func (s *Server) admitOrigin(w http.ResponseWriter, r *http.Request) bool {
	if !s.allowsHost(hostname(r.Host)) {
		s.refuse(w, http.StatusForbidden,
			"the Host %q is not this server's; set server.public_url to the URL that clients use", text.Line(r.Host, 100))
		return false
	}
	origin := r.Header.Get("Origin")
	if origin == "" {
		return true
	}
	if !s.allowsOrigin(origin, r) {
		s.refuse(w, http.StatusForbidden, "the Origin %q is not in server.allowed_origins", text.Line(origin, 100))
		return false
	}
	header := w.Header()
	header.Set("Access-Control-Allow-Origin", origin)
	header.Set("Access-Control-Expose-Headers", "Mcp-Session-Id, WWW-Authenticate, Retry-After")
	header.Set("Vary", "Origin")
	if r.Method != http.MethodOptions {
		return true
	}
	header.Set("Access-Control-Allow-Methods", "GET, POST, PUT, DELETE")
	header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	header.Set("Access-Control-Max-Age", "600")
	w.WriteHeader(http.StatusNoContent)
	return false
}

func hostname(hostport string) string { return strings.ToLower((&url.URL{Host: hostport}).Hostname()) }

// allowsHost takes any address, since DNS rebinding needs a name.
func (s *Server) allowsHost(host string) bool {
	if net.ParseIP(host) != nil || host == "localhost" || host == hostname(s.Listen) {
		return true
	}
	if s.PublicURL != nil {
		return host == hostname(s.PublicURL.Host)
	}
	audience, err := url.Parse(s.OAuth.Audience)
	return err == nil && host == hostname(audience.Host)
}

// allowsOrigin takes the listed origins and the server's own. On loopback that has several names, but one port.
func (s *Server) allowsOrigin(origin string, r *http.Request) bool {
	same := func(allowed string) bool {
		u, err := url.Parse(allowed)
		return err == nil && weburl.Origin(u) == origin
	}
	if slices.ContainsFunc(s.AllowedOrigins, same) || same(s.publicURL(r)) {
		return true
	}
	port := (&url.URL{Host: r.Host}).Port()
	return weburl.IsLoopback(hostname(r.Host)) && slices.ContainsFunc([]string{"localhost", "127.0.0.1", "::1"}, func(host string) bool {
		return same("http://" + net.JoinHostPort(host, cmp.Or(port, "80")))
	})
}
