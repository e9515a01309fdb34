package source

import (
	"testing"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestAddressesAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]string{
		"blog.example":                                "https://blog.example blog",
		"localhost:3000/":                             "http://localhost:3000 localhost_3000",
		"[::1]:8080":                                  "http://[::1]:8080 localhost_8080",
		"HTTPS://WWW.Shop.Acme.example:443/":          "https://www.shop.acme.example shop_acme",
		"blog.example/.well-known/aura.json":          "https://blog.example blog",
		"blog.example/posts/3?from=http://x.test#top": "https://blog.example/posts/3 blog",
	} {
		u, err := ParseSite(" " + typed + "\n")
		Must(t, err)
		Equal(t, u.String()+" "+SiteName(u), want)
	}
	for typed, want := range map[string]string{"ftp://blog.example": "not an http",
		"": "not a site's address", "https://me:hunter2@blog.example": "must not hold"} {
		_, err := ParseSite(typed)
		Contains(t, err, want)
		Lacks(t, err, "hunter2")
	}
}
