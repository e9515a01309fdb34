package config_test

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v5"
	"go.yaml.in/yaml/v3"

	"github.com/aura-mcp/aura-mcp/internal/app/config"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

const schemaPath = "../../../docs/config.schema.json"

func TestTheSchemaAndTheManualHaveEveryKey(t *testing.T) {
	schema, err := jsondoc.Parse([]byte(ReadText(t, schemaPath)))
	Must(t, err)
	manual := ReadText(t, "../../../docs/config.md")
	for pointer, place := range map[string]string{
		"":                                   "%",
		"/definitions/site":                  "sites: {a: {%}}",
		"/definitions/site/properties/login": "sites: {a: {login: {%}}}",
		"/definitions/site/properties/tls":   "sites: {a: {tls: {%}}}",
		"/definitions/site/properties/send_token":             "sites: {a: {send_token: {%}}}",
		"/definitions/site/properties/basic":                  "sites: {a: {basic: {%}}}",
		"/definitions/site/properties/csrf":                   "sites: {a: {csrf: {%}}}",
		"/definitions/site/properties/login/properties/oauth": "sites: {a: {login: {oauth: {%}}}}",
		"/definitions/fit":                                    "sites: {a: {capabilities: {x: {%}}}}",
		"/properties/server":                                  "server: {%}",
		"/properties/server/properties/oauth":                 "server: {oauth: {%}}",
	} {
		properties, _ := jsondoc.Find(schema, pointer+"/properties")
		keys := slices.Sorted(slices.Values(jsondoc.AsObject(properties).Names()))
		_, err := config.Load(save(t, strings.Replace(place, "%", "no_such_key: 1", 1)))
		_, known, _ := strings.Cut(err.Error(), "the keys here are ")
		Equal(t, strings.Join(keys, ", "), known)
		for _, key := range keys {
			if !regexp.MustCompile("[`.]" + regexp.QuoteMeta(key) + "[`.]").MatchString(manual) {
				t.Errorf("docs/config.md lacks %s", key)
			}
		}
	}
}

func TestTheSchemaAndTheLoaderAgree(t *testing.T) {
	t.Setenv("MODE", "all")
	schema := jsonschema.MustCompileString("mem://config.json", ReadText(t, schemaPath))
	site := func(setting string) string { return "sites: {a: {url: a.test, " + setting + "}}" }
	verdicts := map[string]bool{
		"": true, "sites:": true, "tools: ${MODE}": true, "tools: search": true,
		"tools: some": false, "consent: require": true, "consent: ask": false,
		"max_result_chars: 1000": true, "max_result_chars: 999": false,
		"audit: [a]": false, "sites: {a: 5}": false, "sites: {a: {}}": false,
		site("read_only: true"): true, site("shared: 1"): false, site("deny: [a]"): true, site("deny: a"): false, site("pin: abc"): false,
		site("timeout: 1m30s"): true, site("timeout: 30"): false, site("rate_limit: 5/day"): true, site("rate_limit: 5/week"): false,
		site("headers: {X-N: 1}"): true, site("login: {arguments: a}"): false,
		site("signed_out: [403]"): true, site("signed_out: [200]"): false, site("csrf: {cookie: a}"): false, "pages: false": true,
		site("login: {oauth: {issuer: 'https://id.test'}}"): false, site("login: {oauth: {issuer: 'https://id.test', client_id: a}}"): true,
		site("capabilities: {'a*': {effect: read, fixed: {n: 1}}}"): true, site("capabilities: {a: {effect: safe}}"): false,
		"server: {oauth: {issuer: 'https://id.test'}}": false, "server: {redis: 'redis://h'}": false, "server: {session_ttl: 24h}": true,
	}
	for _, name := range []string{"ALICE_KEY", "BOB_KEY", "AURA_MCP_SECRET"} {
		t.Setenv(name, name+"-and-then-some")
	}
	for _, example := range []string{"config.yaml", "compose/config.yaml"} {
		verdicts[ReadText(t, filepath.Join("../../../examples", example))] = true
	}
	for text, want := range verdicts {
		var document any
		Must(t, yaml.Unmarshal([]byte(text), &document))
		data, _ := json.Marshal(document)
		Must(t, json.Unmarshal(data, &document))
		_, err := config.Load(save(t, text))
		if bySchema := schema.Validate(document); (err == nil) != want || (bySchema == nil) != want {
			t.Errorf("%s\nloader: %v\nschema: %v", text, err, bySchema)
		}
	}
}
