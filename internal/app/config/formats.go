package config

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/go-openapi/jsonpointer"
	"golang.org/x/net/http/httpguts"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/pace"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
)

// No error here quotes a value that could be a secret.

var pinFormat = regexp.MustCompile(`^sha256:[[:xdigit:]]{64}$`)

func must(ok bool, be string) error {
	if ok {
		return nil
	}
	return errors.New("must be " + be)
}

// CheckName refuses a site name that would not do on a command line or in a URL's path.
func CheckName(name string) error {
	odd := strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !unicode.IsMark(r) && !strings.ContainsRune("_-.", r)
	})
	if odd || name == "" || strings.IndexAny(name, "-.") == 0 {
		return fmt.Errorf("%q will not do as a site's name; use letters, digits, _ and -", name)
	}
	return nil
}

func checkPin(s string) error {
	return must(pinFormat.MatchString(s), "sha256: and 64 hex digits, as `aura-mcp inspect` prints it")
}

func checkOrigin(s string) error {
	u, err := url.Parse(s)
	return must(err == nil && u.Scheme != "" && u.Host != "" && u.User == nil, "an origin, such as https://api.example")
}

func checkHeaderValue(s string) error {
	return must(httpguts.ValidHeaderFieldValue(s), "one line, with no control characters")
}

func checkHeader(name, value string) error {
	if !httpguts.ValidHeaderFieldName(name) {
		return errors.New("is not a valid name for a header")
	}
	return checkHeaderValue(value)
}

func checkPointer(s string) error {
	_, err := jsonpointer.New(s)
	return must(err == nil, "a JSON Pointer, such as /data/token")
}

func checkGlob(s string) error {
	_, err := path.Match(s, "")
	return must(err == nil, "a glob, such as delete_*")
}

func checkScope(s string) error {
	return must(s != "" && !strings.ContainsAny(s, " \"\\\r\n"), "one scope, with no space or quote")
}

func checkIssuer(s string) error {
	u, err := parseWebURL(s)
	return must(err == nil && (u.Scheme == "https" || weburl.IsLoopback(u.Hostname())), "an https URL")
}

func checkRedis(s string) error {
	u, err := url.Parse(s)
	return must(err == nil && (u.Scheme == "redis" || u.Scheme == "rediss" || u.Scheme == "unix"), "a URL such as redis://127.0.0.1:6379")
}

func checkAddress(s string) error {
	_, _, err := net.SplitHostPort(s)
	return must(err == nil, "a host and port, such as 127.0.0.1:9090")
}

func parseWebURL(s string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimRight(s, "/"))
	return u, must(err == nil && weburl.IsURL(s) && u.Host != "" && u.RawQuery == "", "a URL such as https://mcp.example")
}

func parseBool(s string) (bool, error) {
	s = strings.ToLower(s)
	return s == "true", must(s == "true" || s == "false", "true or false")
}

func parseResultChars(s string) (int, error) {
	n, err := strconv.Atoi(s)
	return n, must(err == nil && n >= 1000, "a whole number, 1000 or more")
}

func parseDuration(s string) (time.Duration, error) {
	d, err := time.ParseDuration(s)
	return d, must(err == nil && d > 0, "a duration with its unit, such as 30s, 5m or 720h")
}

func parseRate(s string) (aura.RateLimit, error) {
	count, unit, _ := strings.Cut(strings.ReplaceAll(s, " ", ""), "/")
	limit, err := strconv.Atoi(count)
	window := pace.Windows[unit]
	return aura.RateLimit{Limit: limit, Window: window}, must(err == nil && limit > 0 &&
		window > 0, "a count per second, minute, hour or day, such as 100/minute")
}
