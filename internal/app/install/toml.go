package install

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

const tomlTable = "mcp_servers"

var (
	anyHeader = regexp.MustCompile(`^\s*\[\[?[^\[\],]+\]\]?\s*(#.*)?\s*$`)
	ownHeader = regexp.MustCompile(`^\s*\[\s*["']?` + tomlTable + `["']?\s*\.\s*["']?` + EntryName + `["']?\s*([.\]])`)
	ownKey    = regexp.MustCompile(`^\s*(command|args)\s*=`)
)

// editTOML edits Codex's config as lines, since no Go library writes TOML back
// with its comments. The result is parsed, to be sure that nothing else changed.
func editTOML(text []byte, entry *Entry) (edited []byte, old *Entry, err error) {
	before, own, err := splitTOML(text)
	if err != nil || entry == nil && own == nil {
		return text, nil, err
	}
	if own != nil {
		asJSON, _ := json.Marshal(own)
		old = entryOf(asJSON)
	}
	var kept []string
	at, inOwn, inSubtable := -1, false, false
	for lines := slices.Collect(strings.Lines(string(text))); len(lines) > 0; {
		line, n := lines[0], 1
		if anyHeader.MatchString(line) {
			match := ownHeader.FindStringSubmatch(line)
			inOwn, inSubtable = match != nil, match != nil && match[1] == "."
		} else if inOwn {
			n = statementLength(lines)
		}
		switch trimmed := strings.TrimSpace(line); {
		case !inOwn || trimmed == "" || trimmed[0] == '#':
			kept = append(kept, lines[:n]...)
		case entry != nil && (inSubtable || !ownKey.MatchString(line)):
			if kept = append(kept, lines[:n]...); at < 0 && !inSubtable {
				at = len(kept)
			}
		case entry == nil && anyHeader.MatchString(line) && len(kept) > 0 && strings.TrimSpace(kept[len(kept)-1]) == "":
			kept = kept[:len(kept)-1]
		}
		lines = lines[n:]
	}
	if entry != nil {
		kept = insertEntry(kept, at, entry)
	}
	edited = []byte(strings.Join(kept, ""))
	after, own, err := splitTOML(edited)
	if err != nil || !reflect.DeepEqual(before, after) || (entry == nil) != (own == nil) ||
		entry != nil && own["command"] != entry.Command {
		return nil, nil, fmt.Errorf("%s is written in a way that cannot be edited safely; edit it yourself, with --print as a guide",
			tomlTable)
	}
	return edited, old, nil
}

// statementLength counts the lines of the key and value that lines start with.
func statementLength(lines []string) int {
	for n := 1; n <= len(lines); n++ {
		var parsed map[string]any
		if toml.Unmarshal([]byte(strings.Join(lines[:n], "")), &parsed) == nil {
			return n
		}
	}
	return 1
}

func insertEntry(lines []string, at int, entry *Entry) []string {
	if n := len(lines); n > 0 && !strings.HasSuffix(lines[n-1], "\n") {
		lines[n-1] += "\n"
	}
	if at < 0 {
		if len(lines) > 0 {
			lines = append(lines, "\n")
		}
		lines = append(lines, fmt.Sprintf("[%s.%s]\n", tomlTable, EntryName))
		at = len(lines)
	}
	// A JSON string is a TOML string too.
	args := make([]string, len(entry.Args))
	for i, arg := range entry.Args {
		args[i] = string(jsondoc.Marshal(arg))
	}
	return slices.Insert(lines, at, fmt.Sprintf("command = %s\nargs = [%s]\n", jsondoc.Marshal(entry.Command), strings.Join(args, ", ")))
}

// splitTOML parses a config into the bridge's entry, and everything else.
func splitTOML(text []byte) (rest, own map[string]any, err error) {
	rest = map[string]any{}
	if err := toml.Unmarshal(text, &rest); err != nil {
		if broken, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := broken.Position()
			return nil, nil, fmt.Errorf("line %d: %w", line, err)
		}
		return nil, nil, err
	}
	if servers, ok := rest[tomlTable].(map[string]any); ok {
		own, _ = servers[EntryName].(map[string]any)
		if delete(servers, EntryName); len(servers) == 0 {
			delete(rest, tomlTable)
		}
	}
	return rest, own, nil
}
