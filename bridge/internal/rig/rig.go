// Package rig runs a whole bridge for the tests of its parts.
package rig

import (
	"encoding/json"
	"io"
	"slices"
	"sync"
	"testing"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

// Rig is a running bridge, with its log and its audit records.
type Rig struct {
	*bridge.Bridge
	t   *testing.T
	Log Buffer
	// MayPanic allows an internal error in the log.
	MayPanic bool

	mu      sync.Mutex
	records []bridge.Record
}

// Serve starts a bridge to these sites.
func Serve(t *testing.T, sites ...bridge.Site) *Rig {
	t.Helper()
	return ServeWith(t, bridge.Options{Sites: sites})
}

// ServeWith starts a bridge, which is closed when the test ends.
func ServeWith(t *testing.T, opts bridge.Options) *Rig {
	t.Helper()
	r := &Rig{t: t}
	opts.Logger = r.Log.Logger()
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
		Lacks(t, &r.Log, TicketPrefix, "c0rrect")
		if !r.MayPanic {
			Lacks(t, &r.Log, "internal error")
		}
	})
	return r
}

// Audited returns the records so far.
func (r *Rig) Audited() []bridge.Record {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.records)
}

// Pipe serves a user over a pair of streams, and returns the client's ends.
func (r *Rig) Pipe(user string) (io.Reader, io.WriteCloser) {
	fromClient, toBridge := io.Pipe()
	fromBridge, toClient := io.Pipe()
	go func() {
		toClient.CloseWithError(r.ServeStdio(bridge.WithUser(r.t.Context(), user), fromClient, toClient))
	}()
	r.t.Cleanup(func() {
		_ = toBridge.Close()
		_ = toClient.Close()
	})
	return fromBridge, toBridge
}

// ConnectAs gives a user a client.
func (r *Rig) ConnectAs(user string, era Era, answer Answer) *Agent {
	r.t.Helper()
	out, in := r.Pipe(user)
	return Connect(r.t, transport.NewIO(out, in, nil), era, answer)
}

// Connect gives the owner a client that cannot elicit.
func (r *Rig) Connect() *Agent { return r.ConnectAs("", Legacy, nil) }

// SiteWith starts a site with these capabilities, and a client of a bridge to it.
func SiteWith(t *testing.T, caps ...Cap) (*Site, *Agent) {
	t.Helper()
	site := NewSite(t, Manifest("", caps...))
	return site, Serve(t, bridge.Site{URL: site.URL}).Connect()
}

// WithLogin is a site that the bridge signs in to by itself.
func WithLogin(site *Notebook, arguments string) bridge.Site {
	return bridge.Site{URL: site.URL, Login: bridge.Login{Arguments: json.RawMessage(arguments)}}
}

// InEachEra runs a test for each era of MCP.
func InEachEra(t *testing.T, test func(t *testing.T, era Era)) {
	t.Helper()
	for _, era := range Eras {
		t.Run(string(era), func(t *testing.T) { test(t, era) })
	}
}

// Wire gives a user a connection that takes raw JSON-RPC.
func (r *Rig) Wire(user string) *Wire {
	out, in := r.Pipe(user)
	return NewWire(r.t, out, in)
}

// ReadAndWrite is a read and a write at /it.
var ReadAndWrite = []Cap{{ID: "read", Route: "GET /it", Strings: "q"}, {ID: "write", Route: "POST /it", Strings: "text"}}

// DropPost needs consent.
var DropPost = Cap{ID: "drop", Route: "DELETE /posts/{id}", Strings: "id reason password", Action: `"encoding":"json"`}
