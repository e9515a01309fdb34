package link

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/seal"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// Life is how long a link stays open, and then how long an approval waits for its call.
const Life = 10 * time.Minute

// Kind is what a link's page asks for.
type Kind string

// The kinds.
const (
	SignIn   Kind = "sign-in"
	Approval Kind = "approval"
)

// Outcome is how a link was used. A link that is still open has none.
type Outcome string

// The outcomes.
const (
	Approved Outcome = "approved"
	Declined Outcome = "declined"
	SignedIn Outcome = "signed-in"
	// OutOfTries closes a sign-in that has failed too often.
	OutOfTries Outcome = "out-of-tries"
)

// Subject is what a link is about.
type Subject struct {
	Kind   Kind   `json:"kind"`
	Site   string `json:"site"`
	Origin string `json:"origin"`
	Tool   string `json:"tool,omitempty"`
	// Request is the fingerprint of the request to approve. It is never stored.
	Request []byte `json:"-"`
}

// Link is one page for one user. This is its stored form.
//
// The file store is not encrypted, so a link's ID is not stored, and its detail is sealed with that ID.
// The ID is made from the Salt and the Subject. So the same call, made again, finds its link, and no other call does.
type Link struct {
	Subject
	ID   string `json:"-"`
	Hash []byte `json:"hash"` // of the ID
	Salt string `json:"salt"`
	// Client is the name that the MCP client gave itself, if it gave one.
	Client string    `json:"client,omitempty"`
	Issued time.Time `json:"issued"`
	// Guard is the value of the hidden field in the link's form.
	Guard  string `json:"guard"`
	Sealed []byte `json:"sealed,omitempty"`
	// SealedBackground holds a [Background].
	SealedBackground []byte `json:"background,omitempty"`
	// Account is the one at the site that an approval is for, as a session names it. If it is empty, any will do.
	Account string `json:"account,omitempty"`

	// Tries counts the sign-ins so far. No other may begin before BusyUntil.
	Tries     int       `json:"tries,omitempty"`
	BusyUntil time.Time `json:"busy_until,omitzero"`

	Outcome Outcome   `json:"outcome,omitempty"`
	Used    time.Time `json:"used,omitzero"`
	// Delivered is set once a call has taken the answer.
	Delivered bool `json:"delivered,omitempty"`
	// Unchecked is set if a sign-in was saved with no proof that it works.
	Unchecked bool `json:"unchecked,omitempty"`
}

// Draft is what a link is made from.
type Draft struct {
	Subject
	Client, Account string
	// Detail may be nil. See [Link.SetDetail].
	Detail     []byte
	Background Background
}

// Background is what a page must know of the call that led to it.
type Background struct {
	// Summary and Gists are those of the requests to approve.
	Summary Summary  `json:"summary,omitzero"`
	Gists   [][]byte `json:"gists,omitempty"`
	// Refused is the read that wanted a sign-in, if it was a read.
	Refused *site.Read `json:"refused,omitempty"`
}

// Summary is a request in words, for a person who does not program.
type Summary struct {
	Action      string `json:"action"`
	Description string `json:"description,omitempty"`
	Rows        []Row  `json:"rows,omitempty"`
	// Several is set if it is a list of requests.
	Several bool `json:"several,omitempty"`
}

// Row is one of a request's arguments.
type Row struct {
	Label string `json:"label"`
	Value string `json:"value"`
}

func newLink(d Draft) *Link {
	l := &Link{
		Subject: d.Subject, Account: d.Account, Client: text.Line(d.Client, 60),
		Salt: rand.Text(), Issued: time.Now().UTC(), Guard: rand.Text(),
	}
	l.ID = l.idFor(d.Subject)
	l.Hash = hash(l.ID)
	if d.Detail != nil {
		l.SetDetail(d.Detail)
	}
	l.setBackground(d.Background)
	return l
}

// idFor starts an ID with its expiry, so that an old link is known as expired long after its record has gone.
func (l *Link) idFor(s Subject) string {
	mac := hmac.New(sha256.New, []byte(l.Salt))
	_, _ = fmt.Fprintf(mac, "%q %q %q %q ", s.Kind, s.Site, s.Origin, s.Tool)
	mac.Write(s.Request)
	return strconv.FormatInt(l.Expires().Unix(), 36) + "-" + strings.ToLower(base32.StdEncoding.EncodeToString(mac.Sum(nil)[:20]))
}

func expired(id string) bool {
	stamp, _, found := strings.Cut(id, "-")
	seconds, err := strconv.ParseInt(stamp, 36, 64)
	return found && err == nil && seconds <= time.Now().Unix()
}

func hash(id string) []byte { return new(sha256.Sum256([]byte(id)))[:] }

// is reports whether id is this link's, and if so sets ID.
func (l *Link) is(id string) bool {
	if !hmac.Equal(l.Hash, hash(id)) {
		return false
	}
	l.ID = id
	return true
}

// Expires is when the link closes, unless it is used before.
func (l *Link) Expires() time.Time { return l.Issued.Add(Life) }

// stale reports whether the link's record is of no more use.
func (l *Link) stale() bool {
	if l.Outcome != "" {
		return time.Since(l.Used) >= Life
	}
	return time.Since(l.Issued) >= Life
}

// Close uses the link up, and forgets its detail.
func (l *Link) Close(outcome Outcome) {
	l.Outcome = outcome
	l.Used = time.Now().UTC()
	l.Sealed = nil
	l.SealedBackground = nil
}

// awaitsCall reports whether the link holds an answer that no call has taken.
func (l *Link) awaitsCall() bool { return l.Kind == Approval && l.Outcome != "" && !l.Delivered }

func (l *Link) setBackground(b Background) {
	plain, _ := json.Marshal(b) // it is plain data
	l.SealedBackground = seal.NewKey(l.ID, "background").Seal(plain)
}

// Background returns the zero value for a link that has none.
func (l *Link) Background() (b Background) {
	_ = json.Unmarshal(seal.NewKey(l.ID, "background").Open(l.SealedBackground), &b)
	return b
}

// SetDetail keeps something that only a holder of the link can read: a request's text, or the state of an OAuth sign-in.
func (l *Link) SetDetail(detail []byte) { l.Sealed = seal.NewKey(l.ID, "link").Seal(detail) }

// Detail returns what SetDetail kept, or nil.
func (l *Link) Detail() []byte { return seal.NewKey(l.ID, "link").Open(l.Sealed) }
