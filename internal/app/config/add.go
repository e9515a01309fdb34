package config

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/app/userfile"
)

var (
	emptyValue = regexp.MustCompile(`:[ \t]*(\{[ \t]*\}|null|~)`)
	blankLine  = regexp.MustCompile(`^(\s*$|#|\.\.\.)`)
)

// Add puts a site in a config file, which it creates if need be. It only inserts text, so comments and layout
// stay as they are. It calls ready once the edit is known to be safe, and writes nothing if that fails.
func Add(path string, entry bridge.Site, ready func() error) error {
	site := map[string]any{entry.Name: entryOf(entry)}
	flow, _ := jsonv2.Marshal(site, jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true), jsonv2.Deterministic(true))
	flowEntry := string(flow[1 : len(flow)-1])
	var block strings.Builder
	encoder := yaml.NewEncoder(&block)
	encoder.SetIndent(2)
	_ = encoder.Encode(site) // it is plain data

	_, err := userfile.Edit(path, "", func(text []byte) ([]byte, error) {
		root, err := parseYAML(path, text)
		if err != nil {
			return nil, err
		}
		edited := []byte(insertSite(string(text), root, block.String(), flowEntry))
		if !utf8.Valid(text) || !addsOnly(text, edited, flow) {
			return nil, fmt.Errorf("%s cannot be edited safely; add `%s` under sites yourself", path, flowEntry)
		}
		return edited, ready()
	})
	return err
}

// insertSite puts a site's entry in the config's text, in the style of what is around it.
func insertSite(text string, root *yaml.Node, blockEntry, flowEntry string) string {
	at := slices.IndexFunc(root.Content, func(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Value == "sites" })
	if at%2 != 0 && root.Style&yaml.FlowStyle != 0 {
		return insertInFlow(text, root, `"sites": {`+flowEntry+"}")
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	if at%2 != 0 {
		return text + "sites:\n" + indented(blockEntry, 2)
	}
	key := root.Content[at]
	sites := root.Content[at+1]
	lines := slices.Collect(strings.Lines(text))
	if root.Style&yaml.FlowStyle != 0 || sites.Style&yaml.FlowStyle != 0 && len(sites.Content) > 0 {
		return insertInFlow(text, sites, flowEntry)
	}
	indent := key.Column + 1
	end := len(lines)
	if len(sites.Content) > 0 {
		indent = sites.Content[0].Column - 1
	} else {
		lines[key.Line-1] = emptyValue.ReplaceAllString(lines[key.Line-1], ":")
	}
	if at+2 < len(root.Content) {
		end = root.Content[at+2].Line - 1
	}
	for end > key.Line && blankLine.MatchString(lines[end-1]) {
		end--
	}
	return strings.Join(slices.Insert(lines, end, indented(blockEntry, indent)), "")
}

func indented(text string, by int) (out string) {
	for line := range strings.Lines(text) {
		out += strings.Repeat(" ", by) + line
	}
	return out
}

// insertInFlow puts an entry first in a mapping that is written in braces, as in JSON.
func insertInFlow(text string, mapping *yaml.Node, entry string) string {
	lines := slices.Collect(strings.Lines(text))
	at := len(strings.Join(lines[:mapping.Line-1], "")) + len(string([]rune(lines[mapping.Line-1] + " ")[:mapping.Column]))
	if len(mapping.Content) > 0 {
		entry += ","
		if first := mapping.Content[0]; first.Line > mapping.Line {
			line := lines[first.Line-1]
			entry = "\n" + line[:len(line)-len(strings.TrimLeft(line, " \t"))] + entry
		} else {
			entry += " "
		}
	}
	at = min(at, len(text))
	return text[:at] + entry + text[at:]
}

// addsOnly checks that an edit means what it was meant to.
func addsOnly(before, after, added []byte) bool {
	var want, got, sites map[string]any
	if cmp.Or(yaml.Unmarshal(asYAML(before), &want), yaml.Unmarshal(asYAML(after), &got), yaml.Unmarshal(added, &sites)) != nil ||
		bytes.Equal(before, after) {
		return false
	}
	old, _ := want["sites"].(map[string]any)
	maps.Copy(sites, old)
	if want == nil {
		want = map[string]any{}
	}
	want["sites"] = sites
	return reflect.DeepEqual(want, got)
}
