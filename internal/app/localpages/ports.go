package localpages

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/aura-mcp/aura-mcp/internal/base/atomicfile"
)

const (
	portVersion = 1
	// linkLife is how long after its last use a port may have an open link. A note runs on for spare, so that few are written.
	linkLife, spare = 10 * time.Minute, time.Minute
)

// ports is a folder with a note for each port that links lead to. A note's name is the port's number.
type ports string

// portNote is the stored format.
type portNote struct {
	Version int       `json:"version"`
	Until   time.Time `json:"until"`
}

func (p ports) remember(port string, until time.Time) error {
	if err := os.MkdirAll(string(p), 0o700); err != nil {
		return err
	}
	note, err := json.Marshal(portNote{portVersion, until.UTC()})
	if err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(string(p), port), note)
}

// inUse returns the ports that may have open links, and forgets the others.
func (p ports) inUse() (found []string) {
	entries, _ := os.ReadDir(string(p)) // there is no folder before the first link
	for _, entry := range entries {
		path := filepath.Join(string(p), entry.Name())
		data, _ := os.ReadFile(path)
		var note portNote
		switch {
		case json.Unmarshal(data, &note) != nil || note.Version != portVersion:
		case time.Now().Before(note.Until):
			found = append(found, entry.Name())
		default:
			_ = os.Remove(path)
		}
	}
	return found
}
