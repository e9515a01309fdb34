package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"
)

const leastSecret = 16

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
	// ClientID and ClientSecret let a visitor of the pages prove who they are through the issuer.
	ClientID, ClientSecret string
}

// HasUsers reports whether the server tells its clients apart.
func (s *Server) HasUsers() bool { return len(s.APIKeys) > 0 || s.OAuth.Issuer != "" }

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
				"issuer":        checked(&s.OAuth.Issuer, checkIssuer),
				"audience":      text(&s.OAuth.Audience),
				"scopes":        list(&s.OAuth.Scopes, checkScope),
				"client_id":     text(&s.OAuth.ClientID),
				"client_secret": text(&s.OAuth.ClientSecret),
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
