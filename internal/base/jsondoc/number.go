package jsondoc

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// Exact arithmetic takes time that grows with a number's exponent and length,
// and the schema validator panics past an exponent of a million.
const (
	maxExponent = 400
	maxDigits   = 1000
)

// CheckNumber refuses a number that is too costly to compute with.
func CheckNumber(n json.Number) error {
	mantissa, exponent, ok := splitNumber(n)
	if !ok || exponent > maxExponent || exponent < -maxExponent {
		return fmt.Errorf("has an exponent past the limit of ±%d", maxExponent)
	}
	if len(mantissa) > maxDigits {
		return fmt.Errorf("has more than the limit of %d digits", maxDigits)
	}
	return nil
}

// CheckNumbers applies [CheckNumber] to a whole tree, and returns the pointer
// to the first number that fails.
func CheckNumbers(v any) (pointer string, err error) {
	switch v := v.(type) {
	case json.Number:
		return "", CheckNumber(v)
	case *Object:
		for name, value := range v.All() {
			if pointer, err := CheckNumbers(value); err != nil {
				return Join("", name) + pointer, err
			}
		}
	case []any:
		for i, item := range v {
			if pointer, err := CheckNumbers(item); err != nil {
				return "/" + strconv.Itoa(i) + pointer, err
			}
		}
	}
	return "", nil
}

// Decimal writes a number that passed [CheckNumber] without an exponent.
func Decimal(n json.Number) string {
	mantissa, exponent, _ := splitNumber(n)
	if exponent == 0 {
		return mantissa
	}
	unsigned := strings.TrimPrefix(mantissa, "-")
	whole, fraction, _ := strings.Cut(unsigned, ".")
	digits := whole + fraction
	point := len(whole) + exponent
	digits = strings.Repeat("0", max(0, -point)) + digits + strings.Repeat("0", max(0, point-len(digits)))
	point = max(0, point)
	out := strings.TrimLeft(digits[:point], "0")
	if out == "" {
		out = "0"
	}
	if point < len(digits) {
		out += "." + digits[point:]
	}
	return mantissa[:len(mantissa)-len(unsigned)] + out
}

func splitNumber(n json.Number) (mantissa string, exponent int, ok bool) {
	e := strings.IndexAny(string(n), "eE")
	if e < 0 {
		return string(n), 0, true
	}
	exponent, err := strconv.Atoi(string(n[e+1:]))
	return string(n[:e]), exponent, err == nil
}

// FitsDoubles reports whether JavaScript would read each number as it is: no integer rounded, and none called infinite.
func (r Raw) FitsDoubles() bool {
	for start, end := range r.Scalars() {
		if c := r[start]; end-start > 4 && (c == '-' || '0' <= c && c <= '9') && !fitsDouble(string(r[start:end])) {
			return false
		}
	}
	return true
}

func fitsDouble(number string) bool {
	if strings.ContainsAny(number, ".eE") {
		_, err := strconv.ParseFloat(number, 64)
		return err == nil
	}
	n, err := strconv.ParseUint(strings.TrimPrefix(number, "-"), 10, 64)
	return err == nil && n <= 1<<53
}
