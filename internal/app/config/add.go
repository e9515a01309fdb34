package config

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/aura-mcp/aura-mcp/internal/app/userfile"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

var (
	emptyValue = regexp.MustCompile(`:[ \t]*(\{[ \t]*\}|null|~)`)
	blankLine  = regexp.MustCompile(`^(\s*$|#|\.\.\.)`)
)

// SiteURLs returns each site's URL by its name, as written. Unlike [Load] it needs
// no environment variable to be set, and a missing file has no sites.
func SiteURLs(path string) (map[string]string, error) {
	data, err := os.ReadFile(path)
	if err != nil && !os.IsNotExist(err) {
		return nil, err
	}
	root, err := parseYAML(path, data)
	if err != nil {
		return nil, err
	}
	urls := map[string]string{}
	return urls, value{file: path, node: root}.each(func(key string, v value) error {
		if key != "sites" {
			return nil
		}
		return v.each(func(name string, site value) error {
			if urls[name] = site.node.Value; site.node.Kind != yaml.MappingNode {
				return nil
			}
			return site.each(func(key string, v value) error {
				if key == "url" {
					urls[name] = v.node.Value
				}
				return nil
			})
		})
	})
}

// Add puts a site in a config file, which it creates if need be. It only inserts
// text, so comments and layout stay as they are.
func Add(path, name, url string) error {
	url = strings.ReplaceAll(url, "${", "$${")
	_, err := userfile.Edit(path, "", func(text []byte) ([]byte, error) {
		root, err := parseYAML(path, text)
		if err != nil {
			return nil, err
		}
		edited := []byte(insertSite(string(text), root, name, url))
		if !utf8.Valid(text) || !addsOnly(text, edited, name, url) {
			return nil, fmt.Errorf("%s cannot be edited safely; add `%s: %s` under sites yourself", path, name, url)
		}
		return edited, nil
	})
	return err
}

func insertSite(text string, root *yaml.Node, name, url string) string {
	at := slices.IndexFunc(root.Content, func(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Value == "sites" })
	flowEntry := fmt.Sprintf("%s: %s", jsondoc.Marshal(name), jsondoc.Marshal(url))
	if at%2 != 0 && root.Style&yaml.FlowStyle != 0 {
		return insertInFlow(text, root, `"sites": {`+flowEntry+"}")
	}
	entry, _ := yaml.Marshal(map[string]string{name: url})
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	if at%2 != 0 {
		return text + "sites:\n  " + string(entry)
	}
	key, sites, lines := root.Content[at], root.Content[at+1], slices.Collect(strings.Lines(text))
	if root.Style&yaml.FlowStyle != 0 || sites.Style&yaml.FlowStyle != 0 && len(sites.Content) > 0 {
		return insertInFlow(text, sites, flowEntry)
	}
	indent, end := key.Column+1, len(lines)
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
	return strings.Join(slices.Insert(lines, end, strings.Repeat(" ", indent)+string(entry)), "")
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
func addsOnly(before, after []byte, name, url string) bool {
	want, got := map[string]any{}, map[string]any{}
	if yaml.Unmarshal(asYAML(before), &want) != nil || yaml.Unmarshal(asYAML(after), &got) != nil || bytes.Equal(before, after) {
		return false
	}
	sites := map[string]any{name: url}
	old, _ := want["sites"].(map[string]any)
	maps.Copy(sites, old)
	if want == nil {
		want = map[string]any{}
	}
	want["sites"] = sites
	return reflect.DeepEqual(want, got)
}
