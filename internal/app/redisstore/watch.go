package redisstore

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/aura-mcp/aura-mcp/internal/base/pace"
)

const resubscribeAfter = 200 * time.Millisecond

// Watch implements session.Store, by pub/sub.
func (s *Store) Watch(ctx context.Context, changed func(key string)) {
	for {
		err := s.listen(ctx, changed)
		if errors.Is(err, redis.ErrClosed) || pace.Sleep(ctx, resubscribeAfter) != nil {
			return
		}
	}
}

// listen subscribes, and returns when the server fails or falls silent. go-redis's own health check waits for no
// answer to its ping, and so stays for ever with a primary that hangs.
func (s *Store) listen(ctx context.Context, changed func(key string)) error {
	subscription := s.client.Subscribe(ctx, channel)
	unsubscribe := func() { _ = subscription.Close() }
	defer unsubscribe()
	defer context.AfterFunc(ctx, unsubscribe)()
	for pinged := false; ; {
		event, err := subscription.ReceiveTimeout(ctx, timeout)
		pinged = !pinged && errors.Is(err, os.ErrDeadlineExceeded)
		if pinged {
			err = subscription.Ping(ctx)
		}
		if err != nil {
			return err
		}
		switch event := event.(type) {
		case *redis.Subscription: // anything may have been missed before it
			changed("")
		case *redis.Message:
			if key, err := s.open(channel, []byte(event.Payload)); err == nil {
				changed(string(key))
			}
		}
	}
}
