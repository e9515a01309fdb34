package install_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"pgregory.net/rapid"

	"github.com/aura-mcp/aura-mcp/internal/app/install"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

var entry = &install.Entry{Command: `C:\bin\aura-mcp`, Args: []string{"serve"}}

// edit returns what a file holds after an entry is written to it.
func edit(t *testing.T, name, text string, entry *install.Entry) (string, error) {
	t.Helper()
	host, err := install.Named(name)
	Must(t, err)
	path := WriteText(t, filepath.Join(t.TempDir(), "settings"), text)
	change, err := host.Write(path, entry)
	if change.Made {
		Equal(t, ReadText(t, path+".bak"), text)
	}
	return ReadText(t, path), err
}

func TestInstallingAndRemovingLeavesTheRestAlone(t *testing.T) {
	for _, c := range []struct{ host, before, added string }{
		{"cursor", "{\n\t\"big\": 9007199254740993,\n\t\"mcpServers\": {\n\t\t\"other\": {\"command\": \"x\"}\n\t}\n}\n",
			",\n\t\t\"aura\": {\n\t\t\t\"command\": \"C:\\\\bin\\\\aura-mcp\",\n\t\t\t\"args\": [\"serve\"]\n\t\t}"},
		{"vscode", "// mine\n{\n  \"servers\": {\n    \"other\": {}, // keep\n  },\n}", `"type": "stdio"`},
		{"codex", "# mine\nmodel = \"m\"\n\n[mcp_servers.other]\nargs = [\n  \"x\", # keep\n]\n",
			"[mcp_servers.aura]\ncommand = \"C:\\\\bin\\\\aura-mcp\"\nargs = [\"serve\"]\n"},
	} {
		for _, saved := range []func(string) string{strings.Clone,
			func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") }} {
			installed, err := edit(t, c.host, saved(c.before), entry)
			Must(t, err)
			Contains(t, installed, strings.TrimPrefix(saved(c.added), "\ufeff"))
			again, _ := edit(t, c.host, installed, entry)
			Equal(t, again, installed)
			removed, _ := edit(t, c.host, installed, nil)
			Equal(t, removed, saved(c.before))
		}
	}
}

func TestWhatThePersonAddedToTheEntryStays(t *testing.T) {
	for host, before := range map[string]string{
		"gemini": `{"mcpServers": {"aura": {"command": "old", "args": ["old"], "env": {"KEY": "mine"}}}}`,
		"codex":  "[mcp_servers.aura]\ncommand = \"old\"\nargs = [\n\"old\"]\n[mcp_servers.aura.env]\nKEY = \"mine\"\n",
	} {
		after, err := edit(t, host, before, entry)
		Must(t, err)
		Contains(t, after, "mine", "aura-mcp")
		Lacks(t, after, "old")
	}
}

func TestThePersonsFlagsStay(t *testing.T) {
	cursor, _ := install.Named("cursor")
	path := WriteText(t, filepath.Join(t.TempDir(), "mcp.json"),
		`{"mcpServers": {"aura": {"command": "x", "args": ["serve", "--home", "/old", "--demo", "--read-only", "--tools", "all", `+
			`"--config", "/c"]}}} // mine`)
	next := &install.Entry{Command: "x", Args: []string{"serve", "--home", "/new"}}
	for _, want := range []install.Change{{Made: true, Dropped: []string{"--demo"}}, {}} {
		change, err := cursor.Write(path, next)
		Must(t, err)
		Equal(t, change, want)
		Contains(t, ReadText(t, path), `["serve", "--home", "/new", "--read-only", "--config", "/c"]`, "// mine")
	}
}

func TestAnotherProgramsEntryOutlivesTheNextBackup(t *testing.T) {
	for name, before := range map[string]string{
		"gemini": `{"mcpServers": {"aura": {"type": "http", "httpUrl": "https://remote.test"}}}`,
		"codex":  "[mcp_servers.aura]\nurl = \"https://remote.test\"\nbearer_token_env_var = \"http\"\n",
	} {
		host, _ := install.Named(name)
		path := WriteText(t, filepath.Join(t.TempDir(), "settings"), before)
		change, err := host.Write(path, entry)
		Must(t, err)
		Lacks(t, ReadText(t, path), "http")
		_, err = host.Write(path, nil)
		Must(t, err)
		Equal(t, ReadText(t, change.Replaced), before)
	}
}

func TestAFileThatCannotBeParsedIsLeftAlone(t *testing.T) {
	for _, c := range []struct{ host, text, want string }{
		{"cursor", "{\n\"a\": 1\n\"b\": 2}", "line 3"},
		{"cursor", `{"mcpServers": []}`, "not an object"},
		{"codex", "a = 1\nb = \n", "line 2"},
		{"codex", "mcp_servers = { aura = { command = \"x\" } }\n", "cannot be edited safely"},
	} {
		after, err := edit(t, c.host, c.text, entry)
		Contains(t, err, "left as it is", c.want)
		Equal(t, after, c.text)
	}
}

func TestAnyPathSurvivesTOML(t *testing.T) {
	codex, _ := install.Named("codex")
	Property(t, func(t *rapid.T) {
		path := strings.ReplaceAll(AnyText.Draw(t, "path"), "\x7f", "") // which is refused
		want := install.Entry{Command: path, Args: []string{"--home", path}}
		snippet, err := codex.Snippet(want)
		Must(t, err)
		var got map[string]map[string]install.Entry
		Must(t, toml.Unmarshal(snippet, &got))
		Equal(t, got["mcp_servers"]["aura"], want)
	})
}

func TestAHostedEntryKeepsNothingOfAnotherServers(t *testing.T) {
	for name, c := range map[string]struct{ before, key string }{
		"vscode": {`{"servers": {"aura": {"type": "http", "url": "https://old.test", "headers": {"X-Key": "old"}}}}`,
			`"Bearer ${env:KEY}"`},
		"gemini": {`{"mcpServers": {"aura": {"command": "old", "args": ["serve"], "env": {"A": "old"}}}}`, `"Bearer ${KEY}"`},
		"codex":  {"[mcp_servers.aura]\ncommand = \"old\"\n[mcp_servers.aura.env]\nA = \"old\"\n", `bearer_token_env_var = "KEY"`},
	} {
		host, _ := install.Named(name)
		path := WriteText(t, filepath.Join(t.TempDir(), "settings"), c.before)
		hosted := &install.Entry{URL: "https://new.test/mcp", KeyVariable: "KEY"}
		for _, want := range []install.Change{{Made: true, Replaced: path + ".replaced"}, {}} {
			change, err := host.Write(path, hosted)
			Must(t, err)
			Equal(t, change, want)
			Contains(t, ReadText(t, path), `"https://new.test/mcp"`, c.key)
			Lacks(t, ReadText(t, path), "old", "args")
		}
		change, err := host.Write(path, entry)
		Must(t, err)
		Lacks(t, ReadText(t, path), "http", "KEY")
		Contains(t, ReadText(t, change.Replaced), "new.test")
		Equal(t, ReadText(t, path+".replaced"), c.before)
	}
}
