package mcpserver

import (
	"context"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
	"github.com/aura-mcp/aura-mcp/bridge/internal/toollist"
)

// everyList is what a client that used initialize hears of.
var everyList = mcp.SubscriptionFilter{ToolsListChanged: true, ResourcesListChanged: true}

// listener is where one client's list changes go.
type listener struct {
	client
	// subscription is the id of a subscriptions/listen, or nil for a client that used initialize.
	subscription any
	wants        func() mcp.SubscriptionFilter
	queue        chan<- mcp.JSONRPCNotification
}

func (s *Server) listen(l listener) (stop func()) {
	stopListening := s.Lists.Listen(l.user, func(change toollist.Change) {
		wants := l.wants()
		if change.Tools && wants.ToolsListChanged {
			s.holds.told(l.client)
			l.offer(mcp.MethodNotificationToolsListChanged)
		}
		if change.Resources && wants.ResourcesListChanged {
			l.offer(mcp.MethodNotificationResourcesListChanged)
		}
	})
	return func() {
		stopListening()
		s.holds.forget(l.client)
	}
}

// offer never waits for a slow client. A full queue already holds the same news.
func (l *listener) offer(method string) {
	n := mcp.JSONRPCNotification{JSONRPC: mcp.JSONRPC_VERSION, Notification: mcp.Notification{Method: method}}
	if l.subscription != nil {
		n.Params.Meta = map[string]any{mcp.MetaKeySubscriptionID: l.subscription}
	}
	select {
	case l.queue <- n:
	default:
	}
}

// listenOnStdio sends list changes to the client of the stdio loop, whose session is in ctx.
func (s *Server) listenOnStdio(
	ctx context.Context, subscription any, wants mcp.SubscriptionFilter, queue chan<- mcp.JSONRPCNotification,
) (stop func()) {
	if subscription == nil {
		wants = everyList
	}
	return s.listen(listener{clientOf(ctx), subscription, func() mcp.SubscriptionFilter { return wants }, queue})
}

// addListenHooks sends list changes to clients of mcp-go's transports.
func (s *Server) addListenHooks(hooks *server.Hooks) {
	var stops sync.Map // by session id
	hooks.AddOnRegisterSession(func(ctx context.Context, session server.ClientSession) {
		wants := func() (none mcp.SubscriptionFilter) {
			if session.Initialized() {
				return everyList
			}
			return none
		}
		id := session.SessionID()
		stops.Store(id, s.listen(listener{client{account.UserOf(ctx), id}, nil, wants, session.NotificationChannel()}))
	})
	hooks.AddOnUnregisterSession(func(_ context.Context, session server.ClientSession) {
		if stop, ok := stops.LoadAndDelete(session.SessionID()); ok {
			stop.(func())()
		}
	})
	hooks.AddBeforeSubscriptionsListen(func(ctx context.Context, id any, _ *mcp.SubscriptionsListenRequest) {
		session, ok := server.ClientSessionFromContext(ctx).(server.SessionWithSubscriptionFilter)
		if !ok {
			return
		}
		// This hook runs before the acknowledgement, which nothing may overtake. mcp-go sets the filter as it acknowledges.
		wants := func() mcp.SubscriptionFilter {
			filter, _ := session.SubscriptionFilter()
			return filter
		}
		context.AfterFunc(ctx, s.listen(listener{clientOf(ctx), id, wants, session.NotificationChannel()}))
	})
}
