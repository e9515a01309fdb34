package upstream

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func read(t *testing.T, c *Client, address string) (*Reply, *Error) {
	call := newCall("GET", address)
	call.Read = true
	return send(t.Context(), t, c, call)
}

func TestAReadTakesAnOldConnectionAndAWriteOnlyAFreshOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var dials atomic.Int32
		c := pipeClient(t, Respond(200, ""))
		dial := c.reads.DialContext
		c.reads.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			dials.Add(1)
			return dial(ctx, network, address)
		}
		c.writes.DialContext = c.reads.DialContext
		for i, step := range []struct {
			pause     time.Duration
			isRead    bool
			wantDials int32
		}{
			{0, true, 1}, {89 * time.Second, true, 1}, {5 * time.Second, false, 2}, {3 * time.Second, false, 2},
			{4500 * time.Millisecond, false, 3}, {0, true, 3}, {91 * time.Second, true, 4},
		} {
			time.Sleep(step.pause)
			call := newCall("POST", piped)
			call.Read = step.isRead
			_, fault := send(t.Context(), t, c, call)
			Equal(t, fmt.Sprint(i, fault == nil, dials.Load()), fmt.Sprint(i, true, step.wantDials))
		}
	})
}

func TestAfterALostReadNoOtherOldConnectionIsTried(t *testing.T) {
	var all sync.WaitGroup
	all.Add(3)
	var seen sync.Map
	site := NewSite(t, "")
	site.Handle("/open", func(_ http.ResponseWriter, r *http.Request) {
		seen.Store(r.RemoteAddr, true)
		all.Done()
		all.Wait()
	})
	site.Handle("/later", func(w http.ResponseWriter, r *http.Request) {
		if _, old := seen.Load(r.RemoteAddr); old {
			Drop(w, r)
		}
	})
	c := newClient(t, Options{})
	Together(3, func(int) { _, _ = read(t, c, site.URL+"/open") })
	_, fault := read(t, c, site.URL+"/later")
	Equal(t, fault.Lost, true)
	_, fault = read(t, c, site.URL+"/later")
	Equal(t, fault, nil)
}

func TestATLSSessionIsResumedAtTheSiteAndNowhereElse(t *testing.T) {
	site := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = fmt.Fprint(w, r.TLS.DidResume) }))
	defer site.Close()
	c := newClient(t, Options{CA: WritePEM(t, "CERTIFICATE", site.Certificate().Raw)})
	first, _ := read(t, c, site.URL)
	second, _ := do(t, c, "POST", site.URL)
	Equal(t, string(first.Body)+" "+string(second.Body), "false true")
	elsewhere, err := c.getBare(t.Context(), first.URL, zoneOf(site.Listener.Addr().(*net.TCPAddr).AddrPort().Addr()))
	Must(t, err)
	Must(t, elsewhere.Body.Close())
	Equal(t, elsewhere.TLS.DidResume, false)
}
