// Package share gives each user a share of a total, so that no user can use up what all of them need.
package share

import (
	"context"
	"fmt"
	"sync"
)

// Pool bounds something for each user, and for all together. Its exported fields must be set before use.
type Pool struct {
	// What names the thing in errors, in the plural: "open streams".
	What        string
	Each, Total int64
	// Overdraft is for leases that grow bit by bit, which could all end up waiting for each other.
	// It lets one lease of each user pass Each, and one of those pass Total.
	Overdraft bool

	mu    sync.Mutex
	all   usage
	users map[string]usage
	freed chan struct{} // closes when there is more room; nil while no one waits
}

type usage struct {
	held      int64
	overdrawn *Lease
}

// LimitError says which limit a user would pass.
type LimitError struct {
	// Own is set for the user's share, and not for the total.
	Own   bool
	Limit int64
	What  string
}

func (e *LimitError) Error() string {
	if e.Own {
		return fmt.Sprintf("you are at the limit of %d %s", e.Limit, e.What)
	}
	return fmt.Sprintf("the server is at its limit of %d %s", e.Limit, e.What)
}

// Lease is what one holder has of its user's share. It is not safe for concurrent use.
type Lease struct {
	pool *Pool
	user string
	held int64
}

// Lease returns a lease that holds nothing yet.
func (p *Pool) Lease(user string) *Lease { return &Lease{pool: p, user: user} }

// Take returns a lease of n. An error is a *[LimitError].
func (p *Pool) Take(user string, n int64) (*Lease, error) {
	l := p.Lease(user)
	return l, l.Grow(n)
}

// Force returns a lease of n whatever the limits, for what exists already and must be counted.
func (p *Pool) Force(user string, n int64) *Lease {
	l := p.Lease(user)
	p.mu.Lock()
	defer p.mu.Unlock()
	l.addLocked(n)
	return l
}

// Check returns the error that Take would, and takes nothing.
func (p *Pool) Check(user string, n int64) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.Lease(user).checkLocked(n)
}

// InUse is what all users hold.
func (p *Pool) InUse() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.all.held
}

// Held is what the lease holds.
func (l *Lease) Held() int64 { return l.held }

// Grow adds n to the lease. It cannot fail if n is negative. An error is a *[LimitError].
func (l *Lease) Grow(n int64) error {
	if n == 0 {
		return nil
	}
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	return l.growLocked(n)
}

// Resize makes the lease hold n, as Grow would.
func (l *Lease) Resize(n int64) error { return l.Grow(n - l.held) }

// Release gives back all that the lease holds. It may then grow again.
func (l *Lease) Release() { _ = l.Resize(0) }

// Await is Grow, but it waits for room until ctx ends.
func (l *Lease) Await(ctx context.Context, n int64) error {
	for {
		freed := l.growOrWatch(n)
		if freed == nil {
			return nil
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// growOrWatch returns nil if the lease has grown, or else a channel that closes when it is worth trying again.
func (l *Lease) growOrWatch(n int64) <-chan struct{} {
	p := l.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if l.growLocked(n) == nil {
		return nil
	}
	if p.freed == nil {
		p.freed = make(chan struct{})
	}
	return p.freed
}

func (l *Lease) growLocked(n int64) error {
	if err := l.checkLocked(n); err != nil {
		return err
	}
	l.addLocked(n)
	return nil
}

func (l *Lease) checkLocked(n int64) error {
	p := l.pool
	own := p.users[l.user]
	pastTotal := p.all.held+n > p.Total
	switch {
	case n <= 0:
		return nil
	case own.held+n > p.Each && !l.mayOverdraw(own):
		return &LimitError{true, p.Each, p.What}
	case pastTotal && (!l.mayOverdraw(own) || !l.mayOverdraw(p.all)):
		return &LimitError{false, p.Total, p.What}
	}
	return nil
}

func (l *Lease) mayOverdraw(u usage) bool {
	return l.pool.Overdraft && (u.overdrawn == nil || u.overdrawn == l)
}

func (l *Lease) addLocked(n int64) {
	p := l.pool
	own := p.users[l.user]
	l.held += n
	own.held += n
	p.all.held += n
	if n > 0 && p.Overdraft {
		if p.all.held > p.Total {
			p.all.overdrawn = l
		}
		if p.all.held > p.Total || own.held > p.Each {
			own.overdrawn = l
		}
	}
	if l.held == 0 {
		own.endOverdraft(l)
		p.all.endOverdraft(l)
	}
	p.setUsageLocked(l.user, own)
	if n < 0 && p.freed != nil {
		close(p.freed)
		p.freed = nil
	}
}

func (u *usage) endOverdraft(l *Lease) {
	if u.overdrawn == l {
		u.overdrawn = nil
	}
}

// setUsageLocked keeps no entry for a user who holds nothing, so the pool's size is bounded by its total.
func (p *Pool) setUsageLocked(user string, u usage) {
	switch {
	case u.held == 0:
		delete(p.users, user)
	case p.users == nil:
		p.users = map[string]usage{user: u}
	default:
		p.users[user] = u
	}
}
