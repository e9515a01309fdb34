package config

import (
	"cmp"
	"errors"
	"strconv"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/oauth"
)

// checkedGroup is a group whose keys must also make sense together.
func checkedGroup(known fields, check func() error) reader {
	return func(v value) error {
		if err := v.fields(known); err != nil {
			return err
		}
		return v.fail(check())
	}
}

func sendToken(to *aura.SendToken) reader {
	return checkedGroup(fields{"header": text(&to.Header), "prefix": text(&to.Prefix),
		"query": text(&to.Query), "cookie": text(&to.Cookie)},
		func() error { return to.Check() })
}

func basic(to *bridge.Basic) reader {
	return checkedGroup(fields{"user": text(&to.User), "password": text(&to.Password)}, func() error {
		return must(*to != bridge.Basic{} && !strings.Contains(to.User, ":"), "a user with no colon in it, and a password")
	})
}

func csrf(to *bridge.CSRF) reader {
	header := func(name string) error { return checkHeader(name, "") }
	return checkedGroup(fields{"cookie": text(&to.Cookie), "header": checked(&to.Header, header),
		"reply_header": checked(&to.ReplyHeader, header)},
		func() error {
			return must((to.Cookie == "") == (to.Header == "") && *to != bridge.CSRF{}, "a cookie and a header, or a reply_header")
		})
}

func statuses(to *[]int) reader {
	return list(new([]string), func(s string) error {
		status, _ := strconv.Atoi(s)
		*to = append(*to, status)
		return must(status >= 300 && status < 600, "an HTTP status from 300 to 599")
	})
}

func login(to *bridge.Login) reader {
	return checkedGroup(fields{
		"capability":    text(&to.Capability),
		"logout":        text(&to.Logout),
		"arguments":     object(&to.Arguments),
		"token_pointer": checked(&to.TokenPointer, checkPointer),
		"token_header":  checked(&to.TokenHeader, func(name string) error { return checkHeader(name, "") }),
		"form":          text(&to.Form),
		"oauth": func(v value) error {
			to.OAuth = new(bridge.OAuth)
			return siteOAuth(to.OAuth)(v)
		},
	}, func() error {
		if to.OAuth != nil && (to.Form != "" || to.Capability != "" || to.Arguments != nil) || to.Form != "" && to.Capability != "" {
			return errors.New("names two ways to sign in; keep one of capability, form and oauth, which takes no arguments")
		}
		if to.TokenPointer != "" && to.TokenHeader != "" {
			return errors.New("names two places for the token; keep one of token_pointer and token_header")
		}
		return nil
	})
}

func siteOAuth(to *bridge.OAuth) reader {
	endpoint := func(s string) error { base, _, _ := strings.Cut(s, "?"); return checkIssuer(base) }
	return checkedGroup(fields{
		"issuer":        checked(&to.Issuer, checkIssuer),
		"authorize_url": checked(&to.AuthorizeURL, endpoint),
		"token_url":     checked(&to.TokenURL, endpoint),
		"client_id":     text(&to.ClientID),
		"client_secret": text(&to.ClientSecret),
		"scopes":        list(&to.Scopes, checkScope),
		"redirect_uri":  text(&to.RedirectURI),
		"parameters":    table(&to.Parameters, checkParameter),
		"grant":         oneOf(&to.Grant, "code", "client_credentials"),
	}, func() error {
		switch noPerson := to.Grant == "client_credentials"; {
		case to.ClientID == "":
			return errors.New("needs a client_id")
		case noPerson && to.ClientSecret == "":
			return errors.New("needs a client_secret for client_credentials")
		case to.Issuer == "" && (to.TokenURL == "" || to.AuthorizeURL == "" && !noPerson):
			return errors.New("needs an issuer, or an authorize_url and a token_url")
		}
		return cmp.Or(oauth.CheckRedirectURI(to.RedirectURI), oauth.CheckParameters(to.Parameters))
	})
}
