package config

import (
	"errors"

	"go.yaml.in/yaml/v3"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
)

func readSite(name string, v value) (bridge.Site, error) {
	s := bridge.Site{Name: name}
	if err := CheckName(name); err != nil {
		return s, v.fail(err)
	}
	address := func(v value) error {
		if tag := v.node.ShortTag(); v.node.Kind == yaml.ScalarNode && tag != "!!str" {
			return v.fail(errors.New("must be a site's address, such as https://blog.example"))
		}
		return checked(&s.URL, func(typed string) error { _, err := upstream.ParseURL(typed); return err })(v)
	}
	if v.node.Kind == yaml.ScalarNode {
		return s, address(v)
	}
	err := v.fields(fields{
		"url": address,
		"manifest": func(v value) error {
			if err := text(&s.Manifest)(v); err != nil || upstream.IsURL(s.Manifest) {
				return err
			}
			return file(&s.Manifest)(v)
		},
		"pin":         checked(&s.Pin, checkPin),
		"api_origins": list(&s.APIOrigins, checkOrigin),
		"token":       checked(&s.Token, checkHeaderValue),
		"headers":     table(&s.Headers, checkHeader),
		"login": group(fields{
			"capability":    text(&s.Login.Capability),
			"logout":        text(&s.Login.Logout),
			"arguments":     object(&s.Login.Arguments),
			"token_pointer": checked(&s.Login.TokenPointer, checkPointer),
		}),
		"shared":     parsed(&s.Shared, parseBool),
		"allow":      list(&s.Allow, checkGlob),
		"deny":       list(&s.Deny, checkGlob),
		"read_only":  parsed(&s.ReadOnly, parseBool),
		"confirm":    list(&s.Confirm, checkGlob),
		"consent":    consent(&s.Consent),
		"rate_limit": parsed(&s.RateLimit, parseRate),
		"timeout":    parsed(&s.Timeout, parseDuration),
		"tls":        group(fields{"ca": existingFile(&s.TLS.CA), "cert": existingFile(&s.TLS.Cert), "key": existingFile(&s.TLS.Key)}),
	})
	if err == nil && s.URL == "" {
		err = v.fail(errors.New("needs a url"))
	}
	if err == nil && s.Allow == nil {
		err = v.without("allow", "has no items; write [] to allow nothing, or remove it to allow all")
	}
	return s, err
}
