package bridge_test

import (
	"encoding/json"
	"io"
	"slices"
	"sync"
	"testing"

	"github.com/mark3labs/mcp-go/client/transport"
	"go.uber.org/goleak"

	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig is a running bridge, with its log and its audit records.
type rig struct {
	*bridge.Bridge
	t   *testing.T
	log Buffer

	mu      sync.Mutex
	records []bridge.Record
}

func serve(t *testing.T, sites ...bridge.Site) *rig {
	t.Helper()
	return serveWith(t, bridge.Options{Sites: sites})
}

func serveWith(t *testing.T, opts bridge.Options) *rig {
	t.Helper()
	r := &rig{t: t}
	opts.Logger = r.log.Logger()
	opts.OnCall = func(record bridge.Record) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.records = append(r.records, record)
	}
	var err error
	r.Bridge, err = bridge.New(opts)
	Must(t, err)
	t.Cleanup(func() {
		r.Close()
		Lacks(t, &r.log, "internal error", TicketPrefix, "c0rrect")
	})
	return r
}

func (r *rig) audited() []bridge.Record {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.records)
}

// pipe serves a user over a pair of streams, and returns the client's ends.
func (r *rig) pipe(user string) (io.Reader, io.WriteCloser) {
	fromClient, toBridge := io.Pipe()
	fromBridge, toClient := io.Pipe()
	go func() {
		toClient.CloseWithError(r.ServeStdio(bridge.WithUser(r.t.Context(), user), fromClient, toClient))
	}()
	r.t.Cleanup(func() { _, _ = toBridge.Close(), toClient.Close() })
	return fromBridge, toBridge
}

func (r *rig) connectAs(user string, era Era, answer Answer) *Agent {
	r.t.Helper()
	out, in := r.pipe(user)
	return Connect(r.t, transport.NewIO(out, in, nil), era, answer)
}

// connect gives the owner a client that cannot elicit.
func (r *rig) connect() *Agent { return r.connectAs("", Legacy, nil) }

// siteWith starts a site with these capabilities, and a client of a bridge to it.
func siteWith(t *testing.T, caps ...Cap) (*Site, *Agent) {
	t.Helper()
	site := NewSite(t, Manifest("", caps...))
	return site, serve(t, bridge.Site{URL: site.URL}).connect()
}

func withLogin(site *Notebook, arguments string) bridge.Site {
	return bridge.Site{URL: site.URL, Login: bridge.Login{Arguments: json.RawMessage(arguments)}}
}

func inEachEra(t *testing.T, test func(t *testing.T, era Era)) {
	t.Helper()
	for _, era := range Eras {
		t.Run(string(era), func(t *testing.T) { test(t, era) })
	}
}
