package oauth

import (
	"context"
	"net/http"
	"net/url"
	"strings"
)

// Revoke ends the grant that a token belongs to (RFC 7009). It does nothing at a server whose metadata does not offer that.
func (s *Server) Revoke(ctx context.Context, token string) error {
	address := s.metadata.RevokeURL
	if address == "" {
		return nil
	}
	if !isSecure(address) {
		return fail(Misconfigured, "has a revocation_endpoint that is not an https URL")
	}
	form := url.Values{"token": {token}}
	if !s.takesBasic() {
		form.Set("client_id", s.client.ID)
	}
	if !s.takesBasic() && s.client.Secret != "" {
		form.Set("client_secret", s.client.Secret)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if s.takesBasic() {
		request.SetBasicAuth(url.QueryEscape(s.client.ID), url.QueryEscape(s.client.Secret))
	}
	response, err := s.client.HTTP.Do(request)
	if err != nil {
		return err
	}
	_ = response.Body.Close() // only the status counts
	if response.StatusCode/100 != 2 {
		return fail(Refused, "did not revoke the grant (HTTP %d)", response.StatusCode)
	}
	return nil
}
