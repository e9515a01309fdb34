package addsite

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/base/intent"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
)

// Seen is what a trial's reads have shown.
type Seen struct {
	// Works names a read that gave data, and WantsSignIn one that was turned away. Either may be empty.
	Works, WantsSignIn string
	// Doubt says what came of the first read, if none of them settled anything.
	Doubt string

	webPage   string // a read that gave one where data is promised
	silent    bool   // no read got an answer
	absent    bool   // no read found its path
	forbidden bool   // a visitor is turned away with 403, and never with 401
	challenge upstream.Challenge
	location  string // where a read was sent to sign in
	csrf      string // a header that a 409 handed out
}

func seenIn(readings []bridge.Reading) Seen {
	seen := Seen{Doubt: "the site has no read that is safe to try", absent: len(readings) > 0, silent: len(readings) > 0}
	unauthorized := false
	for i, r := range readings {
		if i == 0 {
			seen.Doubt = outcomeOf(r)
		}
		notThere := r.Status == http.StatusNotFound || r.Status == http.StatusMethodNotAllowed || r.Status/100 == 3 ||
			r.Status/100 == 2 && !r.Works
		seen.absent = seen.absent && notThere
		seen.silent = seen.silent && r.Status == 0
		unauthorized = unauthorized || r.SignedOut && r.Status != http.StatusForbidden
		switch {
		case r.Works:
			seen.Works = cmp.Or(seen.Works, r.Tool)
		case r.SignedOut || r.Status == http.StatusForbidden:
			seen.WantsSignIn = cmp.Or(seen.WantsSignIn, r.Tool)
			seen.challenge = append(seen.challenge, upstream.ChallengeOf(r.Header)...)
			seen.location = cmp.Or(seen.location, r.Header.Get("Location"))
		case r.WebPage:
			seen.webPage = cmp.Or(seen.webPage, r.Tool)
		case r.Status == http.StatusConflict:
			seen.csrf = cmp.Or(seen.csrf, csrfHeaderIn(r.Header))
		}
	}
	// One 403 beside a read that works is as likely for want of a right.
	seen.forbidden = seen.WantsSignIn != "" && !unauthorized && seen.Works == ""
	return seen
}

func outcomeOf(r bridge.Reading) string {
	switch {
	case r.Status == 0:
		return r.Tool + " got no answer"
	case r.Status/100 == 2:
		return r.Tool + " gave no data, but a web page, null or a failure"
	}
	return fmt.Sprintf("%s answered %d", r.Tool, r.Status)
}

func csrfHeaderIn(header http.Header) string {
	words := intent.Words{"csrf", "xsrf", "csrftoken", "session", "token"}
	for _, name := range slices.Sorted(maps.Keys(header)) {
		if words.In(name) {
			return name
		}
	}
	return ""
}

// answers reports whether the API is where the reads went.
func (s Seen) answers() bool { return s.Works != "" || s.WantsSignIn != "" }

// misplaced reports whether the reads suggest that the API is elsewhere.
func (s Seen) misplaced() bool { return !s.answers() && (s.webPage != "" || s.absent) }
