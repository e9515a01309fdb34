package conversion

import (
	"errors"
	"fmt"
	"slices"

	"github.com/aura-mcp/aura-mcp/aura"
)

// ManifestSchema is the $schema of the manifests that are made.
const ManifestSchema = "https://aura.dev/schemas/v1.0.json"

const maxOperations = 10_000

// Schemas are written with their references expanded, which may take any amount of room.
const (
	// An operation's schema gets mostRoom bytes, or less if all of them together
	// would pass freeRoom and twice the size of the document.
	mostRoom  = 256 << 10
	leastRoom = 1 << 10
	freeRoom  = 4 << 20
)

// These errors are the causes of an [Error].
var (
	ErrNoneKept = errors.New("it has no operation with such an id or tag")
	ErrTooLarge = fmt.Errorf("its manifest would pass the limit of %d MiB; pick operations with `aura-mcp import --only` or `--tag`",
		aura.MaxExtendedBytes>>20)
)

// Pick returns the operations that are wanted, and refuses too many. name gives one's id and tags.
func Pick[T any](operations []T, opts Options, name func(T) (id string, tags []string)) ([]T, error) {
	keep := func(wanted Filter) {
		operations = slices.DeleteFunc(operations, func(op T) bool { return !wanted(name(op)) })
	}
	if opts.Keep != nil {
		keep(opts.Keep)
	}
	if len(operations) > maxOperations && opts.Narrow != nil {
		keep(opts.Narrow)
		if len(operations) == 0 {
			return nil, errors.New("the config allows none of its operations; `aura-mcp import --only '*word*'` shows some ids")
		}
	}
	if len(operations) > maxOperations {
		return nil, fmt.Errorf("it has %d operations, more than the limit of %d; "+
			"pick some with the site's allow in the config, or with `aura-mcp import --only` or `--tag`", len(operations), maxOperations)
	}
	return operations, nil
}

// Fit has write make each operation's schema, with as much room for each as leaves enough for all.
// write returns the size of what it made. The error is [ErrTooCostly] or [ErrTooLarge].
func Fit[T any](budget *Budget, operations []T, write func(op T, room, limit int) (size int)) error {
	limit := min(freeRoom+2*budget.Size(), aura.MaxExtendedBytes*3/4)
	for room := mostRoom; room >= leastRoom; room /= 4 {
		reserve := budget.Left() / 2 // for the tries with less room
		if room == leastRoom {
			reserve = 0
		}
		total := 0
		overflows := func(op T) bool {
			total += write(op, room, limit)
			return total > limit || budget.Left() < reserve
		}
		if !slices.ContainsFunc(operations, overflows) {
			return nil
		}
		if budget.Exhausted() {
			return ErrTooCostly
		}
	}
	return ErrTooLarge
}
