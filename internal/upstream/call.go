package upstream

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/progress"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
)

// Jar sees each request of a call and each response, redirects included.
type Jar interface {
	Prepare(r *http.Request)
	Receive(r *http.Request, response *http.Response)
}

// SaveFunc sees a reply's status, headers and first bytes. It returns where to stream the body, or nil.
// A body of up to 4 MiB is read into memory all the same, so the caller must look at [Reply.Saved].
type SaveFunc func(reply *Reply, head []byte) io.Writer

// Call is one request to a site.
type Call struct {
	Request *aura.Request
	// Base is the site's URL. Its origin and the API origins are the only ones allowed.
	Base *url.URL
	ID   string
	// Read is set if the request will be sent again if its connection is lost, and so may take a connection that has been idle for long.
	Read bool
	// User is the one whose share of memory the reply takes.
	User string
	// Credentials are the session's headers. They win over the config's, so a user who has a token acts as no one else.
	Credentials http.Header
	// Jar is nil for a call without cookies.
	Jar Jar
	// Follow lets a GET follow redirects, and a write follow 307 and 308.
	Follow bool
	// Onward, in place of Follow, has redirects followed as a browser does, but for those that it gives an error for.
	Onward func(method string, from, to *url.URL) error
	// HoldsSecret finds the session's credentials in an address. With it and Follow, a GET may leave the origins for a signed URL.
	HoldsSecret func([]byte) bool

	// Files has the content of each of Request.Files. While they are sent, and while a reply is
	// saved, the timeout bounds a stall and not the whole call.
	Files []*io.SectionReader
	// Digests, if set, has the SHA-256 in hex that each of Files must have. See [ErrChanged].
	Digests []string
	// Save is nil for a reply that is always read into memory.
	Save SaveFunc
	// After is the page before this one, or nil. All pages count as one reply.
	After *Reply
}

// NewRequestID returns a value for X-Request-Id.
func NewRequestID() string {
	var id [16]byte
	binary.BigEndian.PutUint64(id[:], rand.Uint64())
	binary.BigEndian.PutUint64(id[8:], rand.Uint64())
	return hex.EncodeToString(id[:])
}

// Do makes a call. An error is an *[Error]. If only the body failed, the reply comes with it.
// A large reply may wait for memory, so the caller should release one reply before it asks for another.
func (c *Client) Do(ctx context.Context, call Call) (*Reply, error) {
	ctx, timer := c.startTimer(ctx)
	defer timer.stop()
	request, err := c.NewRequest(ctx, call)
	if err != nil {
		return nil, &Error{Cause: err}
	}
	transport := c.writes
	if call.Read {
		transport = c.reads
	}
	for hop, state := 0, ""; ; hop++ {
		if len(call.Files) > 0 && request.Body != nil {
			request.Body = io.NopCloser(moving{request.Body, timer, progress.NewMeter(ctx, "Uploading", request.ContentLength)})
		}
		response, delivered, err := roundTrip(transport, request, timer.abort)
		if err != nil {
			return nil, c.fault(ctx, delivered.sent || hop > 0, err)
		}
		if call.Jar != nil {
			call.Jar.Receive(request, response)
		}
		state = cmp.Or(StateOf(response.Header), state)
		reply := &Reply{URL: request.URL, Status: response.StatusCode, Header: response.Header, State: state}
		reply.Redirect = redirectOf(reply.URL, response)
		reply.ToSignIn = leadsToSignIn(reply.URL, reply.Redirect, reply.Status)
		reply.Followed = hop > 0 && call.Onward != nil
		if hop < MaxRedirects && (c.follows(&call, reply) || call.goOn(reply)) {
			discard(response)
			request = c.newRequest(ctx, &call, reply.Redirect)
			continue
		}
		if c.leadsToStore(&call, reply) {
			download, err := c.fetchSigned(ctx, &call, reply, delivered.peer) //nolint:bodyclose // readBody closes it
			if err == nil {
				discard(response)
				response = download
				reply = &Reply{URL: download.Request.URL, Status: download.StatusCode, Header: download.Header, State: state}
			}
			reply.NoDownload = err
		}
		return reply, c.readBody(ctx, &call, reply, response, timer)
	}
}

func (c *Client) readBody(ctx context.Context, call *Call, reply *Reply, response *http.Response, t *timer) error {
	err := reply.read(ctx, call, response, t)
	if err == nil {
		return nil
	}
	if call.After == nil {
		reply.Release()
	}
	return c.bodyFault(ctx, reply, err)
}

// NewRequest returns the request that Do would send first, and sends nothing.
func (c *Client) NewRequest(ctx context.Context, call Call) (*http.Request, error) {
	switch {
	case !c.Allows(call.Base, call.Request.URL):
		return nil, fmt.Errorf("%s is not among the site's origins", weburl.Origin(call.Request.URL))
	case len(call.Files) != len(call.Request.Files):
		return nil, fmt.Errorf("the request names %d files, and %d are open", len(call.Request.Files), len(call.Files))
	}
	return c.newRequest(ctx, &call, call.Request.URL), nil
}

func (c *Client) newRequest(ctx context.Context, call *Call, target *url.URL) *http.Request {
	u := c.withQuery(*target)
	u.Host = weburl.Host(target)
	header := make(http.Header, len(call.Request.Header)+len(c.headers)+4)
	header["User-Agent"] = c.userAgent
	maps.Copy(header, call.Request.Header)
	maps.Copy(header, c.headers)
	maps.Copy(header, call.Credentials)
	if own := call.Credentials["Cookie"]; own != nil {
		header["Cookie"] = []string{strings.Join(slices.Concat(own, c.headers["Cookie"]), "; ")}
	}
	if own := call.Request.Header["Content-Type"]; own != nil && own[0] != "application/json" { // only JSON goes by many names
		header["Content-Type"] = own
	}
	if call.ID != "" {
		header["X-Request-Id"] = []string{call.ID}
	}
	request := (&http.Request{Method: call.Request.Method, URL: u, Header: header, ContentLength: call.bodySize()}).WithContext(ctx)
	if request.ContentLength > 0 {
		request.Body = io.NopCloser(call.body())
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(call.body()), nil }
	}
	if call.Jar != nil {
		call.Jar.Prepare(request)
	}
	return request
}
