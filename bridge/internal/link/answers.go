package link

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
	"github.com/aura-mcp/aura-mcp/session"
)

// Decision is what a user said to a request. The zero value is no answer.
type Decision struct {
	Outcome Outcome
	// Account is the one at the site that it was given for.
	Account string
	At      time.Time
}

// Answer closes an approval link. Its results are those of [Links.Change].
// A no is recorded first and lifted last, so that a failure in between errs towards it.
func (s *Links) Answer(ctx context.Context, open *Link, outcome Outcome) (*Link, error) {
	gists := open.Background().Gists // a link from a release that kept none has its no recorded by the next call
	recordsNo := outcome == Declined && gists != nil
	if recordsNo {
		if err := s.Record(ctx, gists, Declined); err != nil {
			return nil, err
		}
	}
	l, err := s.Change(ctx, open.ID, func(l *Link) error {
		l.Close(outcome)
		l.Delivered = recordsNo
		return nil
	})
	if err == nil && outcome == Approved && gists != nil {
		err = s.Record(ctx, gists, Approved)
	}
	return l, err
}

// TakeAnswer returns the answer that waits for a request in a session. Each is returned once.
func (s *Links) TakeAnswer(ctx context.Context, subject Subject, now *session.Snapshot) (answer Decision, err error) {
	err = s.update(ctx, func(links []*Link) ([]*Link, error) {
		answer = Decision{}
		for _, l := range links {
			forAnother := l.Outcome == Approved && l.Account != "" && !now.Continues(l.Account)
			if !l.awaitsCall() || forAnother || !l.is(l.idFor(subject)) {
				continue
			}
			l.Delivered = true
			if answer.Outcome != Declined { // of two pages about one request, a no wins
				answer = Decision{l.Outcome, l.Account, l.Used}
			}
		}
		return links, nil
	})
	return answer, err
}

// PutBack leaves a yes for the next call of a request, as the one that took it came to nothing. It lasts no longer for that.
func (s *Links) PutBack(ctx context.Context, subject Subject, yes Decision) error {
	l := newLink(Draft{Subject: subject, Account: yes.Account})
	l.Close(Approved)
	l.Used = yes.At
	return s.update(ctx, func(links []*Link) ([]*Link, error) { return trim(append(links, l)), nil })
}

const (
	nosVersion = 1
	// maxNos is kept by dropping the oldest. Within Life, a person does not say no to so many, even fifty at a time.
	maxNos = 5000
)

// nos is the stored form of the requests that a user has lately declined.
// Unlike links they outlast a failover of the store, where a lost no is the harm.
type nos struct {
	Version int    `json:"version"`
	Salt    string `json:"salt"`
	// Said has the time of each no, by a salted hash of its request's gist.
	Said map[string]time.Time `json:"said"`
}

func nosKey(ctx context.Context) string { return "declined/" + url.PathEscape(account.UserOf(ctx)) }

func decodeNos(stored json.RawMessage) (nos, error) {
	n := nos{Said: map[string]time.Time{}}
	if json.Unmarshal(stored, &n) != nil || n.Said == nil {
		return nos{Version: nosVersion, Salt: rand.Text(), Said: map[string]time.Time{}}, nil
	}
	if n.Version > nosVersion {
		return n, fmt.Errorf("the declined requests were stored by a newer aura-mcp, in version %d", n.Version)
	}
	maps.DeleteFunc(n.Said, func(_ string, at time.Time) bool { return time.Since(at) >= Life })
	return n, nil
}

func (n nos) name(gist []byte) string {
	mac := hmac.New(sha256.New, []byte(n.Salt))
	mac.Write(gist)
	return fmt.Sprintf("%.16x", mac.Sum(nil))
}

func (n nos) add(gist []byte) {
	if len(n.Said) >= maxNos {
		oldest := slices.MinFunc(slices.Collect(maps.Keys(n.Said)), func(a, b string) int { return n.Said[a].Compare(n.Said[b]) })
		delete(n.Said, oldest)
	}
	n.Said[n.name(gist)] = time.Now().UTC()
}

// NoStands reports whether the user has lately declined any of some requests. gists is called only if they have declined any at all.
func (s *Links) NoStands(ctx context.Context, gists func() [][]byte) (bool, error) {
	stored, err := s.Store.Load(ctx, nosKey(ctx))
	if stored == nil {
		return false, err
	}
	n, err := decodeNos(stored)
	return slices.ContainsFunc(gists(), func(gist []byte) bool { return !n.Said[n.name(gist)].IsZero() }), err
}

// Record makes a no stand for some requests, and a yes lift it.
func (s *Links) Record(ctx context.Context, gists [][]byte, outcome Outcome) error {
	return s.Store.Update(ctx, nosKey(ctx), Life, func(stored json.RawMessage) (json.RawMessage, error) {
		n, err := decodeNos(stored)
		if err != nil {
			return nil, err
		}
		for _, gist := range gists {
			delete(n.Said, n.name(gist))
			if outcome == Declined {
				n.add(gist)
			}
		}
		if len(n.Said) == 0 {
			return nil, nil
		}
		return json.Marshal(n)
	})
}
