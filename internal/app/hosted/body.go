package hosted

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/rpc"
	"github.com/aura-mcp/aura-mcp/internal/base/share"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

const (
	// maxBodyBytes leaves room for the JSON-RPC around the largest arguments.
	maxBodyBytes = toolgen.MaxArgumentBytes + 16<<10
	// A body up to smallBody is bounded by the count of requests alone.
	smallBody   = 64 << 10
	bodyTimeout = 30 * time.Second
	// valueBytes is about what mcp-go holds for each JSON value that it decodes.
	valueBytes = 48
)

var errTooLarge = errors.New("too large")

// weight estimates the memory that a body takes. Dense JSON, such as [{},{}], takes many times its length.
func weight(body []byte) int {
	return len(body) + valueBytes*jsondoc.MaxValues(body)
}

// charge is one request's part of its user's share of requests and of bodies.
type charge struct {
	maxBytes int64 // the most that one body counts for

	mu            sync.Mutex
	request, body *share.Lease
	bytes         int64
	references    int // the handler, and for HTTP+SSE the call that outlives it
}

func (s *Server) newCharge(user string) *charge {
	return &charge{maxBytes: s.bodies.Each, request: s.requests.Lease(user), body: s.bodies.Lease(user)}
}

// acquire starts to count the request, unless it is counted already. Each success needs a release.
func (c *charge) acquire() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.request.Resize(1); err != nil {
		return err
	}
	if err := c.body.Resize(c.bytes); err != nil {
		c.request.Release()
		return err
	}
	c.references++
	return nil
}

func (c *charge) release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.references--
	if c.references == 0 {
		c.request.Release()
		c.body.Release()
	}
}

// resize counts the body as size bytes. One that is heavier than a user's share runs alone.
func (c *charge) resize(size int) error {
	if size <= smallBody {
		size = 0
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.body.Resize(min(int64(size), c.maxBytes))
	c.bytes = c.body.Held()
	return err
}

type chargeKey struct{}

// keepCounting is a hook for HTTP+SSE, where a request runs on after its POST has been answered.
func keepCounting(ctx context.Context, _, _ any) error {
	held, ok := ctx.Value(chargeKey{}).(*charge)
	if !ok {
		return nil
	}
	if err := held.acquire(); err != nil {
		return err
	}
	context.AfterFunc(ctx, held.release)
	return nil
}

// withBody reads a request's body within the limits, and runs serve as a request in progress.
func (s *Server) withBody(w http.ResponseWriter, r *http.Request, serve func(body []byte, held *charge)) {
	held := s.newCharge(userOf(r))
	var body []byte
	err := held.acquire()
	if err == nil {
		defer held.release()
		control := http.NewResponseController(w)
		_ = control.SetReadDeadline(time.Now().Add(bodyTimeout))
		body, err = readBody(r, held)
		_ = control.SetReadDeadline(time.Time{})
	}
	switch _, limited := errors.AsType[*share.LimitError](err); {
	case err == nil:
		serve(body, held)
	case limited:
		s.refuse(w, http.StatusTooManyRequests, "%v", err)
	case errors.Is(err, errTooLarge):
		s.refuse(w, http.StatusRequestEntityTooLarge, "the body is larger than the limit of %d MiB", toolgen.MaxArgumentBytes>>20)
	default:
		w.Header().Set("Connection", "close")
		s.refuse(w, http.StatusBadRequest, "the body did not arrive whole")
	}
}

// readBody counts memory before it uses it. A body of unknown length that proves not to be small
// counts as the largest until it has arrived.
func readBody(r *http.Request, held *charge) (body []byte, err error) {
	switch size := r.ContentLength; {
	case size > maxBodyBytes:
		return nil, errTooLarge
	case size >= 0:
		if err = held.resize(int(size)); err == nil {
			body = make([]byte, size)
			_, err = io.ReadFull(r.Body, body)
		}
	default:
		if body, err = io.ReadAll(io.LimitReader(r.Body, smallBody+1)); err != nil || len(body) <= smallBody {
			break
		}
		if err = held.resize(maxBodyBytes); err == nil {
			body, err = io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(body), r.Body), maxBodyBytes+1))
		}
	}
	if err != nil {
		return nil, err
	} else if len(body) > maxBodyBytes {
		return nil, errTooLarge
	}
	body = rpc.QuoteHardArguments(body, toolgen.MaxArgumentBytes)
	return body, held.resize(weight(body))
}
