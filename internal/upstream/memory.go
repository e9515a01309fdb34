package upstream

import (
	"context"
	"fmt"
	"time"

	"github.com/aura-mcp/aura-mcp/internal/base/progress"
	"github.com/aura-mcp/aura-mcp/internal/base/share"
)

// memoryTimeout is the longest that a reply waits for room.
const memoryTimeout = 2 * time.Minute

var errNoRoom = fmt.Errorf("%w just now: other large replies have held the memory for it for %v", ErrTooLarge, memoryTimeout)

// replyMemory is for the whole process. One reply may overdraw it, and the garbage collector may double the sum.
var replyMemory = &share.Pool{Each: 48 << 20, Total: 192 << 20, Overdraft: true}

// reserve waits until a reply can have n more bytes. The wait is not the site's fault, so it stops the timer.
func reserve(ctx context.Context, memory *share.Lease, n int64, t *timer) error {
	if memory.Grow(n) == nil {
		return nil
	}
	t.pause()
	defer t.restart()
	progress.Report(ctx, progress.Step{Message: "Waiting for other large replies"})
	ctx, cancel := context.WithTimeoutCause(ctx, memoryTimeout, errNoRoom)
	defer cancel()
	return memory.Await(ctx, n)
}
