package aura_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aura-mcp/aura-mcp/aura"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func parse(t T, manifest string) *aura.Manifest {
	t.Helper()
	m, err := aura.Parse([]byte(manifest), nil)
	Must(t, err)
	return m
}

func ids(m *aura.Manifest) (found []string) {
	for _, c := range m.Capabilities {
		found = append(found, c.ID)
	}
	return found
}

func TestParse(t *testing.T) {
	clean := Manifest(`{"authHint":"bearer","rateLimit":{"limit":7,"window":"hour"}}`,
		Cap{ID: "z", Route: "get /z"}, Cap{ID: "a", Route: "PUT /a"})
	for _, manifest := range []string{clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "  \r\n") + "\r\n"} {
		m := parse(t, manifest)
		Equal(t, ids(m), []string{"z", "a"})
		Equal(t, m.Capabilities[0].Method, "GET")
		Equal(t, m.RateLimit, aura.RateLimit{Limit: 7, Window: time.Hour})
		Equal(t, m.AuthHint, "bearer")
	}
}

func TestACapabilityThatCannotWorkTakesNoOtherDown(t *testing.T) {
	for reason, broken := range map[string]Cap{
		"does not parse":                  {Route: "GET /a/{id"},
		"nothing fills the path variable": {Route: "GET /a/{id}"},
		`method "TRACE"`:                  {Route: "TRACE /a"},
		`encoding "multipart"`:            {Route: "POST /a", Action: `"encoding":"multipart"`},
		"not a JSON Pointer":              {Route: "GET /a", Strings: "q", Action: `"parameterMapping":{"q":"q"}`},
		`location "cookie"`:               {Route: "GET /a", Strings: "q", Action: `"parameterLocation":{"q":"cookie"}`},
		"points outside the schema":       {Route: "GET /a", Schema: `{"$ref":"https://elsewhere.invalid/s.json"}`},
		"a JSON string, not an object":    {Route: "GET /a", Schema: `"none"`},
	} {
		broken.ID = "broken"
		m := parse(t, Manifest("", broken, Cap{ID: "fine", Route: "GET /fine"}))
		Equal(t, ids(m), []string{"fine"})
		Contains(t, m.LeftOut, "broken", reason)
	}
}

func TestRefusals(t *testing.T) {
	many := make([]Cap, 10_001)
	for i := range many {
		many[i] = Cap{ID: fmt.Sprint(i), Route: "GET /"}
	}
	for _, c := range []struct {
		manifest, want string
		other          bool // it is some other kind of document
	}{
		{" \n", "it is empty", true},
		{"\n<!doctype html>", "HTML page", true},
		{`{"name":"some app"}`, "neither", true},
		{"{\n\"protocol\":\n}", "broken JSON: line 3", false},
		{`{"protocol":"AURA","version":"1.0"}`, `no "capabilities"`, false},
		{`{"protocol":"AURA","version":"3.0"}`, `"3.0" is not supported; supported are 1.x, and 2.0 with profile 2.0.0-alpha.3`, false},
		{`{"protocol":"AURA","version":"2.0"}`, "2.0 with no profile", false},
		{`{"protocol":"AURA","version":"2.0","profile":"2.0.0-alpha.4"}`, `profile "2.0.0-alpha.4" is not supported`, false},
		{Manifest("", many...), "limit of 10000", false},
		{Manifest("") + strings.Repeat(" ", aura.MaxManifestBytes), "limit of 8 MiB", false},
		{Manifest(`"x-capabilities"`) + strings.Repeat(" ", aura.MaxManifestBytes), "limit of 8 MiB", false},
		{extended() + strings.Repeat(" ", aura.MaxExtendedBytes), "limit of 32 MiB", false},
		{`{"x-capabilities":[` + strings.Repeat("0,", 5_000_000) + "0]}", "limit of 5000000 JSON values", false},
	} {
		_, err := aura.Parse([]byte(c.manifest), nil)
		Contains(t, err, c.want)
		Equal(t, errors.Is(err, aura.ErrNotManifest), c.other)
	}
}

func TestParametersPastTheLimitAreLeftOut(t *testing.T) {
	m := parse(t,
		Manifest("", Cap{ID: "fine", Route: "GET /"}, Cap{ID: "huge", Route: "GET /" + strings.Repeat("{a}", 500_001), Strings: "a"}))
	Equal(t, ids(m), []string{"fine"})
	Contains(t, m.LeftOut, "limit of 500000 parameters and variables")
}

func TestAnExtendedManifestMayBeLarger(t *testing.T) {
	Equal(t, ids(parse(t, extended(Cap{ID: "a", Route: "GET /a"})+strings.Repeat(" ", aura.MaxManifestBytes))), []string{"a"})
}

func TestResources(t *testing.T) {
	manifest := extended(Cap{ID: "add", Route: "POST /p"}, Cap{ID: "one", Route: "GET /api/{user}/p/{post-id}{?page}",
		Schema: `{"properties":{"user":{},"post":{},"page":{},"q":{}},"required":["q"]}`,
		Action: `"parameterMapping":{"user":"/user","post-id":"/post","page":"/page","q":"/q"}`})
	for pattern, want := range map[string]string{
		"/api/{user}/p/{post-id}":         "/api/{user}/p/{post_id} map[post_id:/post q:/q user:/user] [q]",
		"https://x.example/{/a,b}{?page}": "/{a}/{b} map[a:/user b:/post page:/page q:/q] [q]",
		"p/{+post}/by/{user}{?q,gone}":    "/p/{+post}/by/{user} map[post:/post q:/q user:/user] [q]",
		"/index.php?in={user}&p={post}":   "/index.php%3Fin={user}&p={post} map[post:/post q:/q user:/user] [q]",
		"/{unknown}":                      "/api/{user}/p/{post_id} map[page:/page post_id:/post q:/q user:/user] [q]",
	} {
		m := parse(t, strings.Replace(manifest, `"resources":{}`, `"resources":{"odd":7,
			"gone":{"operations":{"GET":{"capabilityId":"gone"}}}, "write":{"operations":{"GET":{"capabilityId":"add"}}},
			"post":{"uriPattern":"`+pattern+`","x-operations":{"GET":{"capabilityId":"one"}}}}`, 1))
		Equal(t, len(m.Resources), 1)
		Equal(t, fmt.Sprintln(m.Resources[0].Path, m.Resources[0].Arguments, m.Resources[0].Required), want+"\n")
	}
}

// BenchmarkParse reads manifests like those that import makes. Ten times the size should cost ten times as much.
func BenchmarkParse(b *testing.B) {
	properties := make([]string, 25)
	for i := range properties {
		properties[i] = fmt.Sprintf(`"field_%d":{"type":"string","maxLength":5000,"description":"What this field is for, in a line."}`, i)
	}
	for _, n := range []int{1000, 10_000} {
		caps := make([]Cap, n)
		for i := range caps {
			caps[i] = Cap{ID: fmt.Sprint(i), Route: "PATCH /things/{field_0}",
				Schema: `{"properties":{` + strings.Join(properties, ",") + "}}"}
		}
		manifest := extended(caps...)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			b.SetBytes(int64(len(manifest)))
			b.ReportAllocs()
			for b.Loop() {
				Equal(b, len(parse(b, manifest).Capabilities), n)
			}
		})
	}
}

// FuzzManifest also holds serving and validating to one verdict: what is valid is served whole.
func FuzzManifest(f *testing.F) {
	paths, _ := filepath.Glob(Testdata(f, "manifests/*.json"))
	for _, path := range paths {
		f.Add([]byte(ReadText(f, path)))
	}
	f.Add([]byte(Manifest("", Cap{ID: "a", Route: "PUT /a/{b}{?c*}", Strings: "b c d"})))
	f.Add([]byte(extended(Cap{ID: "a", Route: "PATCH /a", Strings: "b c",
		Action: `"encoding":"form","body":"/b","styles":{"c":{"style":"deepObject"}},"headers":{"Accept":"text/csv"}`})))
	f.Fuzz(func(t *testing.T, data []byte) {
		report, err := aura.Validate(data, aura.ValidateOptions{})
		Must(t, err)
		m, err := aura.Parse(data, nil)
		if len(report.Errors) == 0 && (err != nil || m.LeftOut != nil) {
			t.Fatalf("it is valid, and not served whole: %v", err)
		}
		for _, finding := range append(report.Errors, report.Warnings...) {
			if finding.Message == "" || finding.Fix == "" {
				t.Errorf("%+v is incomplete", finding)
			}
		}
	})
}
