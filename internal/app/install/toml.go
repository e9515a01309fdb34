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
	anyKey    = regexp.MustCompile(`^\s*["']?(\w+)["']?\s*=`)
)

// editTOML edits Codex's config as lines, since no Go library writes TOML back
// with its comments. The result is parsed, to be sure that nothing else changed.
func editTOML(text []byte, fields []field) (edited []byte, old *oldEntry, err error) {
	before, own, err := splitTOML(text)
	if err != nil || fields == nil && own == nil {
		return text, nil, err
	}
	if own != nil {
		asJSON, _ := json.Marshal(own)
		old = readEntry(asJSON)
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
		case fields != nil && (inSubtable || !setsOneOf(fields, line)):
			kept = append(kept, lines[:n]...)
			if at < 0 && !inSubtable {
				at = len(kept)
			}
		case fields == nil && anyHeader.MatchString(line) && len(kept) > 0 && strings.TrimSpace(kept[len(kept)-1]) == "":
			kept = kept[:len(kept)-1]
		}
		lines = lines[n:]
	}
	if fields != nil {
		kept = insertEntry(kept, at, fields)
	}
	edited = []byte(strings.Join(kept, ""))
	after, own, err := splitTOML(edited)
	if err != nil || !reflect.DeepEqual(before, after) || (fields == nil) != (own == nil) ||
		fields != nil && own[fields[0].name] != fields[0].value {
		return nil, nil, fmt.Errorf("%s is written in a way that cannot be edited safely; edit it yourself, with --print as a guide",
			tomlTable)
	}
	return edited, old, nil
}

func setsOneOf(fields []field, line string) bool {
	key := anyKey.FindStringSubmatch(line)
	return key != nil && slices.ContainsFunc(fields, func(f field) bool { return f.name == key[1] })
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

func insertEntry(lines []string, at int, fields []field) []string {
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
	var text strings.Builder
	for _, f := range fields {
		fmt.Fprintf(&text, "%s = %s\n", f.name, tomlValue(f.value))
	}
	return slices.Insert(lines, at, text.String())
}

func tomlValue(value any) string {
	list, ok := value.([]string)
	if !ok {
		return string(jsondoc.Marshal(value)) // a JSON string is a TOML string too
	}
	items := make([]string, len(list))
	for i, item := range list {
		items[i] = tomlValue(item)
	}
	return "[" + strings.Join(items, ", ") + "]"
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
		delete(servers, EntryName)
		if len(servers) == 0 {
			delete(rest, tomlTable)
		}
	}
	return rest, own, nil
}
