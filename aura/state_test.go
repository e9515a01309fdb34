package aura_test

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/aura"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

var twoReads = Manifest("", Cap{ID: "a", Route: "GET /a"}, Cap{ID: "b", Route: "GET /b"})

// allowed lists what a header allows, or says that it changes nothing.
func allowed(m *aura.Manifest, header string) string {
	state, ok := m.ReadState(header)
	if !ok {
		return "unchanged"
	}
	var usable []string
	for _, id := range ids(m) {
		if m.Allows(state, id) {
			usable = append(usable, id)
		}
	}
	return strings.Join(usable, " ")
}

func TestState(t *testing.T) {
	m := parse(t, twoReads)
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawStdEncoding, base64.URLEncoding, base64.RawURLEncoding} {
		Equal(t, allowed(m, encoding.EncodeToString([]byte(`{"capabilities":["b"],"context":{"x":"???>>>"}}`))), "b")
	}
	for header, want := range map[string]string{
		State(`{"isAuthenticated":true}`): "a b",
		State(`{"capabilities":[]}`):      "",
		State(`{"capabilities":"a"}`):     "unchanged",
		State(`null`):                     "unchanged",
		"not base64!":                     "unchanged",
		"":                                "unchanged",
	} {
		Equal(t, allowed(m, header), want)
	}
}

func TestOnlyAdviceCountsAsAChange(t *testing.T) {
	m := parse(t, twoReads)
	read := func(text string) aura.State { state, _ := m.ReadState(State(text)); return state }
	Equal(t, read(`{"capabilities":["a","b"],"context":{"t":1}}`).Equal(read(`{"capabilities":["b","a","a"],"context":{"t":2}}`)), true)
	Equal(t, read(`{"capabilities":[]}`).Equal(read(`{}`)), false)
	Equal(t, read(`{"isAuthenticated":true}`).Equal(read(`{}`)), false)
	Equal(t, m.Outdated(read(`{"capabilities":["a"]}`)), false)
	Equal(t, m.Outdated(read(`{"capabilities":["c"]}`)), true)
}

// FuzzState checks that whatever a header says means the same once it is stored.
func FuzzState(f *testing.F) {
	f.Add(`{"isAuthenticated":false,"capabilities":[],"context":{"a":1}}`)
	f.Add(`{"version":2,"revision":"r","actions":[{"id":"login","availability":"blocked","reason":"no"}]}`)
	manifests := []*aura.Manifest{parse(f, twoReads), parse(f, Ferry(f))}
	f.Fuzz(func(t *testing.T, text string) {
		for _, header := range []string{text, State(text), "v=2;data=" + State(text)} {
			for _, m := range manifests {
				state, _ := m.ReadState(header)
				stored, err := json.Marshal(state)
				Must(t, err)
				var loaded aura.State
				Must(t, json.Unmarshal(stored, &loaded))
				Equal(t, loaded.Equal(state), true)
			}
		}
	})
}
