// Package config reads the config file, follows it, and adds sites to it.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
)

const leastSecret = 16

// Config is a config file's content. A field that the file leaves out is zero.
type Config struct {
	Tools          bridge.ToolMode
	Consent        bridge.ConsentMode
	MaxResultChars int
	// Audit is "stderr", "off", or the path of a file.
	Audit  string
	Sites  []bridge.Site
	Server Server
}

// Server holds the settings for serve --listen.
type Server struct {
	PublicURL      *url.URL
	AllowedOrigins []string
	// APIKeys holds each user's key by their name.
	APIKeys       map[string]string
	OAuth         OAuth
	Redis         string
	Secret        string
	SessionTTL    time.Duration
	MetricsListen string
}

// OAuth says which access tokens are accepted. With no Issuer, none are.
type OAuth struct {
	Issuer   string
	Audience string
	Scopes   []string
}

// HasUsers reports whether the server tells its clients apart.
func (s *Server) HasUsers() bool { return len(s.APIKeys) > 0 || s.OAuth.Issuer != "" }

// Load reads a config file. An error names the file, the line and the key.
func Load(path string) (*Config, error) { return load(path, everything) }

func everything(string) bool { return true }

// LoadSite is [Load] for a command on one site, which the config need not have.
// The other sites and the server are left out, so their variables need not be set.
func LoadSite(path, name string) (*Config, error) {
	c, err := load(path, func(site string) bool { return site == name && name != "" })
	if err == nil {
		c.Sites, c.Server = slices.DeleteFunc(c.Sites, func(s bridge.Site) bool { return s.Name != name }), Server{}
	}
	return c, err
}

// Check is [Load] where variables are not set as they will be for the bridge. A missing file passes.
func Check(path string) error {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if _, err := LoadSite(path, ""); !errors.Is(err, errUnset) {
		return err
	}
	return nil
}

func load(path string, needed func(site string) bool) (*Config, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parse(path, data, needed)
}

// parse passes over an unset variable in a site that is not needed. The empty name stands for the server.
func parse(path string, data []byte, needed func(site string) bool) (*Config, error) {
	excuse := func(site string, err error) error {
		if errors.Is(err, errUnset) && !needed(site) {
			return nil
		}
		return err
	}
	root, err := parseYAML(path, data)
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	c, top := new(Config), value{file: path, dir: dir, node: root}
	return c, top.fields(fields{
		"$schema":          func(value) error { return nil }, // how a JSON file tells an editor
		"tools":            oneOf(&c.Tools, bridge.ToolsState, bridge.ToolsAll, bridge.ToolsSearch),
		"consent":          consent(&c.Consent),
		"max_result_chars": parsed(&c.MaxResultChars, parseResultChars),
		"audit": func(v value) error {
			if v.node.ShortTag() == "!!bool" {
				return v.fail(errors.New("must be a file, stderr or off"))
			}
			if err := text(&c.Audit)(v); err != nil || c.Audit == "stderr" || c.Audit == "off" {
				return err
			}
			return file(&c.Audit)(v)
		},
		"sites": func(v value) error {
			return v.each(func(name string, v value) error {
				site, err := readSite(name, v)
				c.Sites = append(c.Sites, site)
				return excuse(name, err)
			})
		},
		"server": func(v value) error { return excuse("", c.Server.read(v)) },
	})
}

func consent(to *bridge.ConsentMode) reader {
	return oneOf(to, bridge.ConsentAuto, bridge.ConsentRequire, bridge.ConsentOff)
}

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

func (s *Server) read(v value) error {
	keys := map[string]bool{}
	err := v.fields(fields{
		"public_url":      parsed(&s.PublicURL, parseWebURL),
		"allowed_origins": list(&s.AllowedOrigins, checkOrigin),
		"api_keys": table(&s.APIKeys, func(name, key string) error {
			switch {
			case name == "" || strings.Contains(name, "://"): // that is what sets OAuth users apart
				return errors.New(`a user's name must not be empty or hold "://"`)
			case key == "" || strings.TrimSpace(key) != key:
				return errors.New("the key is empty, or has a space or line break at one end")
			case keys[key]:
				return errors.New("another user has the same key")
			}
			keys[key] = true
			return nil
		}),
		"oauth": func(v value) error {
			err := v.fields(fields{
				"issuer":   checked(&s.OAuth.Issuer, checkIssuer),
				"audience": text(&s.OAuth.Audience),
				"scopes":   list(&s.OAuth.Scopes, checkScope),
			})
			if err == nil && (s.OAuth.Issuer == "" || s.OAuth.Audience == "") {
				return v.fail(errors.New("needs an issuer and an audience"))
			}
			return err
		},
		"redis":          checked(&s.Redis, checkRedis),
		"secret":         text(&s.Secret),
		"session_ttl":    parsed(&s.SessionTTL, parseDuration),
		"metrics_listen": checked(&s.MetricsListen, checkAddress),
	})
	if err == nil && s.Redis != "" && len(s.Secret) < leastSecret {
		return v.fail(fmt.Errorf("redis needs a secret of at least %d characters; make one with `openssl rand -base64 32`", leastSecret))
	}
	if err == nil && !s.HasUsers() {
		const open = "is empty, so every client would act as you; remove it if that is meant"
		return cmp.Or(v.without("api_keys", open), v.without("oauth", open))
	}
	return err
}
