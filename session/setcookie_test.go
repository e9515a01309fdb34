package session_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
	"github.com/aura-mcp/aura-mcp/session"
)

// cookiesAfter returns the Cookie header for a URL after replies from another, each with one Set-Cookie, as a new process finds them.
func cookiesAfter(t *testing.T, from, to string, headers ...string) string {
	t.Helper()
	opts := options()
	for _, header := range headers {
		e := load(t, session.New(opts)).Begin()
		e.Receive(httptest.NewRequest("GET", from, nil), &http.Response{Header: http.Header{"Set-Cookie": {header}}})
		_, err := e.Finish(t.Context(), session.Outcome{})
		Must(t, err)
	}
	return sent(load(t, session.New(opts)), "GET", to).Get("Cookie")
}

func TestCookiesAreReadAsBrowsersReadThem(t *testing.T) {
	for headers, want := range map[string]string{
		"koa:sess=1\nuser[id]=2\na b=3":             "koa:sess=1; user[id]=2; a b=3",
		`j={"a":"b\\c"}` + "\nk=한글\nl=caf\xe9":      `j={"a":"b\\c"}; k=한글; l=caf` + "\xe9",
		" a \t= b=c \nempty=\nq=\"\nr=\"x;y\"":      `a=b=c; empty=; q="; r="x`,
		"nameless\n=1\n\nbad=\x00":                  "",
		"a=1\nb=2\na=3":                             "a=3; b=2",
		"a=1; path=/\nb=2; PATH=/x; Path=/api/x":    "b=2; a=1",
		"a=1; Path=/other; Path=\nb=2; Path=/ap":    "a=1",
		"a=1\na=; Max-Age=-5\nb=2; Max-Age=00":      "",
		"a=1; Max-Age=1x\nb=2; Max-Age=+0":          "a=1; b=2",
		"a=1; Max-Age=99999999999999999999999":      "a=1",
		"a=1; Max-Age=60; Expires=1 Jan 70 0:0:0":   "a=1",
		"a=1; Expires=1 Jan 70 0:0:0; Expires=soon": "",
		"a=1\na=2; Domain=.WWW.site.example":        "a=2",
		"a=1; Domain=other.example; Domain=":        "",
	} {
		Equal(t, cookiesAfter(t, site+"/api/x", site+"/api/x", strings.Split(headers, "\n")...), want)
	}
}

func TestCookieDates(t *testing.T) {
	for date, past := range map[string]bool{
		"Thu, 01-Jan-70 00:00:01 GMT": true, "Thursday, 01-January-1970 00:00:01 UTC": true, "Thu Jan  1 0:0:1 1970": true,
		"Thu Jan 01 1970 00:00:00 GMT+0000 (Coordinated Universal Time)": true, "1999 12:00:00pm 3rd dec": true,
		"Mon, 01 Jan 1601 00:00:00 GMT": true, "Mon, 01 Jan 1600 00:00:00 GMT": false, "01-Jan-69 00:00:00": false,
		"30 Feb 1999 00:00:00": false, "1 Jan 1999 24:00:00": false, "1 Jan 1999": false, "Jan 1999 00:00:00": false, "0": false,
	} {
		if gone := cookiesAfter(t, site, site, "a=1", "a=2; Expires="+date) == ""; gone != past {
			t.Errorf("Expires=%s: deleted is %v", date, gone)
		}
	}
}

func TestACookieExpiresAtItsDateInAnyUsualFormat(t *testing.T) {
	formats := []string{http.TimeFormat, time.RFC850, time.ANSIC, time.UnixDate, "Mon, 02-Jan-2006 15:04:05 MST"}
	Property(t, func(r *rapid.T) {
		life := time.Duration(rapid.IntRange(2, 2e9).Draw(r, "seconds")) * time.Second
		format := rapid.SampledFrom(formats).Draw(r, "format")
		synctest.Test(t, func(t *testing.T) {
			date := time.Now().Add(life).UTC().Format(format)
			now := finish(t, load(t, session.New(options())).Begin(), session.Outcome{}, "a=1; Path=/; Expires="+date)
			time.Sleep(life - time.Second)
			Equal(t, sent(now, "GET", site).Get("Cookie"), "a=1")
			time.Sleep(time.Second)
			Equal(t, sent(now, "GET", site).Get("Cookie"), "")
		})
	})
}

func TestCookieScopes(t *testing.T) {
	for _, c := range []struct{ from, header, to, want string }{
		{"http://localhost:3000", "a=1; Domain=localhost; Secure", "http://localhost:3000", "a=1"},
		{"http://localhost:3000", "a=1; Domain=localhost", "http://localhost:4000", ""},
		{"http://127.0.0.1:3000", "a=1; Domain=127.0.0.1", "http://127.0.0.1:3000", "a=1"},
		{"http://127.0.0.1:3000", "a=1; Domain=0.0.1", "http://127.0.0.1:3000", ""},
		{"https://a.co.uk", "a=1; Domain=co.uk", "https://a.co.uk", ""},
		{"https://a.example", "a=1", "https://sub.a.example", ""},
		{"https://a.example", "a=1; Domain=a.example", "https://bada.example", ""},
		{"http://a.example", "a=1", "https://a.example", "a=1"},
		{"https://www.bücher.example", "a=1; Domain=xn--bcher-kva.example", "https://bücher.example", "a=1"},
		{site + "/a%2Fb/c", "a=1", site + "/a%2Fb/d", "a=1"},
		{site, "a=1; Path=/caf%C3%A9", site + "/café/menu", "a=1"},
		{site, "a=1; Path=/api/", site + "/api", ""},
	} {
		if got := cookiesAfter(t, c.from, c.to, c.header); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestAFullJarKeepsACookieThatIsRenewed(t *testing.T) {
	s := session.New(options())
	for i := range 150 {
		finish(t, load(t, s).Begin(), session.Outcome{}, "sid=1", fmt.Sprintf("c%d=1", i))
	}
	Equal(t, sent(load(t, s), "GET", site+"/api/").Get("Cookie")[:12], "sid=1; c51=1")
}
