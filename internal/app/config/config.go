// Package config reads the config file, follows it, and adds sites to it.
package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/aura-mcp/aura-mcp/bridge"
)

// Config is a config file's content. A field that the file leaves out is zero.
type Config struct {
	Tools          bridge.ToolMode
	Consent        bridge.ConsentMode
	MaxResultChars int
	// NoPages turns off the sign-in and approval pages.
	NoPages bool
	// Audit is "stderr", "off", or the path of a file.
	Audit  string
	Sites  []bridge.Site
	Server Server
}

// Load reads a config file. An error names the file, the line and the key.
func Load(path string) (*Config, error) { return load(path, everything) }

func everything(string) bool { return true }

// LoadSite is [Load] for a command on one site, which the config need not have.
// The other sites and the server are left out, so their variables need not be set.
func LoadSite(path, name string) (*Config, error) {
	c, err := load(path, func(site string) bool { return site == name && name != "" })
	if err == nil {
		c.Sites = slices.DeleteFunc(c.Sites, func(s bridge.Site) bool { return s.Name != name })
		c.Server = Server{}
	}
	return c, err
}

// Check is [Load] where variables are not set as they will be for the bridge. A missing file passes.
func Check(path string) error {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if _, err := LoadSite(path, ""); !errors.Is(err, errUnset) {
		return err
	}
	return nil
}

func load(path string, needed func(site string) bool) (*Config, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parse(path, data, needed)
}

// parse passes over an unset variable in a site that is not needed. The empty name stands for the server.
func parse(path string, data []byte, needed func(site string) bool) (*Config, error) {
	excuse := func(site string, err error) error {
		if errors.Is(err, errUnset) && !needed(site) {
			return nil
		}
		return err
	}
	root, err := parseYAML(path, data)
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	c := new(Config)
	top := value{file: path, dir: dir, node: root}
	return c, top.fields(fields{
		"$schema":          func(value) error { return nil }, // how a JSON file tells an editor
		"tools":            toolMode(&c.Tools),
		"consent":          consent(&c.Consent),
		"max_result_chars": parsed(&c.MaxResultChars, parseResultChars),
		"pages":            parsed(&c.NoPages, func(s string) (bool, error) { on, err := parseBool(s); return !on, err }),
		"audit": func(v value) error {
			if v.node.ShortTag() == "!!bool" {
				return v.fail(errors.New("must be a file, stderr or off"))
			}
			if err := text(&c.Audit)(v); err != nil || c.Audit == "stderr" || c.Audit == "off" {
				return err
			}
			return file(&c.Audit)(v)
		},
		"sites": func(v value) error {
			return v.each(func(name string, v value) error {
				site, err := readSite(name, v)
				c.Sites = append(c.Sites, site)
				return excuse(name, err)
			})
		},
		"server": func(v value) error { return excuse("", c.Server.read(v)) },
	})
}

func toolMode(to *bridge.ToolMode) reader {
	return oneOf(to, bridge.ToolsState, bridge.ToolsAll, bridge.ToolsSearch)
}

func consent(to *bridge.ConsentMode) reader {
	return oneOf(to, bridge.ConsentAuto, bridge.ConsentRequire, bridge.ConsentOff)
}
