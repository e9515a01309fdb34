// Package install knows where assistants keep their MCP servers, and edits the one
// entry there that is the bridge's.
package install

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/app/userfile"
	"github.com/aura-mcp/aura-mcp/internal/base/atomicfile"
)

// EntryName is the bridge's name among a host's servers.
const EntryName = "aura"

// Entry is how a host reaches the bridge: by starting Command, or at URL.
type Entry struct {
	Command string
	Args    []string

	URL string
	// KeyVariable names the environment variable that holds the API key for URL, if there is one.
	KeyVariable string
}

// field is a member of an entry. Its value is a string, a []string or a []field.
type field struct {
	name  string
	value any
}

// format sets fields of the entry in a config file's text, or with none, removes the entry. old is the one that was there, if any.
type format func(text []byte, fields []field) (edited []byte, old *oldEntry, err error)

// oldEntry is what can be read of an entry that a file already has.
type oldEntry struct {
	Entry
	Env     map[string]json.RawMessage
	EnvVars []string `json:"env_vars"` // which Codex passes on from its own environment
}

func readEntry(data []byte) *oldEntry {
	entry := new(oldEntry)
	_ = json.Unmarshal(data, entry) // another program's may have any shape
	return entry
}

// Check refuses an entry that the host's file cannot hold.
func (h Host) Check(entry Entry) error {
	if entry.URL != "" && h.remote == nil {
		return fmt.Errorf("the file of %s holds only local servers; add %s as a custom connector in its settings", h.Name, entry.URL)
	}
	return nil
}

func (h Host) fields(entry Entry) []field {
	if entry.URL != "" {
		return h.remote(entry)
	}
	return slices.Concat(h.local, []field{{"command", entry.Command}, {"args", entry.Args}})
}

// Command returns the host's own command line that makes the entry, or nil if it has none.
// Such a command cannot change an entry, so [Host.Write] does that.
func (h Host) Command(entry Entry) []string {
	if h.command == nil {
		return nil
	}
	return h.command(entry)
}

// HasEntry reports whether a config file has the bridge's entry.
func (h Host) HasEntry(path string) (found bool, err error) {
	_, err = userfile.Edit(path, "", func(text []byte) ([]byte, error) {
		_, old, err := h.format(text, nil)
		found = old != nil
		return text, leftAlone(path, err)
	})
	return found, err
}

func leftAlone(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s was left as it is: %w", path, err)
}

// Snippet returns a config file that holds just the entry.
func (h Host) Snippet(entry Entry) ([]byte, error) {
	snippet, _, err := h.format(nil, h.fields(entry))
	return snippet, err
}

// Change is what [Host.Write] did.
type Change struct {
	Made bool
	// Dropped holds the person's arguments that the new entry lacks.
	Dropped []string
	// Replaced is the path of a copy that later writes leave alone, if the old entry was for another server.
	Replaced string
	// Variables names the environment variables that the entry gives the bridge.
	Variables []string
}

// Write sets the entry in a config file or, if it is nil, removes it. What the
// person added to the entry, such as env and --read-only, stays. The old file is kept as path.bak.
func (h Host) Write(path string, entry *Entry) (change Change, err error) {
	change.Made, err = userfile.Edit(path, path+".bak", func(text []byte) ([]byte, error) {
		edited, err := h.edit(path, text, entry, &change)
		return edited, leftAlone(path, err)
	})
	return change, err
}

// edit returns a file's new text, and notes in change what became of the old entry.
func (h Host) edit(path string, text []byte, entry *Entry, change *Change) ([]byte, error) {
	without, old, err := h.format(text, nil)
	if err != nil || entry == nil {
		return without, err
	}
	base, replacing := text, false
	switch {
	case old == nil || entry.URL != "" && entry.URL == old.URL:
	case entry.URL != "" || old.Command == "": // a url and a command contradict each other, and a header may hold another server's key
		base, replacing = without, true
	default:
		change.Variables = append(slices.Sorted(maps.Keys(old.Env)), old.EnvVars...)
		replacing = len(old.Args) == 0 || old.Args[0] != "serve"
		if !replacing {
			entry, change.Dropped = h.keepFlags(*entry, old.Args[1:])
		}
	}
	edited, _, err := h.format(base, h.fields(*entry))
	if err == nil && replacing {
		change.Replaced, err = keepCopy(path+".replaced", text)
	}
	return edited, err
}

// keepCopy writes text to a path or, if that is taken, to the first free one of path.2, path.3 and so on.
func keepCopy(path string, text []byte) (string, error) {
	return atomicfile.WriteNew(func(nth int) string {
		if nth == 1 {
			return path
		}
		return fmt.Sprint(path, ".", nth)
	}, text)
}

// keepFlags carries the flags of an old entry over to a new one. URLs and --demo would be served in place of the config.
func (h Host) keepFlags(entry Entry, old []string) (_ *Entry, dropped []string) {
	for len(old) > 0 {
		flag := old[:1]
		if slices.Contains([]string{"--home", "--config", "--tools"}, old[0]) && len(old) > 1 {
			flag = old[:2]
		}
		old = old[len(flag):]
		switch name, _, _ := strings.Cut(flag[0], "="); {
		case !strings.HasPrefix(name, "-") || name == "--demo":
			dropped = append(dropped, flag...)
		case slices.Equal(flag, []string{"--tools", "all"}) && !h.Follows: // an earlier install put it there
		case name == "--tools" || !slices.Contains(entry.Args, name):
			entry.Args = slices.Concat(entry.Args, flag)
		}
	}
	return &entry, dropped
}
