package files

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/aura-mcp/aura-mcp/internal/base/progress"
)

const scanBytes, overlapBytes = 1 << 20, 64 << 10

// Scan shows check the size bytes of content in parts, until it returns an error.
// The parts overlap, so any run of up to 64 KiB is whole in one of them.
func Scan(ctx context.Context, content io.Reader, size int64, check func(part []byte) error) error {
	meter := progress.NewMeter(ctx, "Checking", size)
	buffer := make([]byte, min(size+1, scanBytes)+overlapBytes)
	for kept := 0; ; kept = copy(buffer, buffer[len(buffer)-overlapBytes:]) {
		n, err := io.ReadFull(content, buffer[kept:])
		meter.Add(n)
		if err := cmp.Or(ctx.Err(), check(buffer[:kept+n])); err != nil {
			return err
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
