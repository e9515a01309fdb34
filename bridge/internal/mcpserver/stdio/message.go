package stdio

import (
	"bufio"
	"bytes"
	"context"
	"errors"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/rpc"
	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// envelope is as much of a message as the transport needs.
type envelope struct {
	ID     jsontext.Value `json:"id"`
	Method mcp.MCPMethod  `json:"method"`
	Result jsontext.Value `json:"result"`
	Error  jsontext.Value `json:"error"`
}

// next reads up to a request that may take time, and returns the way to handle
// it, or nil at the end. What comes before it is dealt with here, in order.
func (c *conn) next() func() {
	for c.open.Err() == nil {
		line, err := c.readLine()
		line = rpc.QuoteHardArguments(line, toolgen.MaxArgumentBytes)
		var message envelope
		var plain *plainCall
		direct := c.Direct()
		if direct != nil {
			plain = readPlainCall(line)
		}
		switch {
		case errors.Is(err, errLongLine):
			c.send(mcp.NewJSONRPCError(mcp.NewRequestId(nil), mcp.INVALID_REQUEST, err.Error(), nil))
		case err != nil:
			c.end(err)
		case len(line) == 0:
		case plain != nil:
			return c.start(string(plain.id), line, func(ctx context.Context) mcp.JSONRPCMessage { return plain.run(ctx, direct) })
		case jsonv2.Unmarshal(line, &message, jsondoc.Lenient) != nil: // mcp-go words the error
			c.send(c.handle(c.base, line))
		case message.Method == "" && (message.Result != nil || message.Error != nil):
			c.answered(message)
		case message.Method == mcp.MethodNotificationCancelled:
			c.cancel(line)
		case message.ID == nil || message.Method == mcp.MethodInitialize:
			c.handleInOrder(message, line)
		case message.Method == mcp.MethodSubscriptionsListen:
			return c.start(string(message.ID), line, func(ctx context.Context) mcp.JSONRPCMessage { return c.subscribe(ctx, line) })
		default:
			return c.start(string(message.ID), line, func(ctx context.Context) mcp.JSONRPCMessage { return c.handle(ctx, line) })
		}
	}
	return nil
}

func (c *conn) readLine() ([]byte, error) {
	var line []byte
	for size := 0; ; {
		part, err := c.in.ReadSlice('\n')
		size += len(part)
		if size <= maxLineBytes {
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
		c.legacy.Do(func() { context.AfterFunc(c.open, c.Listen(c.base, nil, mcp.SubscriptionFilter{}, c.queue)) })
	}
}

// start registers a request before the next message is read, as that may be its cancellation. At the end it returns nil.
func (c *conn) start(id string, line []byte, answer func(context.Context) mcp.JSONRPCMessage) func() {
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
		if repeated {
			c.send(mcp.NewJSONRPCError(mcp.NewRequestId(nil), mcp.INVALID_REQUEST, "a running request has the same id", nil))
			return
		}
		response := answer(ctx)
		c.mu.Lock()
		delete(c.cancels, id)
		c.mu.Unlock()
		switch {
		case ctx.Err() != nil: // a cancelled request gets no response
		case bytes.Contains(line, []byte(`"progressToken"`)): // no progress may follow the response
			c.afterQueue <- response
		default:
			c.send(response)
		}
	}
}

func (c *conn) handle(ctx context.Context, line []byte) (response mcp.JSONRPCMessage) {
	var err error
	defer func() {
		if err != nil {
			response = refusal(line, mcp.INTERNAL_ERROR, "internal error")
		}
	}()
	defer tasks.Recover(c.Log, &err)
	return c.Server.HandleMessage(ctx, line)
}

func refusal(request []byte, code int, message string) mcp.JSONRPCError {
	var sent struct {
		ID mcp.RequestId `json:"id"`
	}
	_ = jsonv2.Unmarshal(request, &sent, jsondoc.Lenient) // with no id, the error has a null one
	return mcp.NewJSONRPCError(sent.ID, code, message, nil)
}

func (c *conn) cancel(line []byte) {
	var notification struct {
		Params struct {
			RequestID jsontext.Value `json:"requestId"`
		} `json:"params"`
	}
	_ = jsonv2.Unmarshal(line, &notification, jsondoc.Lenient) // with no id, nothing is cancelled
	c.mu.Lock()
	defer c.mu.Unlock()
	if cancel, ok := c.cancels[string(notification.Params.RequestID)]; ok {
		cancel()
	}
}
