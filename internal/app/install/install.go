// Package install knows where assistants keep their MCP servers, and edits the one
// entry there that is the bridge's.
package install

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/app/userfile"
)

// EntryName is the bridge's name among a host's servers.
const EntryName = "aura"

// Host is an assistant that can start an MCP server.
type Host struct {
	Name string
	// Follows is set if the host lists tools again when told that they changed.
	Follows bool
	// Next says how to make the host notice the entry.
	Next string

	path   func(home, config string) string // nil if the host has a command for this
	format format
}

// format edits a config file's text. A nil entry removes the bridge's. old is the one that was there, if any.
type format func(text []byte, entry *Entry) (edited []byte, old *Entry, err error)

// Entry is how a host starts the bridge.
type Entry struct {
	Command string
	Args    []string
}

// entryOf reads what it can of an entry in JSON.
func entryOf(data []byte) *Entry {
	entry := new(Entry)
	_ = json.Unmarshal(data, entry)
	return entry
}

var all = []Host{
	{Name: "claude-desktop", Next: "Quit Claude Desktop and open it again.",
		path: claudeDesktopPath, format: jsonFormat("mcpServers", false)},
	{Name: "claude-code", Follows: true, Next: "Start a new Claude Code session; /mcp shows the tools."},
	{Name: "cursor", Next: "Restart Cursor.", path: inHome(".cursor", "mcp.json"), format: jsonFormat("mcpServers", false)},
	{Name: "vscode", Follows: true, Next: `In VS Code, run "MCP: List Servers" and start aura.`, format: jsonFormat("servers", true),
		path: func(_, config string) string { return filepath.Join(config, "Code", "User", "mcp.json") }},
	{Name: "gemini", Follows: true, Next: "Start Gemini CLI again; /mcp shows the tools.",
		path: inHome(".gemini", "settings.json"), format: jsonFormat("mcpServers", false)},
	{Name: "codex", Next: "Start Codex again; /mcp shows the tools.", format: editTOML,
		path: func(home, _ string) string {
			return filepath.Join(cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex")), "config.toml")
		}},
}

func inHome(parts ...string) func(home, _ string) string {
	return func(home, _ string) string { return filepath.Join(home, filepath.Join(parts...)) }
}

func claudeDesktopPath(_, config string) string {
	// The Microsoft Store build keeps a roaming folder of its own.
	if local := os.Getenv("LOCALAPPDATA"); local != "" {
		packaged := filepath.Join(local, "Packages", "Claude_pzs8sxrjxfjjc", "LocalCache", "Roaming")
		if _, err := os.Stat(filepath.Join(packaged, "Claude")); err == nil {
			config = packaged
		}
	}
	return filepath.Join(config, "Claude", "claude_desktop_config.json")
}

// Names lists the hosts.
func Names() []string {
	names := make([]string, len(all))
	for i, h := range all {
		names[i] = h.Name
	}
	return names
}

// Named finds a host.
func Named(name string) (Host, error) {
	if i := slices.Index(Names(), name); i >= 0 {
		return all[i], nil
	}
	return Host{}, fmt.Errorf("%q is not a known host; the hosts are %s", name, strings.Join(Names(), ", "))
}

// Commands returns the command lines that set or remove the entry, for a host
// that is configured that way, or nil. Only the last must succeed.
func (h Host) Commands(entry *Entry) [][]string {
	if h.path != nil {
		return nil
	}
	commands := [][]string{{"claude", "mcp", "remove", "--scope", "user", EntryName}}
	if entry == nil {
		return commands
	}
	return append(commands, slices.Concat([]string{"claude", "mcp", "add", "--scope", "user", EntryName, "--", entry.Command}, entry.Args))
}

// Path returns the host's config file.
func (h Host) Path() (string, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}
	config, err := os.UserConfigDir()
	return h.path(home, config), err
}

// Snippet returns a config file that holds just the entry.
func (h Host) Snippet(entry *Entry) ([]byte, error) {
	snippet, _, err := h.format(nil, entry)
	return snippet, err
}

// Change is what [Host.Write] did.
type Change struct {
	Made bool
	// Dropped holds the person's arguments that the new entry lacks.
	Dropped []string
	// Replaced is the path of a copy that later writes leave alone, if the old entry was another program's.
	Replaced string
}

// Write sets the entry in a config file or, if it is nil, removes it. What the
// person added to the entry, such as env and --read-only, stays. The old file is kept as path.bak.
func (h Host) Write(path string, entry *Entry) (change Change, err error) {
	change.Made, err = userfile.Edit(path, path+".bak", func(text []byte) ([]byte, error) {
		edited, err := h.edit(path, text, entry, &change)
		if err != nil {
			return nil, fmt.Errorf("%s was left as it is: %w", path, err)
		}
		return edited, nil
	})
	return change, err
}

// edit returns a file's new text, and notes in change what became of the old entry.
func (h Host) edit(path string, text []byte, entry *Entry, change *Change) ([]byte, error) {
	without, old, err := h.format(text, nil)
	if err != nil || entry == nil {
		return without, err
	}
	base := text
	switch {
	case old == nil:
	case len(old.Args) > 0 && old.Args[0] == "serve":
		entry, change.Dropped = h.keepFlags(*entry, old.Args[1:])
	default:
		change.Replaced = path + ".replaced"
		if old.Command == "" { // a remote server's keys would contradict a command
			base = without
		}
	}
	edited, _, err := h.format(base, entry)
	if err != nil || change.Replaced == "" {
		return edited, err
	}
	return edited, os.WriteFile(change.Replaced, text, 0o600)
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
