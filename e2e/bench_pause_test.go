package e2e

import (
	"net"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"testing"
	"time"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

// BenchmarkPause calls a site as a model does: over TLS, a round trip of 40 ms away, after thinking for 6 s.
// Each iteration is one call through each program, and each figure is the median.
func BenchmarkPause(b *testing.B) {
	server := httptest.NewTLSServer(benchHandler(10, 1<<10))
	b.Cleanup(server.Close)
	site := "https://" + farFrom(b, server.Listener.Addr().String(), 40*time.Millisecond)
	home := b.TempDir()
	env := []string{"SSL_CERT_FILE=" + WritePEM(b, "CERTIFICATE", server.Certificate().Raw)}
	writeConfig(b, home, "%s", sitesConfig(site, 1))
	programs := map[string]*process{"bridge": start(b, home, env, "serve")}
	if *rival != "" {
		programs["rival"] = launch(b, env, *rival, WriteText(b, filepath.Join(home, "openapi.json"), openAPI(site, 10)))
	}
	for _, p := range programs {
		p.Ask("initialize", InitializeParams)
		timeCall(b, p)
	}
	took := map[string][]float64{}
	for b.Loop() {
		time.Sleep(6 * time.Second)
		for name, p := range programs {
			took[name] = append(took[name], timeCall(b, p).Seconds()*1e3)
		}
	}
	b.ReportMetric(0, "ns/op")
	for name, times := range took {
		b.ReportMetric(median(times), name+"-call-ms")
	}
}

// farFrom returns an address that leads to another, as if over a network with this round trip.
func farFrom(b *testing.B, address string, roundTrip time.Duration) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(b, err)
	b.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			time.Sleep(roundTrip) // TCP's handshake
			far, err := net.Dial("tcp", address)
			if err != nil {
				return
			}
			go carryLate(far, near, roundTrip/2)
			go carryLate(near, far, roundTrip/2)
		}
	}()
	return listener.Addr().String()
}

// carryLate copies each packet after a delay, which the packets behind it wait out at the same time.
func carryLate(to, from net.Conn, delay time.Duration) {
	type packet struct {
		data []byte
		due  time.Time
	}
	underWay := make(chan packet, 100)
	defer close(underWay)
	go func() {
		for p := range underWay {
			time.Sleep(time.Until(p.due))
			_, _ = to.Write(p.data)
		}
		_ = to.Close()
	}()
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		underWay <- packet{slices.Clone(buffer[:n]), time.Now().Add(delay)}
	}
}
