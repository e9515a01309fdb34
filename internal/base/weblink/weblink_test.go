package weblink_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/internal/base/weblink"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestFind(t *testing.T) {
	from := &url.URL{Scheme: "https", Host: "site.test", Path: "/posts"}
	for header, want := range map[string]string{
		`<a>; rel=prev, <b>; REL="first Next", <c>;rel=next`:                            "b c",
		`<a>; title="a \"<b>\" c"; rel=prev, <d>; title="\\"; rel=next`:                 "d",
		`<a>; title="; rel=next"; rel=prev`:                                             "",
		`<a>; rel=prev; rel=next`:                                                       "",
		`<a>; rel=next; anchor="/users", <b>; rel=next; anchor="#comments"`:             "",
		`<a>; anchor="https://site.test/posts"; rel=next, <b>; anchor=""; rel = "next"`: "a b",
	} {
		Equal(t, strings.Join(weblink.Find(from, []string{header}, "next"), " "), want)
	}
}
