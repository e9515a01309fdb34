package hosted

import (
	"net/http"
	"net/url"
	"strings"
)

const metadataPath = "/.well-known/oauth-protected-resource"

// publicURL is the URL by which a request's client knows this server, with no slash at its end.
func (s *Server) publicURL(r *http.Request) string {
	if s.PublicURL != nil {
		return s.PublicURL.String()
	}
	// An audience that is this server's endpoint also tells the scheme and prefix, which a proxy hides.
	if audience, err := url.Parse(s.OAuth.Audience); err == nil && audience.Scheme == "https" && strings.EqualFold(audience.Host, r.Host) {
		if base, ok := strings.CutSuffix(strings.TrimSuffix(s.OAuth.Audience, "/"), "/mcp"); ok {
			return base
		}
		return "https://" + r.Host
	}
	if r.Header.Get("X-Forwarded-Proto") == "https" {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

// endpointOf returns the MCP endpoint that a path belongs to, or that a metadata path describes.
func endpointOf(path string) string {
	if strings.HasSuffix(path, "/sse") || path == "/message" {
		return "/sse"
	}
	return "/mcp"
}

// metadataURL is under the prefix. RFC 9728 would put it above, where a proxy may not route it, so both places are served.
func (s *Server) metadataURL(r *http.Request) string {
	return s.publicURL(r) + metadataPath + endpointOf(r.URL.Path)
}

// serveMetadata answers with the protected resource metadata of RFC 9728.
// A client refuses a resource that does not cover the URL that it uses (section 3.3).
func (s *Server) serveMetadata(w http.ResponseWriter, r *http.Request) {
	if s.issuer == nil {
		http.NotFound(w, r)
		return
	}
	base := s.publicURL(r)
	endpoint := base + endpointOf(r.URL.Path)
	resource := endpoint
	switch audience := strings.TrimSuffix(s.OAuth.Audience, "/"); {
	case audience == base || audience == endpoint: // an issuer that follows RFC 8707 copies the resource into aud
		resource = s.OAuth.Audience
	case r.URL.Path == metadataPath || r.URL.Path == metadataPath+s.prefix:
		resource = base
	}
	writeJSON(w, http.StatusOK, struct {
		Resource string   `json:"resource"`
		Servers  []string `json:"authorization_servers"`
		Scopes   []string `json:"scopes_supported,omitempty"`
		Methods  []string `json:"bearer_methods_supported"`
	}{resource, []string{s.OAuth.Issuer}, s.OAuth.Scopes, []string{"header"}})
}
