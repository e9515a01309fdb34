package upstream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/share"
)

const maxReplyBytes = 32 << 20

// Reply is the last response of a call. Its body counts against its user's
// share of memory until Release is called.
type Reply struct {
	// URL is the one that answered.
	URL    *url.URL
	Status int
	Header http.Header
	// Body is nil if it went to [Call.Save]'s writer, and Saved is then set.
	Body  []byte
	Saved bool
	// Size is the length of the body, with those of the pages before it.
	Size int64
	// Cut says why Body has only the first rows of a stream, or is empty.
	Cut string
	// Redirect is where a redirect that was not followed leads, or nil. ToSignIn is set if that is a sign-in page.
	Redirect *url.URL
	ToSignIn bool
	// Followed is set if [Call.Onward] let a redirect be followed, and Refusal is why it did not, or nil.
	Followed bool
	Refusal  error
	// NoDownload says why a Redirect to a signed URL gave none, or is nil.
	NoDownload error
	// State is the last AURA-State that did not come from a shared cache.
	State string

	memory   *share.Lease
	transfer bool // the timeout bounds a stall
}

// Release ends the use of the reply's body, and of the other pages of the same read.
func (r *Reply) Release() {
	r.Body = nil
	if r.memory != nil {
		r.memory.Release()
	}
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

// read takes in and closes a response's body.
func (r *Reply) read(ctx context.Context, call *Call, response *http.Response, t *timer) error {
	defer func() { _ = response.Body.Close() }() // it was only read
	if err := decode(response); err != nil {
		return err
	}
	if call.After != nil {
		r.memory = call.After.memory
		r.Size = call.After.Size
	} else {
		r.memory = replyMemory.Lease(call.User)
	}
	var w io.Writer
	limit := maxReplyBytes - int(r.Size)
	if call.Save != nil {
		w = r.startSave(ctx, response, call.Save, t)
		if w != nil {
			limit = spillBytes
		}
	}
	body, err := readAll(response, limit, func(n int64) error { return reserve(ctx, r.memory, n, t) })
	if w != nil && errors.Is(err, errLimit) {
		r.memory.Release()
		return r.save(w, body, response, t)
	} else if err != nil {
		body, err = r.cut(ctx, response, body, err, t.timeout)
	}
	r.Body = body
	r.Size += int64(len(body))
	return err
}

// cut returns the first rows of a stream that has run into a limit, or else the error.
func (r *Reply) cut(ctx context.Context, response *http.Response, body []byte, err error, timeout time.Duration) ([]byte, error) {
	var rows []byte
	var why string
	switch {
	case errors.Is(err, errLimit):
		rows = wholeRows(response, body, false)
		why = fmt.Sprintf("the limit of %d MiB", maxReplyBytes>>20)
		err = tooLarge(maxReplyBytes)
	case errors.Is(context.Cause(ctx), ErrTimeout):
		rows = wholeRows(response, body, true)
		why = fmt.Sprintf("the timeout of %v", timeout)
	}
	if rows == nil {
		return nil, err
	}
	r.Cut = why
	return rows, nil
}

// cacheVerdicts are the headers in which caches say whether they answered by themselves.
var cacheVerdicts = []string{"Cache-Status", "X-Cache", "X-Cache-Status", "Cf-Cache-Status", "X-Vercel-Cache"}

// StateOf returns a response's AURA-State. One from a shared cache is someone else's.
// Many CDNs send Age: 0 with what they have just fetched, and so does any cache in the second after.
func StateOf(header http.Header) string {
	values, age := header[aura.StateHeader], header["Age"]
	hit := func(name string) bool {
		return strings.Contains(strings.ToLower(strings.Join(header[name], ",")), "hit")
	}
	if values == nil || age != nil && (strings.Trim(strings.Join(age, ""), "0, ") != "" || slices.ContainsFunc(cacheVerdicts, hit)) {
		return ""
	}
	return values[len(values)-1]
}
