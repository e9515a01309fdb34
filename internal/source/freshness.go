package source

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// The bounds of the time between two fetches of a manifest.
const (
	shortestAge = 5 * time.Second
	usualAge    = 5 * time.Minute
	longestAge  = time.Hour
)

// freshFor returns how long a document with these headers needs no revalidation (RFC 9111 section 4.2).
func freshFor(header http.Header) time.Duration {
	if header == nil {
		return shortestAge // a file is cheap to read, and is probably being edited
	}
	lifetime := usualAge.Seconds()
	for directive := range strings.SplitSeq(strings.ToLower(strings.Join(header.Values("Cache-Control"), ",")), ",") {
		directive = strings.TrimSpace(directive)
		if directive == "no-cache" || directive == "no-store" {
			return shortestAge
		}
		if value, ok := strings.CutPrefix(directive, "max-age="); ok {
			lifetime = seconds(value)
		}
	}
	age, _, _ := strings.Cut(header.Get("Age"), ",")
	return time.Duration(min(max(lifetime-seconds(age), shortestAge.Seconds()), longestAge.Seconds())) * time.Second
}

// seconds reads a header's count of seconds. What is not a count is 0.
func seconds(value string) float64 {
	n, _ := strconv.ParseUint(strings.Trim(value, ` "`), 10, 64) // too large a count gives the largest
	return float64(n)
}

// retryAfter returns how long the reply behind a failed fetch asked to be left alone.
func retryAfter(err error) time.Duration {
	if refused, ok := errors.AsType[*statusError](err); ok {
		wait, _ := refused.RetryAfter()
		return wait
	}
	return 0
}
