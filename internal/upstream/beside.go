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
		return c.writes.RoundTrip(r)
	}
	transport, err := c.transportElsewhere()
	if err != nil {
		return nil, err
	}
	return transport.RoundTrip(r)
}

// transportElsewhere returns a new transport that trusts the system's roots beside the site's own CA.
func (c *Client) transportElsewhere() (*http.Transport, error) {
	transport := c.writes.Clone()
	transport.DisableKeepAlives = true // such requests are few, and nothing would close the connection
	// A resumed session would show the site's client certificate to another server of the same name.
	transport.TLSClientConfig.ClientSessionCache = nil
	if c.ca == "" {
		return transport, nil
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
	transport.TLSClientConfig.RootCAs = roots
	return transport, nil
}
