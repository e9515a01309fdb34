package mcpserver

import (
	"context"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
)

// addListenHooks sends list changes to clients of mcp-go's transports.
func (s *Server) addListenHooks(hooks *server.Hooks) {
	var stops sync.Map // by session id
	hooks.AddOnRegisterSession(func(ctx context.Context, client server.ClientSession) {
		stops.Store(client.SessionID(), s.Lists.Listen(account.UserOf(ctx), func() {
			if client.Initialized() {
				offer(client.NotificationChannel(), listChanged(nil))
			}
		}))
	})
	hooks.AddOnUnregisterSession(func(_ context.Context, client server.ClientSession) {
		if stop, ok := stops.LoadAndDelete(client.SessionID()); ok {
			stop.(func())()
		}
	})
	hooks.AddBeforeSubscriptionsListen(func(ctx context.Context, id any, _ *mcp.SubscriptionsListenRequest) {
		client, ok := server.ClientSessionFromContext(ctx).(server.SessionWithSubscriptionFilter)
		if !ok {
			return
		}
		context.AfterFunc(ctx, s.Lists.Listen(account.UserOf(ctx), func() {
			// This hook runs before the acknowledgement, which nothing may overtake.
			// mcp-go sets the filter as it acknowledges.
			if filter, _ := client.SubscriptionFilter(); filter.ToolsListChanged {
				offer(client.NotificationChannel(), listChanged(id))
			}
		}))
	})
}

// listChanged is the notification for a subscription, or for a legacy client if id is nil.
func listChanged(subscription any) mcp.JSONRPCNotification {
	n := mcp.JSONRPCNotification{JSONRPC: mcp.JSONRPC_VERSION,
		Notification: mcp.Notification{Method: mcp.MethodNotificationToolsListChanged}}
	if subscription != nil {
		n.Params.Meta = map[string]any{mcp.MetaKeySubscriptionID: subscription}
	}
	return n
}

// offer never waits for a slow client. A full queue already holds the same news.
func offer(queue chan<- mcp.JSONRPCNotification, n mcp.JSONRPCNotification) {
	select {
	case queue <- n:
	default:
	}
}
