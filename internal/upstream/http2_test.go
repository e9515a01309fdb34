package upstream

import (
	"crypto/tls"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

// After a stream is reset, Go's transport would send the write again on each of its other connections.
func TestAWriteIsSentOnceOverHTTP2(t *testing.T) {
	const connections = 3
	var writes atomic.Int32
	var allOpen sync.WaitGroup
	allOpen.Add(connections)
	ready := make(chan struct{}, connections)
	serve := func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
		_, _ = io.ReadFull(conn, make([]byte, len(http2.ClientPreface)))
		frames := http2.NewFramer(conn, conn)
		frames.ReadMetaHeaders = hpack.NewDecoder(4096, nil)
		_ = frames.WriteSettings(http2.Setting{ID: http2.SettingMaxConcurrentStreams, Val: 1})
		var reading uint32
		for acknowledged := false; ; {
			frame, err := frames.ReadFrame()
			if err != nil {
				return
			}
			switch frame := frame.(type) {
			case *http2.SettingsFrame:
				acknowledged = acknowledged || frame.IsAck()
			case *http2.MetaHeadersFrame:
				if frame.PseudoValue("method") == http.MethodGet {
					reading = frame.StreamID
				} else {
					writes.Add(1)
					_ = frames.WriteRSTStream(frame.StreamID, http2.ErrCodeProtocol)
				}
			}
			if reading != 0 && acknowledged { // the client knows that this connection is full
				ready <- struct{}{}
				allOpen.Done()
				allOpen.Wait()
				const status204 = 0x89 // in HPACK's static table
				_ = frames.WriteHeaders(http2.HeadersFrameParam{StreamID: reading,
					BlockFragment: []byte{status204}, EndHeaders: true, EndStream: true})
				reading = 0
			}
		}
	}
	site := httptest.NewUnstartedServer(nil)
	site.TLS = &tls.Config{NextProtos: []string{"h2"}}
	site.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){"h2": serve}
	site.StartTLS()
	defer site.Close()
	defer site.CloseClientConnections()
	c := newClient(t, Options{})
	c.writes.TLSClientConfig.RootCAs = site.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs

	var reads sync.WaitGroup
	for range connections {
		reads.Go(func() { _, _ = do(t, c, "GET", site.URL) })
		<-ready
	}
	reads.Wait()
	_, fault := do(t, c, "POST", site.URL)
	Equal(t, *fault, Error{Sent: true, Lost: true, Cause: errResend})
	Equal(t, writes.Load(), 1)
}
