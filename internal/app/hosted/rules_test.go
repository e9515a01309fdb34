package hosted_test

import (
	"testing"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/app/config"
	"github.com/aura-mcp/aura-mcp/internal/app/hosted"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestNewRefusesToLetOneUserActAsAnother(t *testing.T) {
	site := NewSite(t, Manifest("")).URL
	for want, opts := range map[string]hosted.Options{
		"anyone who reached :8080": {Listen: ":8080"},
		"has files":                {Server: keyed("ann"), Bridge: bridge.Options{Sites: []bridge.Site{{URL: site, Files: t.TempDir()}}}},
		"every user would act":     {Server: keyed("ann"), Bridge: bridge.Options{Sites: []bridge.Site{{URL: site, Token: "the owner's"}}}},
	} {
		opts.Log = new(Buffer).Logger()
		_, err := hosted.New(t.Context(), opts)
		Contains(t, err, want)
	}
}

func TestAServerThatHasHadUsersKeepsToTheirRules(t *testing.T) {
	site := NewSite(t, Manifest("")).URL
	server, owners := host(t, site, config.Server{}).server, []bridge.Site{{URL: site, Token: "the owner's"}}
	Must(t, server.SetSites(owners))
	server.SetAPIKeys(keyed("ann").APIKeys)
	server.SetAPIKeys(nil)
	Contains(t, server.SetSites(owners), "every user would act")
}
