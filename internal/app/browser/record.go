package browser

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/har"
)

// maxPending bounds the requests that have begun and not ended, as a stream never does.
const maxPending = 5000

// networkEvent has the members of all the events that describe a request.
type networkEvent struct {
	RequestID, Type string
	Request         struct {
		URL, Method, PostData string
		HasPostData           bool
		PostDataEntries       []struct{ Bytes []byte }
		Headers               map[string]string
	}
	Response, RedirectResponse *response
	// Headers are those on the wire, with the cookies and a password that the browser adds.
	Headers map[string]string
}

type response struct {
	Status  int
	Headers map[string]string
}

// exchange is a request on its way to being an entry.
type exchange struct {
	har.Entry
	session, id         string
	lacksBody, hasReply bool
}

// recorder gathers a page's requests, in memory.
type recorder struct {
	pending map[string]*exchange
	ended   []*exchange
}

func (r *recorder) hear(session, method string, params json.RawMessage) {
	var event networkEvent
	if !strings.HasPrefix(method, "Network.") || json.Unmarshal(params, &event) != nil || event.RequestID == "" {
		return
	}
	x := r.pending[event.RequestID]
	if x == nil && (len(r.pending) == maxPending || !strings.HasPrefix(method, "Network.requestWillBeSent")) {
		return
	}
	if x != nil && event.RedirectResponse != nil {
		x.answer(event.RedirectResponse)
		r.ended = append(r.ended, x)
		x = nil
	}
	if x == nil {
		x = &exchange{Entry: har.Entry{Header: http.Header{}, ReplyHeader: http.Header{}}, session: session, id: event.RequestID}
		r.pending[x.id] = x
	}
	switch strings.TrimPrefix(method, "Network.") {
	case "requestWillBeSent":
		x.begin(event)
	case "requestWillBeSentExtraInfo":
		setAll(x.Header, event.Headers)
	case "responseReceived":
		x.answer(event.Response)
	case "responseReceivedExtraInfo":
		setAll(x.ReplyHeader, event.Headers)
	case "loadingFinished", "loadingFailed": // a page that moves on breaks off a reply that has a status
		x.hasReply = true
		r.ended = append(r.ended, x)
		delete(r.pending, x.id)
	}
}

func (x *exchange) begin(event networkEvent) {
	request := event.Request
	x.Kind = strings.ToLower(event.Type)
	x.Method = request.Method
	x.URL = request.URL
	setAll(x.Header, request.Headers)
	for _, part := range request.PostDataEntries {
		x.Body += string(part.Bytes)
	}
	x.Body = cmp.Or(x.Body, request.PostData)
	x.lacksBody = request.HasPostData && x.Body == ""
}

func (x *exchange) answer(r *response) {
	if r != nil {
		x.Status = r.Status
		setAll(x.ReplyHeader, r.Headers)
	}
}

func setAll(header http.Header, values map[string]string) {
	for name, value := range values {
		header.Set(name, value)
	}
}

// takeEnded returns the entries that have ended since it was last called. A body that the browser no longer has stays empty.
func (r *recorder) takeEnded(ctx context.Context, b *Browser) (entries []har.Entry) {
	ended := r.ended
	r.ended = nil
	for _, x := range ended {
		var got struct {
			Body, PostData string
			Base64Encoded  bool
		}
		about := map[string]string{"requestId": x.id}
		if x.lacksBody && b.call(ctx, x.session, "Network.getRequestPostData", about, &got) == nil {
			x.Body = got.PostData
		}
		isJSON := strings.Contains(x.ReplyHeader.Get("Content-Type"), "json")
		if x.hasReply && isJSON && b.call(ctx, x.session, "Network.getResponseBody", about, &got) == nil {
			x.Reply = got.Body
		}
		if plain, err := base64.StdEncoding.DecodeString(x.Reply); err == nil && got.Base64Encoded {
			x.Reply = string(plain)
		}
		entries = append(entries, x.Entry)
	}
	return entries
}
