package har

import (
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/intent"
	"github.com/aura-mcp/aura-mcp/internal/htmlpage"
)

const shortestToken = 12

// browserHeaders are set by the browser, and may repeat what a reply said.
var browserHeaders = []string{"Cookie", "Host", "Origin", "Referer", "Content-Type", "Content-Length", "User-Agent", "Last-Event-Id"}

// credentials is what a visit shows of how the site's pages prove who they are.
type credentials struct {
	cookies map[uint64]string // the name for each value's hash
	// handedOut are the headers, each with its value, that refusals have had.
	handedOut set

	csrf      aura.CSRF
	sendToken aura.SendToken
	// seen is set once a request has had a cookie or Authorization.
	seen bool
}

func (c *credentials) observe(e Entry, r *replies) {
	c.seen = c.seen || e.Header.Get("Cookie") != "" || e.Header.Get("Authorization") != ""
	for pair := range strings.SplitSeq(strings.Join(e.Header.Values("Cookie"), ";"), ";") {
		c.noteCookie(pair)
	}
	for _, name := range slices.Sorted(maps.Keys(e.Header)) {
		isOwn := !slices.Contains(browserHeaders, name) && !strings.HasPrefix(name, "If-") && !strings.HasPrefix(name, "Accept")
		if isOwn && plainName.MatchString(name) {
			c.trace(name, e.Header.Get(name), r)
		}
	}
	for name, values := range e.ReplyHeader {
		for line := range strings.Lines(strings.Join(values, "\n")) {
			switch value := strings.TrimSpace(line); {
			case name == "Set-Cookie":
				pair, _, _ := strings.Cut(value, ";")
				c.noteCookie(pair)
			case e.Status == http.StatusConflict || e.Status == http.StatusForbidden:
				c.handedOut.add(name + value)
			case htmlpage.NamesToken(name):
				r.tokens.add(value[strings.LastIndexByte(value, ' ')+1:])
			}
		}
	}
}

func (c *credentials) noteCookie(pair string) {
	name, value, _ := strings.Cut(strings.TrimSpace(pair), "=")
	if plain, err := url.PathUnescape(value); err == nil && len(value) >= shortestToken && len(c.cookies) < maxRemembered {
		c.cookies[hash(strings.Trim(plain, `"`))] = name
	}
}

// trace finds where the value of a request's header came from.
func (c *credentials) trace(name, value string, r *replies) {
	prefix, token, spaced := strings.Cut(value, " ")
	if !spaced {
		prefix, token = "", value
	}
	switch isAuthorization := name == "Authorization"; {
	case len(token) < shortestToken || prefix == "Basic" || spaced && !plainName.MatchString(prefix):
	case !isAuthorization && c.cookies[hash(value)] != "":
		c.csrf.Cookie = c.cookies[hash(value)]
		c.csrf.Header = name
	case !isAuthorization && c.handedOut.has(name+value):
		c.csrf.ReplyHeader = name
	case isAuthorization, c.sendToken.Header == "" && r.tokens.has(token) && !htmlpage.NamesGuard(name):
		c.sendToken = aura.SendToken{Header: name, Prefix: prefix}
	}
}

var versionWords = intent.Words{"version"}

// constantHeaders returns those of a request that belong to the protocol, and not to the person.
func constantHeaders(header http.Header) http.Header {
	kept := http.Header{}
	for name := range header {
		value := header.Get(name)
		isVersion := versionWords.In(name) && !strings.HasPrefix(name, "Sec-") && apiVersion.MatchString(value)
		if isVersion || name == "Accept" && strings.Contains(value, "/vnd.") || name == "X-Requested-With" && value == "XMLHttpRequest" {
			kept.Set(name, value)
		}
	}
	return kept
}

var apiVersion = regexp.MustCompile(`^v?\d[\d.-]{0,11}$`)
