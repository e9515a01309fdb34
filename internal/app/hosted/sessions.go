package hosted

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"time"

	"github.com/aura-mcp/aura-mcp/internal/base/pace"
	"github.com/aura-mcp/aura-mcp/internal/base/share"
	"github.com/aura-mcp/aura-mcp/session"
)

// An MCP session holds no sign-in, so losing one costs its client only a new initialize.
const (
	sessionIdle        = 30 * time.Minute
	maxSessionsPerUser = 512
	maxSessions        = 50_000
	// touchEvery is how often a session in use is marked so for other replicas.
	touchEvery = 5 * time.Minute
)

var (
	errNoSession    = errors.New("there is no such MCP session; initialize again")
	errSessionLimit = fmt.Errorf("too many MCP sessions are in use; the limit is %d for each user, and %d in all",
		maxSessionsPerUser, maxSessions)
)

// sessionTable binds Streamable HTTP's session ids to their users, and expires them.
type sessionTable struct {
	shared session.Store   // or nil
	forget func(id string) // frees what mcp-go holds for a session
	room   share.Pool

	mu     sync.Mutex
	byUser map[string]map[string]*mcpSession
}

type mcpSession struct {
	place         *share.Lease
	requests      int // in progress
	used, touched time.Time
}

// sharedSession is the stored form. A deleted session leaves a record, so that it
// differs from one that Redis lost in a restart, which a replica puts back.
type sharedSession struct {
	Deleted bool      `json:"deleted,omitempty"`
	Touched time.Time `json:"touched"`
}

func newSessionTable(shared session.Store, forget func(string)) *sessionTable {
	return &sessionTable{
		shared: shared, forget: forget, room: share.Pool{Each: maxSessionsPerUser, Total: maxSessions},
		byUser: map[string]map[string]*mcpSession{},
	}
}

func sharedKey(user, id string) string { return "mcp/v1/" + url.PathEscape(user) + "/" + id }

// use keeps one of the user's sessions from expiring until release.
func (t *sessionTable) use(ctx context.Context, user, id string) (release func(), err error) {
	t.mu.Lock()
	known := t.byUser[user][id] != nil
	t.mu.Unlock()
	stored := false
	if t.shared != nil {
		var record sharedSession
		data, err := t.shared.Load(ctx, sharedKey(user, id))
		stored = data != nil && json.Unmarshal(data, &record) == nil
		switch {
		case record.Deleted:
			t.drop(user, id)
			return nil, errNoSession
		case err != nil && !known:
			return nil, err
		case err == nil && (known || stored) && time.Since(record.Touched) > touchEvery:
			_ = t.publish(ctx, user, id, false) // the next request tries again
		}
	}
	if stored && !known {
		if !t.hasRoom(ctx, user) {
			return nil, errSessionLimit
		}
		t.add(user, id)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.byUser[user][id]
	if s == nil {
		return nil, errNoSession
	}
	s.requests++
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		s.requests--
		s.used = time.Now()
	}, nil
}

func (t *sessionTable) publish(ctx context.Context, user, id string, deleted bool) error {
	if t.shared == nil {
		return nil
	}
	return t.shared.Update(ctx, sharedKey(user, id), sessionIdle+2*touchEvery, func(old json.RawMessage) (json.RawMessage, error) {
		var record sharedSession
		_ = json.Unmarshal(old, &record) // none is not deleted
		return json.Marshal(sharedSession{deleted || record.Deleted, time.Now().UTC()})
	})
}

func (t *sessionTable) add(user, id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byUser[user] == nil {
		t.byUser[user] = map[string]*mcpSession{}
	}
	if t.byUser[user][id] == nil {
		t.byUser[user][id] = &mcpSession{place: t.room.Force(user, 1), used: time.Now(), touched: time.Now()}
	}
}

func (t *sessionTable) remove(user, id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.byUser[user][id]; s != nil {
		s.place.Release()
		delete(t.byUser[user], id)
		if len(t.byUser[user]) == 0 {
			delete(t.byUser, user)
		}
	}
}

func (t *sessionTable) drop(user, id string) {
	t.remove(user, id)
	t.forget(id)
}

// hasRoom makes room for one more session, if need be by dropping the one that
// has been idle longest: some clients open one for each call, and never close it.
func (t *sessionTable) hasRoom(ctx context.Context, user string) bool {
	limit, full := errors.AsType[*share.LimitError](t.room.Check(user, 1))
	if !full {
		return true
	}
	owner, id := t.idlest(func(owner string) bool { return owner == user || !limit.Own })
	if id == "" {
		return false
	}
	t.drop(owner, id)
	if t.shared != nil { // a replica where it is in use puts it back
		_ = t.shared.Update(ctx, sharedKey(owner, id), 0, func(json.RawMessage) (json.RawMessage, error) { return nil, nil })
	}
	return true
}

// idlest returns the session, among those of some users, that has been idle longest. Its id is empty if all are in use.
func (t *sessionTable) idlest(among func(user string) bool) (owner, id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var oldest *mcpSession
	for user, sessions := range t.byUser {
		if !among(user) {
			continue
		}
		for candidate, s := range sessions {
			if s.requests == 0 && (oldest == nil || s.used.Before(oldest.used)) {
				oldest, owner, id = s, user, candidate
			}
		}
	}
	return owner, id
}

// expire drops idle sessions, and keeps those with an open stream alive for other replicas, until ctx ends.
func (t *sessionTable) expire(ctx context.Context) {
	for pace.Sleep(ctx, time.Minute) == nil {
		var due []func()
		t.mu.Lock()
		for user, sessions := range t.byUser {
			for id, s := range sessions {
				if s.requests == 0 && time.Since(s.used) > sessionIdle {
					due = append(due, func() { t.drop(user, id) })
				} else if s.requests > 0 && time.Since(s.touched) > touchEvery {
					s.touched = time.Now()
					due = append(due, func() { _ = t.publish(ctx, user, id, false) })
				}
			}
		}
		t.mu.Unlock()
		for _, do := range due {
			do()
		}
	}
}
