package fails_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/aura-mcp/aura-mcp/internal/base/fails"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

func TestEachKindOfRule(t *testing.T) {
	for rules, c := range map[string]struct{ failures, successes []string }{
		`[{"at":"/e"}]`: {
			[]string{`{"e":[0]}`, `{"e":"no"}`, `{"e":true}`, `{"e":-1}`, `{"e":{"a":null}}`, `{"e":"0"}`},
			[]string{`{"e":null}`, `{"e":false}`, `{"e":0}`, `{"e":0.0}`, `{"e":-0e3}`, `{"e":""}`, `{"e":[ ]}`, `{"e":{}}`, `[]`, `e`, ``},
		},
		`[{"at":"/code","is":1}]`:              {[]string{`{"code":1}`, `{"code":1.0}`}, []string{`{"code":"1"}`, `{"code":10}`, `{}`}},
		`[{"at":"/r","is":null}]`:              {[]string{`{"r":null}`}, []string{`{"r":0}`, `{}`}},
		`[{"at":"/r","unless":{"a":1,"b":2}}]`: {[]string{`{"r":null}`, `{"r":{"a":1}}`}, []string{`{"r":{"b":2,"a":1}}`, `{}`}},
		`[{"text":"Fails."},{"text":"0"}]`:     {[]string{"Fails.", "\r\nFails. ", "0\n"}, []string{"It Fails.", "fails.", "00", ""}},
		`[{"html":true}]`:                      {[]string{"<!doctype html><p>", "\n<html>"}, []string{`{"a":"<p>"}`, "OK", ""}},
	} {
		parsed, err := fails.Parse([]byte(rules))
		Must(t, err)
		for _, body := range slices.Concat(c.failures, c.successes) {
			data := toolgen.FromReply(200, http.Header{"Content-Type": {"text/html"}}, []byte(body)).Data
			_, failed := parsed.Match(fails.Reply{Data: jsondoc.Raw(data), Body: []byte(body), ContentType: "text/html"})
			if failed != slices.Contains(c.failures, body) {
				t.Errorf("%s takes %q for a failure: %v", rules, body, failed)
			}
		}
	}
}

func TestALapsedSignInComesBeforeAnyOtherFailure(t *testing.T) {
	rules, err := fails.Parse([]byte(`[{"at":"/error"},{"at":"/error","is":"who?","signed_out":true}]`))
	Must(t, err)
	rule, _ := rules.Match(fails.Reply{Data: jsondoc.Raw(`{"error":"who?"}`)})
	Equal(t, rule.SignedOut, true)
}

func TestAWrongRuleIsNamedAndCostsOnlyItself(t *testing.T) {
	for rule, want := range map[string]string{
		`{"at":"error"}`: "such as /error", `{"is":1}`: "one of", `{"at":"/a","is":1,"unless":2}`: "one of", `{"html":false}`: "one of",
		`{"text":1}`: "one of", `"x"`: "one of", `{"at":"/a","signed_out":"yes"}`: "true or false",
	} {
		rules, err := fails.Parse([]byte(`[{"html":true},` + rule + "]"))
		Contains(t, err, "rule 2", want)
		Equal(t, len(rules), 1)
	}
}
