package schema

import (
	"encoding/json"
	"maps"
	"math/big"
	"slices"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

// uniqueItems replaces the library's check of that keyword. Its hash ignores how arrays
// nest, so a list of differently nested empty arrays takes it quadratic time.
type uniqueItems struct{ run *run }

// Validate implements jsonschema.ExtSchema.
func (u uniqueItems) Validate(ctx jsonschema.ValidationContext, value any) error {
	items, _ := unfold(value).([]any)
	seen := map[string]int{}
	var key []byte
	for i, item := range items {
		key = u.appendKey(key[:0], item)
		if first, ok := seen[string(key)]; ok {
			return ctx.Error("uniqueItems", "items at index %d and %d are equal", first, i)
		}
		u.run.spend(4 * entryCost)
		seen[string(key)] = i
	}
	return nil
}

// appendKey writes a value so that equal values, and only those, give the same bytes.
func (u uniqueItems) appendKey(key []byte, value any) []byte {
	u.run.spend(keyCost)
	switch value := unfold(value).(type) {
	case map[string]any:
		key = append(key, '{')
		for _, name := range slices.Sorted(maps.Keys(value)) {
			key = u.appendKey(u.appendKey(key, name), value[name])
		}
	case []any:
		key = append(key, '[')
		for _, item := range value {
			key = u.appendKey(key, item)
		}
	case string:
		u.run.spend(len(value))
		key = append(append(strconv.AppendInt(append(key, '"'), int64(len(value)), 10), ':'), value...)
	case json.Number:
		u.run.spend(2 * numberCost(value))
		exact, _ := new(big.Rat).SetString(string(value))
		key, _ = exact.AppendText(key)
	case bool:
		key = strconv.AppendBool(key, value)
	}
	return append(key, ';')
}
