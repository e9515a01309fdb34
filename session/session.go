// Package session keeps one user's standing at one site: cookies, a token and
// the last AURA-State.
//
// A session belongs to a user and never to a connection or a process, since
// hosts open and kill those at will. So its truth is in a [Store]: each call
// starts from a fresh [Snapshot], and an [Exchange] writes back only what the
// reply changed. The package knows nothing of MCP.
package session

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/aura-mcp/aura-mcp/aura"
)

// A record is written in the lowest version that has its fields, as a release that lacks one would misuse the rest.
const (
	recordVersion = 1
	grantVersion  = 2 // has RefreshToken and RenewAt
	sendAsVersion = 3 // has SendAs
)

// Options says whose session it is, and where.
type Options struct {
	// Store is required.
	Store Store
	// User is empty for the owner of the store.
	User string
	// Name tells apart two accounts that one user has at one site. It may be empty.
	Name string
	// Site is the site's base URL, and is required. Another URL is another session.
	Site *url.URL
	// Token is used until a sign-in gives another.
	Token string
	// Login is the arguments with which the caller signs in by itself, if it does.
	// They are never stored. A change to them or to Token starts afresh.
	Login json.RawMessage
	// TTL is how long the session is kept unused. Zero is for ever.
	TTL time.Duration
}

// Session is safe for concurrent use.
type Session struct {
	opts Options
	key  string
	// configured is 16 bits of a hash of Token and Login: enough to notice that
	// they changed, and too few to guess a password from.
	configured string
	latest     atomic.Pointer[Snapshot] // spares decoding the same record again
	signIns    singleflight.Group
	unsaved    atomic.Pointer[unsaved] // nil unless a write has failed
	saving     atomic.Bool             // a Save is at work
}

// record is the stored format.
type record struct {
	Version int      `json:"version"`
	Cookies []cookie `json:"cookies,omitempty"`
	Token   string   `json:"token,omitempty"`
	// RefreshToken and RenewAt came with Token from an OAuth server.
	RefreshToken string    `json:"refresh_token,omitempty"`
	RenewAt      time.Time `json:"renew_at,omitzero"`
	// SendAs is how Token travels, if its sign-in settled that.
	SendAs sendAs `json:"send_as,omitzero"`
	// Account tells the account of a sign-in on purpose from others. A release that drops it only voids a yes.
	Account string `json:"account,omitempty"`

	State *aura.State `json:"state,omitempty"`
	// StateOf says which manifest and credentials State was seen with.
	StateOf string `json:"state_of,omitempty"`
	// States counts changes of State, and Epoch counts sign-ins and sign-outs.
	// A reply that finds either changed since its request was sent is late.
	States int `json:"states,omitempty"`
	Epoch  int `json:"epoch,omitempty"`
	// Decided is when the last sign-in or sign-out on purpose was sent.
	Decided time.Time `json:"decided,omitzero"`

	SignedIn bool `json:"signed_in,omitempty"`
	// Held is true after the user signs out, and stops the bridge from signing in again by itself.
	Held bool `json:"held,omitempty"`
	// Configured is the Session.configured that the record belongs to.
	Configured string    `json:"configured,omitempty"`
	Attempt    *attempt  `json:"attempt,omitempty"`
	Used       time.Time `json:"used,omitzero"`
}

type sendAs struct {
	Header string `json:"header"`
	Prefix string `json:"prefix,omitempty"`
}

func (r *record) lowestVersion() int {
	switch {
	case r.SendAs != sendAs{}:
		return sendAsVersion
	case r.RefreshToken != "" || !r.RenewAt.IsZero():
		return grantVersion
	}
	return recordVersion
}

// New returns a handle on a session. It reads nothing yet.
func New(opts Options) *Session {
	s := &Session{opts: opts, key: "session/" + url.PathEscape(opts.User) + "/" + url.PathEscape(opts.Name) + "/" + opts.Site.String()}
	if opts.Token != "" || opts.Login != nil {
		sum := sha256.Sum256(fmt.Appendf(nil, "%s\x00%s\x00%s", s.key, opts.Token, opts.Login))
		s.configured = fmt.Sprintf("%x", sum[:2])
	}
	return s
}

// Key is the session's key in its Store.
func (s *Session) Key() string { return s.key }

// Load returns the session as it is now. It returns the same pointer for as
// long as nothing changes.
func (s *Session) Load(ctx context.Context) (*Snapshot, error) {
	data, err := s.opts.Store.Load(ctx, s.key)
	if err == nil {
		data, err = s.withUnsaved(data)
	}
	if err != nil {
		return nil, err
	}
	return s.snapshot(data)
}

func (s *Session) snapshot(data json.RawMessage) (*Snapshot, error) {
	if latest := s.latest.Load(); latest != nil && bytes.Equal(latest.data, data) {
		return latest, nil
	}
	r, err := s.decode(data)
	if err != nil {
		return nil, err
	}
	snapshot := &Snapshot{session: s, data: data, record: r}
	s.latest.Store(snapshot)
	return snapshot, nil
}

func (s *Session) decode(data json.RawMessage) (record, error) {
	r := record{Version: recordVersion}
	var err error
	if data != nil {
		err = json.Unmarshal(data, &r)
	}
	switch {
	case r.Version > sendAsVersion:
		return r, fmt.Errorf("the session was %w; upgrade this one", errNewer)
	case err != nil:
		return r, fmt.Errorf("the session is %w, and signing out resets it: %w", errDamaged, err)
	case s.configured != "" && r.Configured != s.configured:
		// The credentials have changed, so what is stored may be another account's.
		return record{Version: recordVersion, States: r.States, Epoch: r.Epoch, Decided: r.Decided, Configured: s.configured}, nil
	}
	return r, nil
}

// update changes the record in the store, unless change returns false. It also stores whatever is unsaved.
func (s *Session) update(ctx context.Context, change func(r *record) bool) (*Snapshot, error) {
	var data json.RawMessage
	u := s.unsaved.Load()
	err := s.opts.Store.Update(ctx, s.key, s.opts.TTL, func(old json.RawMessage) (json.RawMessage, error) {
		r, err := s.decode(old)
		if errors.Is(err, errDamaged) { // so that Reset repairs it
			r, err = s.decode(nil)
		}
		data = old
		if err != nil {
			return old, err
		}
		if u != nil {
			u.merge(&r)
		}
		if !change(&r) && u == nil {
			return old, nil
		}
		r.Used = time.Now().UTC()
		r.Version = r.lowestVersion()
		data, err = json.Marshal(r)
		return data, err
	})
	if err != nil {
		return nil, err
	}
	if u != nil {
		s.saved(u)
	}
	return s.snapshot(data)
}
