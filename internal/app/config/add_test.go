package config_test

import (
	"errors"
	"testing"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/app/config"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestAddWritesASiteWithSettings(t *testing.T) {
	entry := bridge.Site{Name: "new", URL: "https://n.test", Manifest: "https://n.test/${x}", Tools: bridge.ToolsSearch,
		SendToken: aura.SendToken{Header: "Authorization", Prefix: "Token"}}
	for before, want := range map[string]string{
		"sites:\n    old: o.test\n": "sites:\n    old: o.test\n    new:\n      url: https://n.test\n      manifest: " +
			"https://n.test/$${x}\n" +
			"      tools: search\n      send_token: {header: Authorization, prefix: Token}\n",
		`{"sites": {}}`: `{"sites": {"new": {"url": "https://n.test", "manifest": "https://n.test/$${x}", "tools": "search", ` +
			`"send_token": {"header": "Authorization", "prefix": "Token"}}}}` + "\n",
	} {
		path := save(t, before)
		Contains(t, config.Add(path, entry, func() error { return errors.New("not ready") }), "not ready")
		Equal(t, ReadText(t, path), before)
		Must(t, config.Add(path, entry, func() error { return nil }))
		Equal(t, ReadText(t, path), want)
		c, err := config.LoadSite(path, "new")
		Must(t, err)
		Equal(t, c.Sites[0].Manifest, entry.Manifest)
	}
}
