// Package link keeps the one-time links to the sign-in and approval pages, and the answers that users give.
//
// All of a user's links are one value in the store. So any process or replica can serve
// a link, each change is atomic, and no user's request can reach another's link.
package link

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
	"github.com/aura-mcp/aura-mcp/internal/base/pace"
	"github.com/aura-mcp/aura-mcp/session"
)

// Path comes between the base URL and a link's ID.
const Path = "/pages/"

const (
	// A user has at most this many open approvals, open sign-ins, and links that have done their job. The oldest makes room.
	maxApprovals, maxSignIns, maxFinished = 16, 128, 16
	// maxInAll is for one process, which then issues no more.
	maxInAll = 10_000

	pollEvery = 250 * time.Millisecond
)

// The errors of an ID that leads to no open link.
var (
	ErrUnknown = errors.New("the user has no such link")
	ErrExpired = errors.New("the link has expired")
	ErrUsed    = errors.New("the link has been used")
)

// ErrFull refuses a new link.
var ErrFull = fmt.Errorf("the bridge is at its limit of %d open links", maxInAll)

// Links is the links of all users. Each method works on those of its context's user.
type Links struct {
	Store session.Store
	// Base returns the URL at which the context's user reaches the pages, or "" if they cannot. It is nil if the pages are off.
	Base func(context.Context) string

	open counter
}

// Offered reports whether the context's user can be given a link.
func (s *Links) Offered(ctx context.Context) bool { return s.Base != nil && s.Base(ctx) != "" }

// URL returns the address of a link's page.
func (s *Links) URL(ctx context.Context, l *Link) string { return s.Base(ctx) + Path + l.ID }

// Issue returns an open link. A recent one about the same subject is given again,
// so that a model which repeats its call does not push out the page that the user has open.
func (s *Links) Issue(ctx context.Context, d Draft) (issued *Link, err error) {
	err = s.update(ctx, func(links []*Link) ([]*Link, error) {
		for _, l := range links {
			if l.Outcome == "" && time.Since(l.Issued) < Life/2 && l.Account == d.Account && l.is(l.idFor(d.Subject)) {
				issued = l
				if d.Background.Refused != nil && l.Background().Refused == nil {
					l.setBackground(d.Background)
				}
				return links, nil
			}
		}
		issued = newLink(d)
		links = trim(append(links, issued))
		return links, s.open.set(account.UserOf(ctx), len(links))
	})
	return issued, err
}

// trim drops the links that are over a limit. An answer that waits for its call is never dropped.
func trim(links []*Link) []*Link {
	links = keepNewest(links, maxApprovals, func(l *Link) bool { return l.Outcome == "" && l.Kind == Approval })
	links = keepNewest(links, maxSignIns, func(l *Link) bool { return l.Outcome == "" && l.Kind == SignIn })
	return keepNewest(links, maxFinished, func(l *Link) bool { return l.Outcome != "" && !l.awaitsCall() })
}

// keepNewest drops all but the last of the links that are counted.
func keepNewest(links []*Link, most int, counted func(*Link) bool) []*Link {
	for i, l := range slices.Backward(links) {
		if !counted(l) {
			continue
		}
		most--
		if most < 0 {
			links = slices.Delete(links, i, i+1)
		}
	}
	return links
}

// Find returns the open link that has an ID. With ErrUsed it returns the link too.
func (s *Links) Find(ctx context.Context, id string) (*Link, error) {
	stored, err := s.Store.Load(ctx, key(ctx))
	if err != nil {
		return nil, err
	}
	return find(decode(stored), id)
}

// Change is Find, and stores what change does to the link unless that fails. change may be called more than once.
func (s *Links) Change(ctx context.Context, id string, change func(*Link) error) (found *Link, err error) {
	err = s.update(ctx, func(links []*Link) (_ []*Link, err error) {
		if found, err = find(links, id); err != nil {
			return nil, err
		}
		return links, change(found)
	})
	return found, err
}

// Await waits until a link is no longer open or ctx ends, and returns its outcome if it has one.
// It polls, as the page may be served by another process.
func (s *Links) Await(ctx context.Context, id string) Outcome {
	for {
		l, err := s.Find(ctx, id)
		if errors.Is(err, ErrUsed) {
			return l.Outcome
		}
		if err != nil || pace.Sleep(ctx, pollEvery) != nil {
			return ""
		}
	}
}

func find(links []*Link, id string) (*Link, error) {
	switch i := slices.IndexFunc(links, func(l *Link) bool { return l.is(id) }); {
	case i >= 0 && links[i].Outcome != "":
		return links[i], ErrUsed
	case expired(id):
		return nil, ErrExpired
	case i < 0:
		return nil, ErrUnknown
	default:
		return links[i], nil
	}
}

// key starts with "once/", which has the Redis store void the value at a failover. A used link so never opens again.
func key(ctx context.Context) string { return "once/links/v1/" + url.PathEscape(account.UserOf(ctx)) }

func decode(stored json.RawMessage) []*Link {
	var links []*Link
	if json.Unmarshal(stored, &links) != nil {
		return nil // the user just gets a new link
	}
	return slices.DeleteFunc(links, func(l *Link) bool { return l == nil || l.stale() })
}

func (s *Links) update(ctx context.Context, change func([]*Link) ([]*Link, error)) error {
	return s.Store.Update(ctx, key(ctx), Life, func(stored json.RawMessage) (json.RawMessage, error) {
		links, err := change(decode(stored))
		if err != nil || len(links) == 0 {
			return nil, err
		}
		return json.Marshal(links)
	})
}
