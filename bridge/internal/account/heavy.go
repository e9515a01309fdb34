package account

import "context"

// Checking arguments can take over a hundred times their size in memory, so large ones take turns.
const (
	lightArguments = 64 << 10
	// heavyRoom is how many bytes of large arguments are checked at once, for all users.
	heavyRoom = 6 << 20
)

// InTurn runs check, which reads arguments of this size. Small ones never wait. A user's
// large ones go one at a time, so that no user fills the queue for the room that all share.
func (t *Users) InTurn(ctx context.Context, size int, check func() error) error {
	if size <= lightArguments {
		return check()
	}
	turn := t.heavyTurns.Lease(UserOf(ctx))
	if err := turn.Await(ctx, 1); err != nil {
		return err
	}
	defer turn.Release()
	weight := int64(min(size, heavyRoom))
	if err := t.heavyRoom.Acquire(ctx, weight); err != nil {
		return err
	}
	defer t.heavyRoom.Release(weight)
	return check()
}
