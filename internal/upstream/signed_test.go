package upstream

import (
	"bytes"
	"context"
	"net"
	"net/http"
	"net/netip"
	"testing"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func redirected(t *testing.T, opts Options, method, location string) *Reply {
	site := NewSite(t, "")
	site.Handle("/export", Respond(307, "", "Location", location))
	call := newCall(method, site.URL+"/export")
	call.Credentials = http.Header{"Authorization": {"Bearer hunter2"}, "Cookie": {"sid=hunter2"}}
	call.HoldsSecret = func(address []byte) bool { return bytes.Contains(address, []byte("hunter2")) }
	reply, fault := send(t.Context(), t, newClient(t, opts), call)
	Equal(t, fault, nil)
	return reply
}

func TestASignedURLIsFetchedWithNothingOfTheSites(t *testing.T) {
	store := NewSite(t, "")
	store.Handle("/moved", Respond(302, "", "Location", "/a.zip"))
	store.Handle("/a.zip", Respond(200, "zip", "Set-Cookie", "sid=theirs", "Link", "</more>; rel=next"))
	opts := Options{UserAgent: "us", Headers: map[string]string{"X-Key": "k"}, Query: map[string]string{"key": "k"}}
	reply := redirected(t, opts, "GET", store.URL+"/moved?X-Amz-Signature=1")
	Equal(t, string(reply.Body), "zip")
	Equal(t, reply.Header.Get("Set-Cookie")+reply.Header.Get("Link"), "")
	Equal(t, store.Last("/moved").URI, "/moved?X-Amz-Signature=1")
	Equal(t, store.Last("/moved").Header, http.Header{"User-Agent": {"us"}, "Accept-Encoding": {"gzip"}, "Connection": {"close"}})
}

func TestOtherRedirectsStayOnTheSitesOrigins(t *testing.T) {
	store := NewSite(t, "")
	for query, method := range map[string]string{
		"": "GET", "design=1": "GET", "sig=1": "POST", "SAMLRequest=1&Signature=1": "GET", "token=hunter2": "GET",
		"sig=1&app=ours": "GET", "sig=1&next=%2F%3Ft%3Dhunter%32": "GET",
	} {
		Equal(t, redirected(t, Options{Query: map[string]string{"app": "ours"}}, method, store.URL+"/a?"+query).Status, 307)
	}
	Equal(t, len(store.Hits("/a")), 0)
}

func TestAStoresRefusalOrPageIsNotTheSitesAnswer(t *testing.T) {
	store := NewSite(t, "")
	store.Handle("/late", Respond(401, ""))
	store.Handle("/page", Respond(200, "Sign in", "Content-Type", "text/html"))
	for path, want := range map[string]string{"/late": "it answered 401", "/page": "it is a web page"} {
		reply := redirected(t, Options{}, "GET", store.URL+path+"?sig=1")
		Equal(t, reply.Status, 307)
		Contains(t, reply.NoDownload, want)
	}
}

// farConn is a connection to a test's server that claims to be from a public address.
type farConn struct{ net.Conn }

func (farConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.ParseIP("203.0.113.7")} }

func TestAPublicSiteCannotSendTheBridgeToAPrivateAddress(t *testing.T) {
	store := NewSite(t, "")
	far := Options{Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return farConn{conn}, err
	}}
	Equal(t, redirected(t, far, "GET", store.URL+"/a?sig=1").NoDownload, errNearer)
	Equal(t, len(store.Hits("/a")), 0)
	for address, want := range map[string]zone{
		"203.0.113.7": public, "2001:db8::1": public, "10.0.0.1": private, "::ffff:192.168.0.1": private, "100.64.0.1": private,
		"fd00::1": private, "64:ff9b::a00:1": private, "::1": loopback, "169.254.0.1": special, "0.0.0.0": special, "fe80::1%eth0": special,
		"fd00:ec2::254": special,
	} {
		Equal(t, zoneOf(netip.MustParseAddr(address)), want)
	}
}
