package e2e

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"net/http/httptest"
	"testing"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

// Only on Linux can a process be told which roots are the system's.
func TestASitesOwnCALeavesItsOAuthServerTheSystemsRoots(t *testing.T) {
	t.Parallel()
	home, site := t.TempDir(), NewSite(t, Manifest("", Cap{ID: "me", Route: "GET /me"}))
	site.Handle("/me", Guard("Bearer", "Bearer a-new-token"))
	issuer := httptest.NewTLSServer(Respond(200, `{"access_token":"a-new-token"}`, "Content-Type", "application/json"))
	defer issuer.Close()
	public, private, err := ed25519.GenerateKey(nil)
	Must(t, err)
	own, err := x509.CreateCertificate(rand.Reader, new(x509.Certificate), new(x509.Certificate), public, private)
	Must(t, err)
	writeConfig(t, home, `sites: {s: {url: %q, tls: {ca: %q},
  login: {oauth: {token_url: %q, client_id: aura, client_secret: a-secret, grant: client_credentials}}}}`,
		site.URL, WritePEM(t, "CERTIFICATE", own), issuer.URL)
	system := []string{"SSL_CERT_FILE=" + WritePEM(t, "CERTIFICATE", issuer.Certificate().Raw)}
	start(t, home, system, "serve").connect(Legacy, nil).OK("s_me", "{}")
}
