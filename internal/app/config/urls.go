package config

import (
	"maps"
	"os"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/aura-mcp/aura-mcp/internal/source"
)

// URLs holds each site's URL by its name, as it is written.
type URLs map[string]string

// NamesAt lists the sites at a URL, however that is spelled, in order.
func (urls URLs) NamesAt(address string) (names []string) {
	wanted, err := source.ParseSite(address)
	if err != nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(urls)) {
		if u, err := source.ParseSite(urls[name]); err == nil && *u == *wanted {
			names = append(names, name)
		}
	}
	return names
}

// SiteURLs returns each site's URL by its name, as written. Unlike [Load] it needs
// no environment variable to be set, and a missing file has no sites.
func SiteURLs(path string) (URLs, error) {
	data, err := os.ReadFile(path)
	if err != nil && !os.IsNotExist(err) {
		return nil, err
	}
	root, err := parseYAML(path, data)
	if err != nil {
		return nil, err
	}
	urls := URLs{}
	return urls, value{file: path, node: root}.each(func(key string, v value) error {
		if key != "sites" {
			return nil
		}
		return v.each(func(name string, site value) error {
			urls[name] = site.node.Value
			if site.node.Kind != yaml.MappingNode {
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
