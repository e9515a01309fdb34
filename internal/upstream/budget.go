package upstream

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/aura-mcp/aura-mcp/internal/base/progress"
)

// memoryPatience is the longest that a reply waits for room.
const memoryPatience = 2 * time.Minute

var errNoRoom = fmt.Errorf("%w just now: other large replies have held the memory for it for %v", ErrTooLarge, memoryPatience)

// replyMemory is for the whole process. One reply may overdraw it, and the garbage collector may double the sum.
var replyMemory = newBudget(192<<20, 48<<20)

// budget shares memory among users. Whoever would pass the size or their share waits.
//
// A reply of unknown length takes memory as it arrives, so all could end up waiting for each other.
// To prevent that, one lease of each user may overdraw the share, and one of those may overdraw the size.
type budget struct {
	size, share int64

	mu    sync.Mutex
	all   usage
	users map[string]*usage
	freed chan struct{} // closes when there is more room; nil while no one waits
}

type usage struct {
	held      int64
	overdrawn *lease
}

// lease is the memory of one call. It is not safe for concurrent use.
type lease struct {
	budget *budget
	user   string
	held   int64
}

func newBudget(size, share int64) *budget {
	return &budget{size: size, share: share, users: map[string]*usage{}}
}

// grow waits until the lease can have n more bytes. The wait is not the site's fault, so it stops the timer.
func (l *lease) grow(ctx context.Context, n int64, t *timer) error {
	freed := l.tryGrow(n)
	if freed == nil {
		return nil
	}
	t.pause()
	defer t.restart()
	progress.Report(ctx, progress.Step{Message: "Waiting for other large replies"})
	for giveUp := time.After(memoryPatience); freed != nil; freed = l.tryGrow(n) {
		select {
		case <-freed:
		case <-giveUp:
			return errNoRoom
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// tryGrow returns nil if it took n bytes, or else a channel that closes when it is worth trying again.
func (l *lease) tryGrow(n int64) <-chan struct{} {
	if n == 0 {
		return nil
	}
	b := l.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	user := b.users[l.user]
	if user == nil {
		user = new(usage)
	}
	pastSize := b.all.held+n > b.size
	pastShare := pastSize || user.held+n > b.share
	if pastShare && !user.mayOverdraw(l) || pastSize && !b.all.mayOverdraw(l) {
		if b.freed == nil {
			b.freed = make(chan struct{})
		}
		return b.freed
	}
	if pastShare {
		user.overdrawn = l
	}
	if pastSize {
		b.all.overdrawn = l
	}
	b.users[l.user] = user
	l.held, user.held, b.all.held = l.held+n, user.held+n, b.all.held+n
	return nil
}

func (u *usage) mayOverdraw(l *lease) bool { return u.overdrawn == nil || u.overdrawn == l }

// release gives back all that the lease holds.
func (l *lease) release() {
	if l.held == 0 {
		return
	}
	b := l.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, u := range []*usage{&b.all, b.users[l.user]} {
		if u.held -= l.held; u.overdrawn == l {
			u.overdrawn = nil
		}
	}
	if l.held = 0; b.users[l.user].held == 0 {
		delete(b.users, l.user)
	}
	if b.freed != nil {
		close(b.freed)
		b.freed = nil
	}
}
