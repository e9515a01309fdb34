package upstream

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"
	"sync"
)

const (
	// freeBytes of each body are not counted, so that large replies cannot starve ordinary ones.
	freeBytes = 64 << 10
	// copies is how many times its size a body takes until it is a result: as it came, decoded, masked and cut.
	copies = 4
	// maxEncodings bounds the decoders that one reply can stack up.
	maxEncodings = 3
)

var (
	// ErrTooLarge marks a body that is past a limit.
	ErrTooLarge = errors.New("too large")
	// ErrEncoding marks a body whose Content-Encoding cannot be undone.
	ErrEncoding = errors.New("its Content-Encoding cannot be decoded")
)

// errLimit is how readAll says that a body passes its limit.
var errLimit = errors.New("past the limit")

func tooLarge(limit int64) error {
	return fmt.Errorf("%w: it passes the limit of %d MiB", ErrTooLarge, limit>>20)
}

// decode undoes a response's Content-Encoding, in place. The transport has done so for the gzip
// that it asked for, but some sites send others unasked, and the config's headers may ask for them.
func decode(response *http.Response) error {
	encodings := strings.Split(strings.ToLower(strings.Join(response.Header["Content-Encoding"], ",")), ",")
	if response.ContentLength == 0 {
		return nil
	} else if len(encodings) > maxEncodings {
		return fmt.Errorf("%w: it has more than %d layers", ErrEncoding, maxEncodings)
	}
	for _, encoding := range slices.Backward(encodings) {
		var plain io.Reader
		var err error
		encoding = strings.TrimSpace(encoding)
		switch encoding {
		case "", "identity", "none", "binary", "utf-8", "utf8": // some servers put a charset here
			continue
		case "gzip", "x-gzip":
			plain, err = gzip.NewReader(response.Body)
		case "deflate":
			plain, err = zlib.NewReader(response.Body)
		default:
			return fmt.Errorf("%w: %.40q is neither gzip nor deflate; check Accept-Encoding in the site's headers", ErrEncoding, encoding)
		}
		if errors.Is(err, io.EOF) {
			plain = http.NoBody
		} else if err != nil {
			return fmt.Errorf("%w as %s: %w", ErrEncoding, encoding, err)
		}
		response.Body = readCloser{plain, response.Body}
		response.ContentLength = -1
	}
	return nil
}

type readCloser struct {
	io.Reader
	io.Closer
}

// scratch takes the start of a body of unknown length, so that one which fits is allocated once, at its size.
var scratch = sync.Pool{New: func() any { return new([freeBytes]byte) }}

// readAll reads a body of at most limit bytes, and calls reserve before it takes more memory.
// With an error it returns what came.
func readAll(response *http.Response, limit int, reserve func(n int64) error) (body []byte, err error) {
	if response.ContentLength > int64(limit) {
		return nil, errLimit
	}
	size := int(response.ContentLength) + 1 // the spare byte finds the end
	counted := 0
	if response.ContentLength < 0 {
		start := scratch.Get().(*[freeBytes]byte)
		body = start[:0]
		defer func() {
			if cap(body) == freeBytes {
				body = bytes.Clone(body)
			}
			scratch.Put(start)
		}()
	}
	for {
		if len(body) == cap(body) {
			size = min(max(size, 2*len(body)), limit+1)
			if size > freeBytes {
				if err := reserve(int64(size-counted) * copies); err != nil {
					return nil, err
				}
				counted = size
			}
			body = append(make([]byte, 0, size), body...)
		}
		n, err := response.Body.Read(body[len(body):cap(body)])
		body = body[:len(body)+n]
		switch {
		case len(body) > limit:
			return body, errLimit
		case err == io.EOF && counted > 0:
			return body, reserve(2 * growth(body)) // in the decoded copy, and in the masked one
		case err == io.EOF:
			return body, nil
		case err != nil:
			return body, err
		}
	}
}

// growth is about how many bytes a body can gain when it is decoded from its charset and written as a JSON string.
func growth(body []byte) (n int64) {
	for _, c := range body {
		if c < ' ' || c > '~' {
			n += 2
		} else if c == '"' || c == '\\' {
			n++
		}
	}
	return n
}

// readDocument reads and closes a body of at most limit bytes after decoding.
func readDocument(response *http.Response, limit int) ([]byte, error) {
	defer func() { _ = response.Body.Close() }() // it was only read
	if err := decode(response); err != nil {
		return nil, err
	}
	data, err := readAll(response, limit, func(int64) error { return nil }) // no user can ask for more of these
	if errors.Is(err, errLimit) {
		return nil, tooLarge(int64(limit))
	}
	return data, err
}

// wholeRows returns the rows that a body has in full, if it is of a type that may stream rows without end.
// Plain text and CSV count only if lines is set, as they are more often files.
func wholeRows(response *http.Response, body []byte, lines bool) []byte {
	if response.ContentLength >= 0 {
		return nil
	}
	upTo := func(end string) []byte {
		if i := bytes.LastIndex(body, []byte(end)); i >= 0 {
			return body[:i+len(end)]
		}
		return nil
	}
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	first, _, _ := bytes.Cut(body, []byte("\n"))
	switch {
	case mediaType == "text/event-stream": // a blank line ends an event
		return slices.MaxFunc([][]byte{upTo("\n\n"), upTo("\r\n\r\n")}, func(a, b []byte) int { return len(a) - len(b) })
	case strings.Contains(mediaType, "json") && json.Valid(bytes.TrimPrefix(first, []byte("\x1e"))), // JSON Lines has many names
		lines && slices.Contains([]string{"text/plain", "text/csv", "text/tab-separated-values"}, mediaType):
		return upTo("\n")
	}
	return nil
}

// discard drops a body. Reading a short one to its end keeps the connection.
func discard(response *http.Response) {
	if response.ContentLength >= 0 && response.ContentLength <= freeBytes {
		_, _ = io.Copy(io.Discard, response.Body)
	}
	_ = response.Body.Close()
}
