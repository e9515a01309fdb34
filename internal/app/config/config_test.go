package config_test

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/app/config"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func save(t *testing.T, text string) string {
	t.Helper()
	return WriteText(t, filepath.Join(t.TempDir(), "config.yaml"), text)
}

const oneSite = `# a comment
tools: all
sites:
  blog:
    url: https://blog.example
    manifest: blog.json
    token: ${TOKEN}
    headers: {X-Price: "$5 or $${TOKEN}"}
    login:
      arguments:
        pin: 007
        password: ${TOKEN}
        remember: true
    allow: []
    rate_limit: 100/minute
    timeout: 5s
`

func TestLoadAsPeopleSaveIt(t *testing.T) {
	const token = "a: b # not YAML, and ${NOT} expanded again"
	t.Setenv("TOKEN", token)
	utf16 := "\xff\xfe"
	for _, c := range []byte(oneSite) {
		utf16 += string([]byte{c, 0})
	}
	asJSON := "{\n\t\"tools\": \"all\", \"sites\": {\"blog\": {\"url\": \"https:\\/\\/blog.example\"," +
		`"manifest": "blog.json", "token": "${TOKEN}", "headers": {"X-Price": "$5 or $${TOKEN}"},
		"login": {"arguments": {"pin": "007", "password": "${TOKEN}", "remember": true}},
		"allow": [], "rate_limit": "100/minute", "timeout": "5s"}}}`
	for _, text := range []string{oneSite, "\ufeff" + strings.ReplaceAll(oneSite, "\n", "  \r\n"),
		"---\n" + oneSite + "---\n", utf16, asJSON} {
		path := save(t, text)
		got, err := config.Load(path)
		Must(t, err)
		Equal(t, got, &config.Config{Tools: bridge.ToolsAll, Sites: []bridge.Site{{
			Name: "blog", URL: "https://blog.example", Manifest: filepath.Join(filepath.Dir(path), "blog.json"), Token: token,
			Headers: map[string]string{"X-Price": "$5 or ${TOKEN}"}, Allow: []string{},
			Login:     bridge.Login{Arguments: json.RawMessage(`{"pin":"007","password":"` + token + `","remember":true}`)},
			RateLimit: aura.RateLimit{Limit: 100, Window: time.Minute}, Timeout: 5 * time.Second,
		}}})
		Equal(t, config.Variables(path), []string{"TOKEN"})
	}
}

func TestEveryEscapeOfJSON(t *testing.T) {
	got, err := config.Load(save(t, `{"sites": {"a": {"url": "a.test", "token": "\/ \\/ \ud83d\ude00 \u00e9"}}}`))
	Must(t, err)
	Equal(t, got.Sites[0].Token, `/ \/ 😀 é`)
}

func TestSitesCanShareSettings(t *testing.T) {
	got, err := config.Load(save(t,
		"sites:\n  a: &careful {url: a.example, read_only: true}\n  b:\n    <<: *careful\n    url: b.example\n"))
	Must(t, err)
	Equal(t, got.Sites[1], bridge.Site{Name: "b", URL: "b.example", ReadOnly: true})
}

func TestErrorsNameTheFileLineAndKey(t *testing.T) {
	const site = "sites:\n  a:\n    url: a.example\n    "
	for text, want := range map[string]string{
		"\ntool: all":                         ":2: tool: unknown key",
		"audit: false":                        ":1: audit: must be a file, stderr or off",
		"server:\n  api_keys:\n  # ann: gone": ":2: server.api_keys: is empty, so every client would act as you",
		site + "allow:\n    # - read":         ":4: sites.a.allow: has no items",
		site + "deny: [*_post]\n#":            ":4: broken YAML or JSON: unknown anchor '_post' referenced; write a glob",
		"tools: some":                         ":1: tools: must be one of state, all, search",
		"- a":                                 ":1: the config: must be a mapping",
		"tools: all\nsites:\n\ta: b":          ":3: broken YAML or JSON: the line is indented with a tab",
		site + "token: x\n   deny: []\n#":     ":5: broken YAML",
		site + "headers: {A: ${B}}\n#": `:4: broken YAML or JSON: did not find expected ',' or '}'; inside { } or [ ], ` +
			`write "${NAME}" in quotes`,
		"{\n\"tools\": \"all\",\n\"audit\": \"off\"\n\"sites\": {}\n}": ":4: broken YAML or JSON",
		"tools: all\n---\nsites:":                                      ":2: a second YAML document",
		"sites:\n  a: x.test\n  a: y.test":                             ":3: sites.a: is given twice",
		"sites:\n  a b: x.test":                                        `:2: sites.a b: "a b" will not do`,
		"sites:\n  a: {token: x}":                                      ":2: sites.a: needs a url",
		site + "token: ${AURA_TEST_UNSET}": ":4: sites.a.token: the environment variable " +
			"AURA_TEST_UNSET is not set",
		site + `token: "s3cret\n"`:                     ":4: sites.a.token: must be one line",
		site + "timeout: 30":                           ":4: sites.a.timeout: must be a duration with its unit",
		site + "deny: delete_*":                        ":4: sites.a.deny: must be a list",
		site + "tls: {ca: absent.pem}":                 ":4: sites.a.tls.ca: ",
		site + "login: {arguments: &x {a: *x}}":        ":4: sites.a.login.arguments.a",
		"server: {redis: 'redis://h', secret: s3cret}": ":1: server: redis needs a secret of at least 16",
		"server:\n  api_keys: {a: s3cret, b: s3cret}":  ":2: server.api_keys.b: another user has the same key",
	} {
		path := save(t, text)
		_, err := config.Load(path)
		Contains(t, err, path+want)
		Lacks(t, err, "s3cret")
	}
}

func TestOneSiteNeedsNoVariableOfAnother(t *testing.T) {
	const text = "sites:\n  a: {url: a.test, token: '${AURA_TEST_UNSET}'}\n  b: b.test\nserver: {secret: '${AURA_TEST_UNSET}'}\n"
	path := save(t, text)
	got, err := config.LoadSite(path, "b")
	Must(t, err)
	Equal(t, got.Sites, []bridge.Site{{Name: "b", URL: "b.test"}})
	_, err = config.LoadSite(path, "a")
	Contains(t, err, "AURA_TEST_UNSET is not set")
	Must(t, config.Check(path))
	Contains(t, config.Check(save(t, text+"tool: all")), "unknown key")
}

func TestAddOnlyInsertsText(t *testing.T) {
	for before, want := range map[string]string{
		"":                     "sites:\n  new: https://n.test\n",
		"# mine\ntools: all":   "# mine\ntools: all\nsites:\n  new: https://n.test\n",
		"sites: {} # none\n":   "sites: # none\n  new: https://n.test\n",
		"\ufeffsites:\r\n":     "\ufeffsites:\r\n  new: https://n.test\r\n",
		"sites: {a: a.test}\n": `sites: {"new": "https://n.test", a: a.test}` + "\n",
		`{"tools": "all"}`:     `{"sites": {"new": "https://n.test"}, "tools": "all"}`,
		"sites:\n    a: # first\n        url: ${UNSET}\n\n# about tools\ntools: all\n": "sites:\n    a: # first\n        url: " +
			"${UNSET}\n    new: https://n.test\n\n# about tools\ntools: all\n",
	} {
		path := save(t, before)
		Must(t, config.Add(path, bridge.Site{Name: "new", URL: "https://n.test"}, func() error { return nil }))
		Equal(t, ReadText(t, path), want)
	}
	for _, unfit := range []string{"sites: [", "sites: [a.test]\n", "just words"} {
		path := save(t, unfit)
		Contains(t, config.Add(path, bridge.Site{Name: "new", URL: "https://n.test"}, func() error { return nil }), path)
		Equal(t, ReadText(t, path), unfit)
	}
}

func TestFollowReportsEachChangeOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var seen Buffer
		path := save(t, "")
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go config.Follow(ctx, path, func(c *config.Config, err error) {
			if err != nil {
				c = &config.Config{Tools: "wrong"}
			}
			_, _ = fmt.Fprintf(&seen, "%s ", c.Tools)
		})
		for _, text := range []string{"tools: all", "tools: all", "tools: [", "tools: search"} {
			WriteText(t, path, text)
			time.Sleep(1500 * time.Millisecond)
		}
		Equal(t, seen.String(), "all wrong search ")
	})
}
