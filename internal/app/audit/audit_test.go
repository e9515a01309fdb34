package audit_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"syscall"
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

func TestALineThatAnotherProcessLeftCutDoesNotSpoilTheNext(t *testing.T) {
	const cut = `{"time":"2026`
	path := WriteText(t, filepath.Join(t.TempDir(), "audit.jsonl"), cut)
	log, err := audit.Open(path, nil)
	Must(t, err)
	log.Write(bridge.Record{})
	log.Write(bridge.Record{})
	Must(t, log.Close())
	Equal(t, validLines(ReadText(t, path)), []bool{false, true, true})
}

// disk has room for so many more bytes.
type disk struct {
	Buffer
	room int
}

func (d *disk) Write(p []byte) (int, error) {
	n, _ := d.Buffer.Write(p[:min(len(p), d.room)])
	d.room -= n
	if n < len(p) {
		return n, syscall.ENOSPC
	}
	return n, nil
}

func TestAFullDiskCostsOneMessageAndNoLaterLine(t *testing.T) {
	var messages Buffer
	out := &disk{room: 20}
	log := audit.Stream(out, messages.Logger())
	log.Write(bridge.Record{})
	log.Write(bridge.Record{})
	out.room = 1000
	log.Write(bridge.Record{})
	Equal(t, validLines(out.String()), []bool{false, true})
	Equal(t, strings.Count(messages.String(), "cannot be written"), 1)
}

func validLines(text string) (valid []bool) {
	for line := range strings.Lines(text) {
		valid = append(valid, json.Valid([]byte(line)))
	}
	return valid
}
