package upstream

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"net/url"
)

// acceptDocument takes any type, since a server that has only YAML would otherwise answer 406.
const acceptDocument = "application/json, */*;q=0.8"

// DocumentRequest is a request for a public document, such as a manifest.
type DocumentRequest struct {
	URL *url.URL
	// ETag, if set, is that of a copy which the caller has.
	ETag string
	// Query, if set, is a GraphQL query's JSON. It is posted, and the reply has a Body whatever its status.
	Query []byte
	// OnSite sends the site's configured headers and query along.
	OnSite   bool
	MaxBytes int
}

// Get sends one request with no one's cookies or token, and follows no redirect. Only a 200 has a Body.
// An error is an *[Error]. If only the body failed, the reply comes with it.
func (c *Client) Get(ctx context.Context, r DocumentRequest) (*Reply, error) {
	ctx, timer := c.startTimer(ctx)
	defer timer.stop()
	header := http.Header{"Accept": {acceptDocument}, "User-Agent": c.userAgent, "X-Request-Id": {NewRequestID()}}
	if r.ETag != "" {
		header.Set("If-None-Match", r.ETag)
	}
	request := &http.Request{Method: http.MethodGet, URL: r.URL, Header: header}
	if r.Query != nil {
		header.Set("Content-Type", "application/json")
		request.Method = http.MethodPost
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(r.Query)), nil }
		request.Body, _ = request.GetBody()
		request.ContentLength = int64(len(r.Query))
		header["Idempotency-Key"] = nil // net/http then sends it again, as it does a GET, if its connection turns out to be closed
	}
	if r.OnSite {
		maps.Copy(header, c.headers)
		request.URL = c.withQuery(*r.URL)
	}
	response, err := c.reads.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return nil, c.fault(ctx, false, err)
	}
	reply := &Reply{URL: r.URL, Status: response.StatusCode, Header: response.Header, Redirect: redirectOf(r.URL, response)}
	if reply.Status != http.StatusOK && r.Query == nil {
		discard(response)
		return reply, nil
	}
	reply.Body, err = readDocument(response, r.MaxBytes)
	if err != nil {
		return reply, c.fault(ctx, true, err)
	}
	return reply, nil
}
