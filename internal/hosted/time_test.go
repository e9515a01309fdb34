package hosted

import (
	"context"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestOnlyIdleSessionsExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var forgotten testkit.Buffer
		table := newSessionTable(nil, func(id string) { _, _ = forgotten.Write([]byte(id + " ")) })
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go table.expire(ctx)
		table.add("ann", "idle")
		table.add("ann", "streaming")
		release, err := table.hold(ctx, "ann", "streaming")
		testkit.Must(t, err)

		time.Sleep(2 * sessionIdle)
		testkit.Equal(t, forgotten.String(), "idle ")
		release()
		time.Sleep(2 * sessionIdle)
		testkit.Equal(t, forgotten.String(), "idle streaming ")
		testkit.Equal(t, table.size(), 0)
	})
}

func TestAQuietStreamIsKeptAlive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := httptest.NewRecorder()
		w := newEventWriter(client, nil)
		w.Header().Set("Content-Type", "text/event-stream")
		w.Flush()
		time.Sleep(2*keepAliveEvery + time.Second)
		w.finish()
		time.Sleep(time.Hour)
		testkit.Equal(t, client.Body.String(), ": keep-alive\n\n: keep-alive\n\n")
	})
}
