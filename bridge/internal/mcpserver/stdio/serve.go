// Package stdio carries an mcp-go server over a pair of streams.
//
// mcp-go has such a transport, but it runs five calls at a time and stops
// reading when its queue fills, answers cancelled requests, cancels running
// calls at the end of input, keeps its session in a global, and encodes each
// result three times over. This one still leaves the protocol to HandleMessage, but for a [plainCall].
package stdio

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
)

const (
	// maxLineBytes is far past the limit on arguments, so that a call which is
	// too large can still be read, and be refused by its id.
	maxLineBytes = 64 << 20
	// maxWorkers is past the limit on calls too. It stops the reading when a client does not read.
	maxWorkers       = 256
	maxIdleWorkers   = 4
	maxSubscriptions = 16
	writeTimeout     = 2 * time.Second
)

var errLongLine = fmt.Errorf("a message is longer than the limit of %d MiB", maxLineBytes>>20)

// Options connects the transport to a server.
type Options struct {
	Server *server.MCPServer
	// Direct returns the handler for a plain call to go straight to, or nil if every call must go through Server.
	Direct func() server.ToolHandlerFunc
	Log    *slog.Logger
	// Listen puts list changes in queue, never waiting, until stop is called. subscription
	// is the id of a subscriptions/listen, or nil for a client that used initialize.
	Listen func(ctx context.Context, subscription any, wants mcp.SubscriptionFilter, queue chan<- mcp.JSONRPCNotification) (stop func())
}

// Serve handles messages until in or ctx ends, or out fails, and then finishes running calls.
// Once ctx has ended, it does not wait for a client that has stopped reading.
func Serve(ctx context.Context, in io.Reader, out io.Writer, opts Options) error {
	c := &conn{Options: opts, in: bufio.NewReaderSize(in, 64<<10), out: out, turn: make(chan struct{})}
	c.queue = make(chan mcp.JSONRPCNotification, 64)
	c.afterQueue = make(chan mcp.JSONRPCMessage)
	c.cancels = map[string]context.CancelFunc{}
	c.questions = map[string]chan envelope{}
	c.open, c.end = context.WithCancelCause(ctx)
	c.base = opts.Server.WithContext(context.WithoutCancel(ctx), c)
	c.id = rand.Text()
	defer opts.Server.GetHooks().UnregisterSession(ctx, c) // so that what the client declared is forgotten
	tasks.Go(c.Log, c.work)
	finished := tasks.Go(c.Log, c.finish)
	written := tasks.Go(c.Log, func() { c.writeQueue(finished) })
	select {
	case <-written:
	case <-ctx.Done():
		c.awaitUnlessStuck(written)
	}
	if err := context.Cause(c.open); !errors.Is(err, io.EOF) && ctx.Err() == nil {
		return err
	}
	return nil
}

// finish waits for the input to end, and then for running requests.
func (c *conn) finish() {
	<-c.open.Done()
	c.mu.Lock()
	c.finishing = true
	c.mu.Unlock()
	c.running.Wait()
}

// writeQueue writes notifications, and the messages that must not overtake them, until no request can leave another.
func (c *conn) writeQueue(finished <-chan struct{}) {
	drain := func() {
		for range len(c.queue) {
			c.send(<-c.queue)
		}
	}
	for {
		select {
		case n := <-c.queue:
			c.send(n)
		case message := <-c.afterQueue:
			drain()
			c.send(message)
		case <-finished:
			drain()
			return
		}
	}
}

// awaitUnlessStuck gives up when one write has lasted for all of writeTimeout. Nothing more is written then.
func (c *conn) awaitUnlessStuck(written <-chan struct{}) {
	for {
		before := c.writes.Load()
		select {
		case <-written:
			return
		case <-time.After(writeTimeout):
			if before%2 == 1 && c.writes.Load() == before {
				c.abandoned.Store(true)
				return
			}
		}
	}
}

type conn struct {
	Options
	client
	in   *bufio.Reader
	base context.Context // for requests, which outlive the input
	open context.Context // ends with the input
	end  context.CancelCauseFunc

	turn          chan struct{} // passes the right to read to an idle worker
	workers, idle atomic.Int32
	subscriptions atomic.Int32
	running       sync.WaitGroup
	legacy        sync.Once

	mu        sync.Mutex
	finishing bool
	cancels   map[string]context.CancelFunc // by request id
	questions map[string]chan envelope      // by the id of a request to the client

	afterQueue chan mcp.JSONRPCMessage // for writeQueue
	writes     atomic.Int64            // counts the start and the end of each, so it is odd during one
	abandoned  atomic.Bool

	writing sync.Mutex
	out     io.Writer
	buffer  []byte
}

// work reads a request, passes the reading on, and handles the request itself.
// So no call waits for another goroutine to be scheduled before it starts.
func (c *conn) work() {
	c.workers.Add(1)
	defer c.workers.Add(-1)
	for {
		handle := c.next()
		if handle == nil {
			return
		}
		select {
		case c.turn <- struct{}{}:
		default:
			if c.workers.Load() >= maxWorkers {
				handle()
				continue
			}
			tasks.Go(c.Log, c.work)
		}
		handle()
		if !c.awaitTurn() {
			return
		}
	}
}

func (c *conn) awaitTurn() bool {
	defer c.idle.Add(-1)
	if c.idle.Add(1) > maxIdleWorkers {
		return false
	}
	select {
	case <-c.turn:
		return true
	case <-c.open.Done():
		return false
	}
}
