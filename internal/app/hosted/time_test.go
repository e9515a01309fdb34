package hosted

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/aura-mcp/aura-mcp/internal/app/config"
	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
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
		release, err := table.use(ctx, "ann", "streaming")
		testkit.Must(t, err)

		time.Sleep(2 * sessionIdle)
		testkit.Equal(t, forgotten.String(), "idle ")
		release()
		time.Sleep(2 * sessionIdle)
		testkit.Equal(t, forgotten.String(), "idle streaming ")
		testkit.Equal(t, table.room.InUse(), 0)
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

// answering is a transport that answers every request with one JSON document.
type answering struct{ document atomic.Pointer[string] }

func (a *answering) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(*a.document.Load()))}, nil
}

func TestAWithdrawnKeyIsNotTrustedAfterAQuietSpell(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const id = "https://id.test"
		public, private, _ := ed25519.GenerateKey(nil)
		key, _ := json.Marshal(jose.JSONWebKey{Key: public})
		signer, _ := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: private}, nil)
		token, _ := jwt.Signed(signer).Claims(jwt.Claims{Issuer: id, Subject: "ann", Audience: []string{"us"},
			Expiry: jwt.NewNumericDate(time.Now().Add(time.Hour))}).Serialize()
		log := new(testkit.Buffer).Logger()
		group := tasks.NewGroup(log)
		defer group.Close()
		i, published := newIssuer(config.OAuth{Issuer: id, Audience: "us"}, group, log), new(answering)
		i.client.Transport = published
		publish := func(keys []byte) {
			published.document.Store(new(fmt.Sprintf(`{"issuer":%q,"jwks_uri":%[1]q,"keys":[%s]}`, id, keys)))
		}

		publish(key)
		_, err := i.verify(t.Context(), token)
		testkit.Must(t, err)
		publish(nil)
		time.Sleep(keyLife)
		_, err = i.verify(t.Context(), token)
		testkit.Contains(t, err, "not signed by the issuer")
	})
}
