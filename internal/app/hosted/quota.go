package hosted

import (
	"fmt"
	"sync"
)

// quota bounds something for each user, and for all together.
type quota struct {
	what        string
	each, total int

	mu     sync.Mutex
	byUser map[string]int
	used   int
}

// limitError says which quota is used up.
type limitError string

func (e limitError) Error() string { return string(e) }

// take adds n to what a user holds. It cannot fail if n is negative.
func (q *quota) take(user string, n int) error {
	if n == 0 {
		return nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case q.byUser[user]+n > q.each:
		return limitError(fmt.Sprintf("you are at the limit of %d %s", q.each, q.what))
	case q.used+n > q.total:
		return limitError(fmt.Sprintf("the server is at its limit of %d %s", q.total, q.what))
	case q.byUser == nil:
		q.byUser = map[string]int{}
	}
	q.used += n
	if q.byUser[user] += n; q.byUser[user] == 0 {
		delete(q.byUser, user)
	}
	return nil
}

func (q *quota) give(user string, n int) { _ = q.take(user, -n) }

func (q *quota) inUse() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.used
}
