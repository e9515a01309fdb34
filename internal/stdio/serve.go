// Package stdio carries an mcp-go server over a pair of streams.
//
// mcp-go has such a transport, but it runs five calls at a time and stops
// reading when its queue fills, answers cancelled requests, cancels running
// calls at the end of input, keeps its session in a global, and encodes each
// result three times over. This one leaves the protocol to HandleMessage,
// but for the plain tool call in direct.go.
package stdio

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/aura-mcp/aura-mcp/internal/jsondoc"
)

const (
	// maxLineBytes is far past the limit on arguments, so that a call which is
	// too large can still be read, and be refused by its id.
	maxLineBytes = 64 << 20
	// maxWorkers is past the limit on calls too. It stops the reading when a client does not read.
	maxWorkers       = 256
	maxIdleWorkers   = 4
	maxSubscriptions = 16
)

var errLongLine = fmt.Errorf("a message is longer than the limit of %d MiB", maxLineBytes>>20)

// Options connects the transport to a server.
type Options struct {
	Server *server.MCPServer
	Log    *slog.Logger
	// CallTool is what Server would run for any tools/call.
	CallTool func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error)
	// Listen has send told of list changes until stop is called. subscription is
	// the id of a subscriptions/listen, or nil for a client that used initialize.
	Listen func(subscription any, send func(mcp.JSONRPCNotification)) (stop func())
}

// Serve handles messages until in or ctx ends, or out fails, and then finishes running calls.
func Serve(ctx context.Context, in io.Reader, out io.Writer, opts Options) error {
	c := &conn{Options: opts, in: bufio.NewReaderSize(in, 64<<10), out: out, turn: make(chan struct{})}
	c.queue, c.cancels, c.questions = make(chan mcp.JSONRPCNotification, 64), map[string]context.CancelFunc{}, map[string]chan envelope{}
	c.open, c.end = context.WithCancelCause(ctx)
	c.base = opts.Server.WithContext(context.WithoutCancel(ctx), c)
	c.id = rand.Text()
	go c.work()
	for {
		select {
		case n := <-c.queue:
			c.send(n)
		case <-c.open.Done():
			c.finish()
			if err := context.Cause(c.open); !errors.Is(err, io.EOF) && ctx.Err() == nil {
				return err
			}
			return nil
		}
	}
}

// finish waits for running requests, and writes the notifications that they left.
func (c *conn) finish() {
	c.mu.Lock()
	c.finishing = true
	c.mu.Unlock()
	c.running.Wait()
	for len(c.queue) > 0 {
		c.send(<-c.queue)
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

	writing sync.Mutex
	out     io.Writer
	buffer  []byte
}

// envelope is as much of a message as the transport needs.
type envelope struct {
	ID     jsontext.Value `json:"id"`
	Method mcp.MCPMethod  `json:"method"`
	Result jsontext.Value `json:"result"`
	Error  jsontext.Value `json:"error"`

	plain *plainCall // set if the message is one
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
			go c.work()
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

// next reads up to a request that may take time, and returns the way to handle
// it, or nil at the end. What comes before it is dealt with here, in order.
func (c *conn) next() func() {
	for c.open.Err() == nil {
		line, err := c.readLine()
		var message envelope
		switch {
		case errors.Is(err, errLongLine):
			c.send(mcp.NewJSONRPCError(mcp.NewRequestId(nil), mcp.INVALID_REQUEST, err.Error(), nil))
		case err != nil:
			c.end(err)
		case len(line) == 0:
		case !message.readPlainCall(line) && jsonv2.Unmarshal(line, &message, lenient) != nil: // mcp-go words the error
			c.send(c.handle(c.base, line))
		case message.Method == "" && (message.Result != nil || message.Error != nil):
			c.answered(message)
		case message.Method == mcp.MethodNotificationCancelled:
			c.cancel(line)
		case message.ID == nil || message.Method == mcp.MethodInitialize:
			c.handleInOrder(message, line)
		default:
			if handle := c.start(message, line); handle != nil {
				return handle
			}
		}
	}
	return nil
}

var lenient = jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

func (c *conn) readLine() ([]byte, error) {
	var line []byte
	for size := 0; ; {
		part, err := c.in.ReadSlice('\n')
		if size += len(part); size <= maxLineBytes {
			line = append(line, part...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case size > maxLineBytes:
			return nil, errLongLine
		case err != nil && size == 0:
			return nil, err
		default:
			return bytes.TrimSpace(jsondoc.TrimBOM(line)), nil
		}
	}
}

func (c *conn) handleInOrder(message envelope, line []byte) {
	response := c.handle(c.base, line)
	c.send(response)
	if _, ok := response.(mcp.JSONRPCResponse); ok && message.Method == mcp.MethodInitialize {
		c.legacy.Do(func() { context.AfterFunc(c.open, c.Listen(nil, c.enqueue)) })
	}
}

// start registers a request before the next message is read, as that may be its cancellation.
func (c *conn) start(message envelope, line []byte) func() {
	id := string(message.ID)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.finishing {
		return nil
	}
	ctx, cancel := context.WithCancel(c.base)
	_, repeated := c.cancels[id]
	if !repeated {
		c.cancels[id] = cancel
	}
	c.running.Add(1)
	return func() {
		defer c.running.Done()
		defer cancel()
		var response mcp.JSONRPCMessage
		switch {
		case repeated:
			c.send(mcp.NewJSONRPCError(mcp.NewRequestId(nil), mcp.INVALID_REQUEST, "a running request has the same id", nil))
			return
		case message.plain != nil:
			response = c.callDirectly(ctx, message.plain)
		case message.Method == mcp.MethodSubscriptionsListen:
			response = c.subscribe(ctx, line)
		default:
			response = c.handle(ctx, line)
		}
		c.mu.Lock()
		delete(c.cancels, id)
		c.mu.Unlock()
		if ctx.Err() == nil { // a cancelled request gets no response
			c.send(response)
		}
	}
}

func (c *conn) handle(ctx context.Context, line []byte) (response mcp.JSONRPCMessage) {
	defer func() {
		if r := recover(); r != nil {
			c.Log.Error("internal error; please report it", "panic", r, "stack", string(debug.Stack()))
			response = refusal(line, mcp.INTERNAL_ERROR, "internal error")
		}
	}()
	return c.Server.HandleMessage(ctx, line)
}

func refusal(request []byte, code int, message string) mcp.JSONRPCError {
	var sent struct {
		ID mcp.RequestId `json:"id"`
	}
	_ = jsonv2.Unmarshal(request, &sent, lenient) // with no id, the error has a null one
	return mcp.NewJSONRPCError(sent.ID, code, message, nil)
}

func (c *conn) cancel(line []byte) {
	var notification struct {
		Params struct {
			RequestID jsontext.Value `json:"requestId"`
		} `json:"params"`
	}
	_ = jsonv2.Unmarshal(line, &notification, lenient) // with no id, nothing is cancelled
	c.mu.Lock()
	defer c.mu.Unlock()
	if cancel, ok := c.cancels[string(notification.Params.RequestID)]; ok {
		cancel()
	}
}
