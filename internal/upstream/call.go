package upstream

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/aura-mcp/aura-mcp/aura"
)

const (
	maxRedirects  = 5
	maxReplyBytes = 32 << 20
)

// Jar sees each request of a call and each response, redirects included.
type Jar interface {
	Prepare(r *http.Request)
	Receive(r *http.Request, response *http.Response)
}

// Call is one request to a site.
type Call struct {
	Request *aura.Request
	// Base is the site's URL. Its origin and the API origins are the only ones allowed.
	Base *url.URL
	ID   string
	// Jar is nil for a call without cookies.
	Jar Jar
	// Follow lets a GET follow redirects, and a write follow 307 and 308.
	Follow bool
}

// NewRequestID returns a value for X-Request-Id.
func NewRequestID() string {
	var id [16]byte
	binary.BigEndian.PutUint64(id[:], rand.Uint64())
	binary.BigEndian.PutUint64(id[8:], rand.Uint64())
	return hex.EncodeToString(id[:])
}

// Reply is the last response of a call. Its body counts against the bytes in
// flight until Release is called.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
	// Redirect is where a redirect that was not followed leads, or nil.
	Redirect *url.URL
	// State is the last AURA-State that did not come from a shared cache.
	State string

	held int64
}

// Release ends the use of the reply's body.
func (r *Reply) Release() {
	inFlight.Add(-r.held)
	r.Body, r.held = nil, 0
}

// RetryAfter returns how long the site asks to be left alone, if it does.
func (r *Reply) RetryAfter() (time.Duration, bool) {
	const longest = 24 * time.Hour
	value := r.Header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, longest.Seconds()) * float64(time.Second)), true
	}
	when, err := http.ParseTime(value)
	return min(max(time.Until(when), 0), longest), err == nil
}

// Do makes a call. An error is an *[Error]. If only the body failed, the reply comes with it.
func (c *Client) Do(ctx context.Context, call Call) (*Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	target, state := call.Request.URL, ""
	if !c.Allows(call.Base, target) {
		return nil, &Error{Cause: fmt.Errorf("%s is not among the site's origins", Origin(target))}
	}
	for hop := 0; ; hop++ {
		request := c.newRequest(ctx, call, target)
		response, sent, err := c.roundTrip(request, abort)
		if err != nil {
			return nil, c.fault(ctx, sent || hop > 0, err)
		}
		if call.Jar != nil {
			call.Jar.Receive(request, response)
		}
		if own := stateOf(response.Header); own != "" {
			state = own
		}
		reply := &Reply{Status: response.StatusCode, Header: response.Header, State: state, Redirect: redirectOf(target, response)}
		if hop < maxRedirects && c.follows(call, target, reply) {
			discard(response)
			target = reply.Redirect
			continue
		}
		if reply.Body, reply.held, err = readBody(response, maxReplyBytes); err != nil {
			return reply, c.fault(ctx, true, err)
		}
		return reply, nil
	}
}

func (c *Client) newRequest(ctx context.Context, call Call, target *url.URL) *http.Request {
	u := *target
	u.Host = host(target)
	header := make(http.Header, len(call.Request.Header)+len(c.headers)+4)
	header["User-Agent"] = c.userAgent
	maps.Copy(header, call.Request.Header)
	maps.Copy(header, c.headers)
	if own := call.Request.Header["Authorization"]; own != nil { // a user who has a token acts as no one else
		header["Authorization"] = own
	}
	if call.ID != "" {
		header["X-Request-Id"] = []string{call.ID}
	}
	request := (&http.Request{Method: call.Request.Method, URL: &u, Header: header}).WithContext(ctx)
	if body := call.Request.Body; body != nil {
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	if call.Jar != nil {
		call.Jar.Prepare(request)
	}
	return request
}

// stateOf returns a response's AURA-State. One from a shared cache is someone else's.
func stateOf(header http.Header) string {
	if values := header[aura.StateHeader]; values != nil && header["Age"] == nil {
		return values[len(values)-1]
	}
	return ""
}

func redirectOf(from *url.URL, response *http.Response) *url.URL {
	switch response.StatusCode {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		if location := response.Header.Get("Location"); location != "" {
			to, _ := from.Parse(location)
			return to
		}
	}
	return nil
}

func (c *Client) follows(call Call, from *url.URL, reply *Reply) bool {
	if !call.Follow || reply.Redirect == nil || !c.Allows(call.Base, reply.Redirect) {
		return false
	}
	moved := reply.Status == http.StatusTemporaryRedirect || reply.Status == http.StatusPermanentRedirect
	// A sign-in page is no answer to a call. But the sign-in endpoint itself may have moved.
	if IsSignInPath(reply.Redirect) && (!moved || !IsSignInPath(from)) {
		return false
	}
	return moved || call.Request.Method == http.MethodGet
}
