package stdio

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
)

var (
	_ server.SessionWithClientInfo      = (*conn)(nil)
	_ server.SessionWithElicitation     = (*conn)(nil)
	_ server.SessionWithProtocolVersion = (*conn)(nil)
)

// client is what mcp-go keeps in a session.
type client struct {
	id           string
	queue        chan mcp.JSONRPCNotification
	initialized  atomic.Bool
	capabilities atomic.Pointer[mcp.ClientCapabilities]
	info         atomic.Value // an mcp.Implementation
	version      atomic.Value // the string that initialize agreed on
	asked        atomic.Int64
}

func (c *client) SessionID() string                                   { return c.id }
func (c *client) Initialize()                                         { c.initialized.Store(true) }
func (c *client) Initialized() bool                                   { return c.initialized.Load() }
func (c *client) NotificationChannel() chan<- mcp.JSONRPCNotification { return c.queue }
func (c *client) SetClientInfo(info mcp.Implementation)               { c.info.Store(info) }
func (c *client) SetClientCapabilities(caps mcp.ClientCapabilities)   { c.capabilities.Store(&caps) }
func (c *client) SetProtocolVersion(version string)                   { c.version.Store(version) }

func (c *client) GetClientInfo() mcp.Implementation {
	info, _ := c.info.Load().(mcp.Implementation)
	return info
}

func (c *client) ProtocolVersion() string {
	version, _ := c.version.Load().(string)
	return version
}

func (c *client) GetClientCapabilities() mcp.ClientCapabilities {
	if caps := c.capabilities.Load(); caps != nil {
		return *caps
	}
	return mcp.ClientCapabilities{}
}

// Connected returns a context that ends with the client's input. A request's own context outlives that.
func (c *conn) Connected() context.Context { return c.open }

// RequestElicitation asks a client that used initialize, and waits for its answer.
func (c *conn) RequestElicitation(ctx context.Context, request mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
	id := c.asked.Add(1)
	answer := make(chan envelope, 1)
	key := strconv.FormatInt(id, 10)
	c.mu.Lock()
	c.questions[key] = answer
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.questions, key)
	}()
	c.post(mcp.JSONRPCRequest{JSONRPC: mcp.JSONRPC_VERSION, ID: mcp.NewRequestId(id),
		Request: mcp.Request{Method: string(mcp.MethodElicitationCreate)}, Params: request.Params})
	select {
	case message := <-answer:
		if message.Result == nil {
			return nil, fmt.Errorf("the client answered with the error %s", message.Error)
		}
		result := new(mcp.ElicitationResult)
		return result, json.Unmarshal(message.Result, result)
	case <-ctx.Done():
		withdrawal := mcp.Notification{Method: string(mcp.MethodNotificationCancelled),
			Params: mcp.NotificationParams{AdditionalFields: map[string]any{"requestId": id}}}
		c.post(mcp.JSONRPCNotification{JSONRPC: mcp.JSONRPC_VERSION, Notification: withdrawal})
		return nil, ctx.Err()
	case <-c.open.Done():
		return nil, errors.New("the client has gone")
	}
}

// post is send for the middle of a call, which must be able to end even if the client has stopped reading.
func (c *conn) post(message mcp.JSONRPCMessage) {
	select {
	case c.afterQueue <- message:
	case <-c.open.Done():
	}
}

func (c *conn) answered(message envelope) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if answer, ok := c.questions[string(message.ID)]; ok {
		delete(c.questions, string(message.ID))
		answer <- message
	}
}

// subscribe serves a subscriptions/listen. It has a session of its own, so that
// the acknowledgement is seen here and is written before any notification.
func (c *conn) subscribe(ctx context.Context, line []byte) mcp.JSONRPCMessage {
	defer c.subscriptions.Add(-1)
	if c.subscriptions.Add(1) > maxSubscriptions {
		return refusal(line, mcp.INVALID_REQUEST, fmt.Sprintf("the limit of %d subscriptions is reached", maxSubscriptions))
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.open, cancel)()
	own := &client{id: c.id, queue: make(chan mcp.JSONRPCNotification, 1)}
	done := make(chan mcp.JSONRPCMessage, 1)
	tasks.Go(c.Log, func() {
		defer close(own.queue)
		done <- c.handle(c.Server.WithContext(ctx, own), line)
	})
	if acknowledgement, ok := <-own.queue; ok {
		c.writing.Lock()
		wants, _ := acknowledgement.Params.AdditionalFields["notifications"].(mcp.SubscriptionFilter)
		if wants.ToolsListChanged || wants.ResourcesListChanged {
			defer c.Listen(c.base, acknowledgement.Params.Meta[mcp.MetaKeySubscriptionID], wants, c.queue)()
		}
		c.sendLocked(acknowledgement)
		c.writing.Unlock()
	}
	return <-done
}
