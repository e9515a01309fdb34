package upstream

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
)

const (
	// maxInFlight bounds the bodies that the process holds at once.
	maxInFlight = 512 << 20
	// freeBytes of each body are not counted, so that large replies cannot starve ordinary ones.
	freeBytes = 64 << 10
)

// ErrTooLarge marks a body that is past a limit.
var ErrTooLarge = errors.New("too large")

var inFlight atomic.Int64

// readBody reads and closes a body of at most limit bytes after decompression.
// held is what it added to inFlight.
func readBody(response *http.Response, limit int) (body []byte, held int64, err error) {
	defer func() {
		_ = response.Body.Close() // it was only read
		if err != nil {
			inFlight.Add(-held)
			body, held = nil, 0
		}
	}()
	tooLarge := func() error { return fmt.Errorf("%w: it passes the limit of %d MiB", ErrTooLarge, limit>>20) }
	if response.ContentLength > int64(limit) {
		return nil, 0, tooLarge()
	}
	size := 4096
	if response.ContentLength >= 0 {
		size = min(int(response.ContentLength)+1, freeBytes)
	}
	for body = make([]byte, 0, size); ; {
		n, err := response.Body.Read(body[len(body):min(cap(body), limit+1)])
		body = body[:len(body)+n]
		switch {
		case len(body) > limit:
			return nil, held, tooLarge()
		case err == io.EOF:
			return body, held, nil
		case err != nil:
			return nil, held, err
		case len(body) < cap(body):
			continue
		}
		more := min(len(body), limit+1-len(body))
		if len(body) >= freeBytes {
			if held += int64(more); inFlight.Add(int64(more)) > maxInFlight {
				return nil, held, fmt.Errorf("%w just now: replies in flight are at their limit of %d MiB in all",
					ErrTooLarge, maxInFlight>>20)
			}
		}
		body = slices.Grow(body, more)
	}
}

// discard drops a body. Reading a short one to its end keeps the connection.
func discard(response *http.Response) {
	if response.ContentLength >= 0 && response.ContentLength <= freeBytes {
		_, _ = io.Copy(io.Discard, response.Body)
	}
	_ = response.Body.Close()
}
