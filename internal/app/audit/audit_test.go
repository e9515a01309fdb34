package audit_test

import (
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/app/audit"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestALineIsOneLine(t *testing.T) {
	var out Buffer
	audit.Stream(&out, nil).Write(bridge.Record{
		Time: time.Unix(0, 0), Site: "blog", Capability: "a\n\"b", Status: 200,
		Duration: 1500 * time.Microsecond, RequestID: "r", Outcome: "ok",
	})
	Equal(t, out.String(), `{"time":"1970-01-01T00:00:00Z","user":"local","site":"blog","capability":"a\n\"b","status":200,`+
		`"duration_ms":1.5,"request_id":"r","outcome":"ok"}`+"\n")
}

func TestTwoWritersLoseNoLineToRotation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := WriteText(t, filepath.Join(t.TempDir(), "audit.jsonl"), strings.Repeat(" ", 16<<20-5000))
		Together(2, func(int) {
			log, err := audit.Open(path, new(Buffer).Logger())
			Must(t, err)
			for range 100 {
				log.Write(bridge.Record{})
				time.Sleep(100 * time.Millisecond)
			}
			Must(t, log.Close())
		})
		current := ReadText(t, path)
		Equal(t, strings.Count(ReadText(t, path+".1")+current, "}\n"), 200)
		Equal(t, strings.HasPrefix(current, `{"time"`), true)
	})
}
