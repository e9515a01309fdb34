// Package shell writes commands for a person to paste.
package shell

import (
	"regexp"
	"runtime"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\pL\pN_./:=@%+,-]+$`)

// Line quotes words for pasting into a shell.
func Line(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		switch {
		case plainWord.MatchString(word):
			quoted[i] = word
		case runtime.GOOS == "windows":
			quoted[i] = `"` + word + `"`
		default:
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
