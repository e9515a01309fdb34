package install

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/shell"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
)

// Local says how to start a bridge on this machine.
type Local struct {
	Home string
	// Config is empty for the one in the home.
	Config string
	// Searches is set if the config asks for search mode, which suits every host.
	Searches bool
}

// LocalEntry returns the entry that starts this program. Its paths are absolute, since a host starts it anywhere, with few variables.
func (h Host) LocalEntry(local Local) (Entry, error) {
	self, err := os.Executable()
	if err != nil {
		return Entry{}, err
	}
	entry := Entry{Command: self, Args: []string{"serve", "--home", local.Home}}
	if local.Config != "" {
		path, err := filepath.Abs(local.Config)
		if err != nil {
			return Entry{}, err
		}
		entry.Args = append(entry.Args, "--config", path)
	}
	if h.OneCopy {
		entry.Args = append(entry.Args, "--one-copy")
	}
	if !h.Follows && !local.Searches {
		entry.Args = append(entry.Args, "--tools", "all")
	}
	return entry, nil
}

// variableName is narrow, so that most keys that are given by mistake do not pass for a name.
var variableName = regexp.MustCompile(`^([A-Z_][A-Z0-9_]*)?$`)

// HostedEntry returns the entry of a hosted bridge. keyVariable names the variable that will hold the API key, or is empty.
func (h Host) HostedEntry(address, keyVariable string) (Entry, error) {
	u, err := url.Parse(address)
	switch {
	case err != nil || !weburl.IsURL(address) || u.Host == "" || u.User != nil:
		return Entry{}, errors.New("--url takes the address of a hosted bridge, such as https://mcp.example/mcp")
	case !variableName.MatchString(keyVariable):
		return Entry{}, errors.New("--key-env takes the name of a variable in capitals, such as AURA_MCP_KEY, and not the key itself")
	}
	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/sse")
	if !strings.HasSuffix(u.Path, "/mcp") {
		u.Path += "/mcp"
	}
	entry := Entry{URL: u.String(), KeyVariable: keyVariable}
	return entry, h.Check(entry)
}

// Set is [Host.Write], but it leaves a new entry to the host's own command if it has one.
func (h Host) Set(ctx context.Context, path string, entry *Entry) (Change, error) {
	exists, err := h.HasEntry(path)
	if err != nil {
		return Change{}, err
	}
	if exists || entry == nil || h.Command(*entry) == nil {
		return h.Write(path, entry)
	}
	return Change{Made: true}, run(ctx, h.Command(*entry))
}

func run(ctx context.Context, command []string) error {
	output, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return fmt.Errorf("%s is not on the PATH; where it is, run:\n  %s", command[0], shell.Line(command))
	case err != nil:
		return fmt.Errorf("`%s` failed: %w\n%s", shell.Line(command), err, output)
	}
	return nil
}
