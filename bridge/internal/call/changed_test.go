package call_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestAFileThatChangesDuringItsUploadNeverArrivesWhole(t *testing.T) {
	const size = 64 << 20 // more than the sockets hold
	folder := t.TempDir()
	file, err := os.Create(filepath.Join(folder, "big"))
	Must(t, err)
	defer func() { _ = file.Close() }()
	Must(t, file.Truncate(size))
	arrived := make(chan error, 1)
	site := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = file.WriteAt([]byte("other"), size-5)
		_, err := io.Copy(io.Discard, r.Body)
		arrived <- err
	}))
	defer site.Close()
	manifest := WriteText(t, filepath.Join(t.TempDir(), "aura.json"), strings.Replace(Manifest("", Cap{
		ID: "upload", Route: "POST /files", Action: `"encoding":"multipart"`,
		Schema: `{"type":"object","properties":{"file":{"type":"string","format":"binary"}}}`,
	}), `"capabilities":`, `"capabilities":{},"x-capabilities":`, 1))
	r := Serve(t, bridge.Site{URL: site.URL, Manifest: manifest, Files: folder, Confirm: []string{"upload"}})
	Contains(t, r.ConnectAs("", Legacy, Yes).Fails("invalid_arguments", "upload", `{"file":{"path":"big"}}`).Error, "broken off")
	Equal(t, <-arrived, io.ErrUnexpectedEOF)
}
