package install

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Host is an assistant that can use an MCP server.
type Host struct {
	Name string
	// Follows is set if the host lists tools again when told that they changed.
	Follows bool
	// OneCopy is set if the host can show a model both a result's text and its structuredContent.
	OneCopy bool
	// Next says how to make the host notice the entry.
	Next string

	path   func(home, config string) string
	format format
	// local starts the entry of a bridge that the host runs.
	local []field
	// remote makes the entry of a hosted bridge. It is nil if the host's file cannot hold one.
	remote func(Entry) []field
	// command, if set, returns the host's own command line for making the entry.
	command func(Entry) []string
}

var all = []Host{{
	Name: "claude-desktop", Next: "Quit Claude Desktop and open it again.",
	path: claudeDesktopPath, format: jsonFormat("mcpServers"),
}, {
	Name: "claude-code", Follows: true, Next: "Start a new Claude Code session; /mcp shows the tools.",
	path: inHome("CLAUDE_CONFIG_DIR", ".claude.json"), format: jsonFormat("mcpServers"),
	remote: withHeader("${%s}"), command: claudeCommand,
}, {
	Name: "cursor", Next: "Restart Cursor.",
	path: inHome("", ".cursor", "mcp.json"), format: jsonFormat("mcpServers"), remote: withHeader("${env:%s}"),
}, {
	Name: "vscode", Follows: true, Next: `In VS Code, run "MCP: List Servers" and start aura.`,
	path:   func(_, config string) string { return filepath.Join(config, "Code", "User", "mcp.json") },
	format: jsonFormat("servers"), local: []field{{"type", "stdio"}}, remote: withHeader("${env:%s}"),
}, {
	Name: "gemini", Follows: true, OneCopy: true,
	Next: "Start Gemini CLI again in a folder that you trust, as it turns MCP servers off in any other; /mcp shows the tools.",
	path: inHome("GEMINI_CLI_HOME", ".gemini", "settings.json"), format: jsonFormat("mcpServers"), remote: withHeader("${%s}"),
}, {
	Name: "codex", OneCopy: true, Next: "Start Codex again; /mcp shows the tools.",
	path: codexPath, format: editTOML, remote: codexRemote,
}}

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

// Path returns the host's config file.
func (h Host) Path() (string, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}
	config, err := os.UserConfigDir()
	return h.path(home, config), err
}

// inHome is a path in the user's home, or in the folder that a variable puts in its place.
func inHome(variable string, parts ...string) func(home, _ string) string {
	return func(home, _ string) string {
		return filepath.Join(cmp.Or(os.Getenv(variable), home), filepath.Join(parts...))
	}
}

func codexPath(home, _ string) string {
	return filepath.Join(cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex")), "config.toml")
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

// withHeader is for a host that reads a variable in a header, where it is written in the given form.
func withHeader(reference string) func(Entry) []field {
	return func(e Entry) []field {
		fields := []field{{"type", "http"}, {"url", e.URL}}
		if e.KeyVariable == "" {
			return fields
		}
		return append(fields, field{"headers", []field{{"Authorization", "Bearer " + fmt.Sprintf(reference, e.KeyVariable)}}})
	}
}

func codexRemote(e Entry) []field {
	if e.KeyVariable == "" {
		return []field{{"url", e.URL}}
	}
	return []field{{"url", e.URL}, {"bearer_token_env_var", e.KeyVariable}}
}

func claudeCommand(e Entry) []string {
	add := []string{"claude", "mcp", "add", "--scope", "user"}
	switch {
	case e.URL == "":
		return slices.Concat(add, []string{EntryName, "--", e.Command}, e.Args)
	case e.KeyVariable == "":
		return append(add, "--transport", "http", EntryName, e.URL)
	}
	return append(add, "--transport", "http", EntryName, e.URL, "--header", "Authorization: Bearer ${"+e.KeyVariable+"}")
}
