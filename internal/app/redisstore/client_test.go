package redisstore

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestANodesCertificateIsForItsOwnNameOrTheFirstHosts(t *testing.T) {
	node := httptest.NewUnstartedServer(nil) // its certificate is for example.com and 127.0.0.1
	node.Config.ErrorLog = log.New(io.Discard, "", 0)
	node.StartTLS()
	defer node.Close()
	roots := x509.NewCertPool()
	roots.AddCert(node.Certificate())
	for names, want := range map[[2]string]bool{
		{"sentinel.test", "127.0.0.1"}: true, {"example.com", "localhost"}: true, {"sentinel.test", "localhost"}: false,
	} {
		dial := dialerForNodes(&tls.Config{ServerName: names[0], RootCAs: roots})
		conn, err := dial(t.Context(), "tcp", strings.Replace(node.Listener.Addr().String(), "127.0.0.1", names[1], 1))
		testkit.Equal(t, err == nil && conn.Close() == nil, want)
	}
}
