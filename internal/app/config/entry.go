package config

import (
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/aura-mcp/aura-mcp/bridge"
)

// entry is the keys that [Add] can write for a site. None of them holds a credential.
type entry struct {
	URL      string   `json:"url"                     yaml:"url,omitempty"`
	Manifest string   `json:"manifest,omitempty"      yaml:"manifest,omitempty"`
	Root     string   `json:"manifest_root,omitempty" yaml:"manifest_root,omitempty"`
	Browse   bool     `json:"browse,omitzero"         yaml:"browse,omitempty"`
	Allow    []string `json:"allow,omitempty"         yaml:"allow,omitempty,flow"`
	Tools    string   `json:"tools,omitempty"         yaml:"tools,omitempty"`
	Findings `json:",inline" yaml:",inline"`
}

// Findings are the keys that add works out by trying a site.
type Findings struct {
	GraphQL   string            `json:"graphql,omitempty"    yaml:"graphql,omitempty"`
	APIPath   string            `json:"api_path,omitempty"   yaml:"api_path,omitempty"`
	Names     string            `json:"names,omitempty"      yaml:"names,omitempty"`
	Login     map[string]string `json:"login,omitempty"      yaml:"login,omitempty,flow"`
	SendToken map[string]string `json:"send_token,omitempty" yaml:"send_token,omitempty,flow"`
	CSRF      map[string]string `json:"csrf,omitempty"       yaml:"csrf,omitempty,flow"`
	SignedOut []int             `json:"signed_out,omitempty" yaml:"signed_out,omitempty,flow"`
}

// entryOf returns a site as it is to be marshalled. With only a URL, that is one line.
func entryOf(s bridge.Site) any {
	e := entry{
		URL: Literal(s.URL), Manifest: Literal(s.Manifest), Root: Literal(s.ManifestRoot), Browse: s.Browse, Tools: string(s.Tools),
		Findings: FindingsOf(s),
	}
	for _, pattern := range s.Allow {
		e.Allow = append(e.Allow, Literal(pattern))
	}
	if reflect.DeepEqual(e, entry{URL: e.URL}) {
		return e.URL
	}
	return e
}

// FindingsOf picks them from a site's settings.
func FindingsOf(s bridge.Site) Findings {
	f := Findings{
		GraphQL: Literal(s.GraphQL), APIPath: Literal(s.APIPath), SignedOut: s.SignedOut,
		Login: given(map[string]string{
			"form": s.Login.Form, "capability": s.Login.Capability,
			"token_pointer": s.Login.TokenPointer, "token_header": s.Login.TokenHeader,
		}),
		SendToken: given(map[string]string{"header": s.SendToken.Header, "prefix": s.SendToken.Prefix}),
		CSRF:      given(map[string]string{"cookie": s.CSRF.Cookie, "header": s.CSRF.Header, "reply_header": s.CSRF.ReplyHeader}),
	}
	if s.ShortNames {
		f.Names = "short"
	}
	return f
}

// given returns the members that have a value, or nil.
func given(all map[string]string) (set map[string]string) {
	for key, value := range all {
		if value == "" {
			continue
		}
		if set == nil {
			set = map[string]string{}
		}
		set[key] = Literal(value)
	}
	return set
}

// Lines returns each key as a line of the config.
func (f Findings) Lines() []string {
	if reflect.ValueOf(f).IsZero() {
		return nil
	}
	written, _ := yaml.Marshal(f) // it is plain data
	return strings.Split(strings.TrimSpace(string(written)), "\n")
}

// Literal escapes text so that the config reads no variable in it.
func Literal(s string) string { return strings.ReplaceAll(s, "${", "$${") }
