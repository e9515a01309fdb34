package upstream

import (
	"crypto/x509"
	"net/http"
	"net/url"
	"os"
)

// TransportBeside is [Client.Transport] for a server that works with the site at base, such as its OAuth server.
// A site's own CA replaces the system's roots only for the site. For such a server it adds to them.
func (c *Client) TransportBeside(base *url.URL) http.RoundTripper { return beside{c, base} }

type beside struct {
	client *Client
	base   *url.URL
}

func (b beside) RoundTrip(r *http.Request) (*http.Response, error) {
	c := b.client
	if c.ca == "" || c.Allows(b.base, r.URL) {
		return c.transport.RoundTrip(r)
	}
	pem, err := os.ReadFile(c.ca)
	if err != nil {
		return nil, err
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	roots.AppendCertsFromPEM(pem)
	transport := c.transport.Clone()
	transport.TLSClientConfig.RootCAs = roots
	transport.DisableKeepAlives = true // such requests are few, and nothing would close the connection
	return transport.RoundTrip(r)
}
