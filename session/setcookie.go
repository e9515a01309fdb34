package session

import (
	"encoding/hex"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"
)

const (
	maxCookieBytes = 5 << 10
	maxCookieAge   = 400 * 24 * time.Hour
)

// parseCookie reads a Set-Cookie header as RFC 6265 sections 5.2 and 5.3 say. net/http follows the
// stricter section 4, which is for servers, and so drops names, values and dates that browsers keep.
func parseCookie(header string, from *url.URL) (c cookie, ok bool) {
	pair, attributes, _ := strings.Cut(header, ";")
	name, value, ok := cutPair(pair)
	if !ok || name == "" || !httpguts.ValidHeaderFieldValue(pair) {
		return c, false
	}
	c = cookie{Origin: origin(from), Name: name, Value: value, Path: defaultPath(from)}
	if !utf8.ValidString(pair) {
		c.Hex = hex.EncodeToString([]byte(name + "=" + value))
		c.Name = strings.ToValidUTF8(name, "\uFFFD")
		c.Value = strings.ToValidUTF8(value, "\uFFFD")
	}
	c.Quoted = len(c.Value) > 1 && c.Value[0] == '"' && c.Value[len(c.Value)-1] == '"'
	if c.Quoted {
		c.Value = c.Value[1 : len(c.Value)-1]
	}
	var byAge time.Time
	for attribute := range strings.SplitSeq(attributes, ";") {
		switch name, value, _ := cutPair(attribute); strings.ToLower(name) {
		case "expires":
			if date, ok := parseCookieDate(value); ok {
				c.Expires = date
			}
		case "max-age":
			if seconds, err := strconv.ParseInt(value, 10, 64); (err == nil || errors.Is(err, strconv.ErrRange)) && value[0] != '+' {
				byAge = time.Now().Add(time.Duration(min(max(seconds, -1), int64(maxCookieAge.Seconds()))) * time.Second).UTC()
			}
		case "domain":
			if value != "" {
				c.Domain = strings.ToLower(strings.TrimPrefix(value, "."))
			}
		case "path":
			c.Path = value
			if !strings.HasPrefix(value, "/") {
				c.Path = defaultPath(from)
			}
		case "secure":
			c.Secure = true
		}
	}
	if !byAge.IsZero() {
		c.Expires = byAge
	}
	return c, len(name)+len(value)+len(c.Path)+len(c.Domain) <= maxCookieBytes && (c.Domain == "" || inDomain(from, c.Domain))
}

func cutPair(s string) (name, value string, ok bool) {
	name, value, ok = strings.Cut(s, "=")
	return strings.Trim(name, " \t"), strings.Trim(value, " \t"), ok
}

// defaultPath is the folder of a URL's path (section 5.1.4).
func defaultPath(u *url.URL) string {
	path := u.EscapedPath()
	if last := strings.LastIndexByte(path, '/'); last > 0 {
		return path[:last]
	}
	return "/"
}

var months = []string{"jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"}

// parseCookieDate finds a time, a day, a month and a year, in any order and among any other words (section 5.1.1).
func parseCookieDate(s string) (time.Time, bool) {
	var clock []int
	day, month, year := -1, -1, -1
	for _, token := range strings.FieldsFunc(strings.ToLower(s), isDateDelimiter) {
		number, rest := cutNumber(token)
		digits := len(token) - len(rest)
		switch hms, named := parseClock(token), slices.Index(months, token[:min(3, len(token))]); {
		case clock == nil && hms != nil:
			clock = hms
		case day < 0 && 1 <= digits && digits <= 2:
			day = number
		case month < 0 && named >= 0:
			month = named + 1
		case year < 0 && 2 <= digits && digits <= 4:
			year = number
		}
	}
	if 70 <= year && year <= 99 {
		year += 1900
	} else if 0 <= year && year <= 69 {
		year += 2000
	}
	if clock == nil || month < 0 || year < 1601 || clock[0] > 23 || clock[1] > 59 || clock[2] > 59 {
		return time.Time{}, false
	}
	date := time.Date(year, time.Month(month), day, clock[0], clock[1], clock[2], 0, time.UTC)
	return date, date.Day() == day
}

func isDateDelimiter(r rune) bool {
	return r == '\t' || ' ' <= r && r <= '/' || ';' <= r && r <= '@' || '[' <= r && r <= '`' || '{' <= r && r <= '~'
}

// parseClock returns the hour, minute and second that a token starts with, or nil.
func parseClock(token string) (hms []int) {
	for i, field := range strings.SplitN(token, ":", 3) {
		number, rest := cutNumber(field)
		if digits := len(field) - len(rest); digits < 1 || digits > 2 || i < 2 && rest != "" {
			return nil
		}
		hms = append(hms, number)
	}
	if len(hms) < 3 {
		return nil
	}
	return hms
}

func cutNumber(s string) (number int, rest string) {
	rest = strings.TrimLeft(s, "0123456789")
	number, _ = strconv.Atoi(s[:len(s)-len(rest)]) // callers count the digits
	return number, rest
}
