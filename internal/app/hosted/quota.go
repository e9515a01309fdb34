package hosted

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/aura-mcp/aura-mcp/toolgen"
)

const (
	// maxBodyBytes leaves room for the JSON-RPC around the largest arguments.
	maxBodyBytes = toolgen.MaxArgumentBytes + 16<<10
	smallBody    = 64 << 10
	bodyTimeout  = 30 * time.Second
)

// quota bounds something for each user, and for all together.
type quota struct {
	what        string
	each, total int

	mu     sync.Mutex
	byUser map[string]int
	used   int
}

func (q *quota) take(user string, n int) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case q.byUser[user]+n > q.each:
		return fmt.Errorf("you are at the limit of %d %s", q.each, q.what)
	case q.used+n > q.total:
		return fmt.Errorf("the server is at its limit of %d %s", q.total, q.what)
	case q.byUser == nil:
		q.byUser = map[string]int{}
	}
	q.byUser[user] += n
	q.used += n
	return nil
}

func (q *quota) give(user string, n int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.used -= n
	if q.byUser[user] -= n; q.byUser[user] == 0 {
		delete(q.byUser, user)
	}
}

func (q *quota) inUse() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.used
}

// within runs serve with n of a quota, or answers 429.
func (s *Server) within(q *quota, n int, w http.ResponseWriter, r *http.Request, serve func()) {
	if err := q.take(userOf(r), n); err != nil {
		s.refuse(w, http.StatusTooManyRequests, "%v", err)
		return
	}
	defer q.give(userOf(r), n)
	serve()
}

// withBody reads a request's body within the limits, and runs serve as a request in progress.
func (s *Server) withBody(w http.ResponseWriter, r *http.Request, serve func(body []byte)) {
	tooLarge := func() {
		s.refuse(w, http.StatusRequestEntityTooLarge, "the body is larger than the limit of %d MiB", toolgen.MaxArgumentBytes>>20)
	}
	read := func() {
		control := http.NewResponseController(w)
		_ = control.SetReadDeadline(time.Now().Add(bodyTimeout))
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
		_ = control.SetReadDeadline(time.Time{})
		if _, over := errors.AsType[*http.MaxBytesError](err); over {
			tooLarge()
		} else if err != nil {
			w.Header().Set("Connection", "close")
			s.refuse(w, http.StatusBadRequest, "the body did not arrive whole")
		} else {
			serve(body)
		}
	}
	s.within(&s.requests, 1, w, r, func() {
		switch size := r.ContentLength; {
		case size > maxBodyBytes:
			tooLarge()
		case size < 0: // most such bodies are small; the count of requests bounds the rest
			s.within(&s.bodies, maxBodyBytes/8, w, r, read)
		case size > smallBody:
			s.within(&s.bodies, int(size), w, r, read)
		default:
			read()
		}
	})
}
