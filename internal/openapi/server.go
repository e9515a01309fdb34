package openapi

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/conversion"
)

const (
	maxServers = 100 // of one list
	maxURL     = 2000
)

// server is a server's URL with its variables filled in.
type server struct {
	origin, host string // empty if it is relative
	path         string // with no trailing slash
}

// servers decides where each operation's requests go.
type servers struct {
	budget  *conversion.Budget
	site    server
	source  *url.URL // what relative servers start from
	main    server
	apiPath string   // what goes between the site's URL and the main server's operations
	hosts   []string // those that stand for the site
}

func (c *converter) readServers(operations []*operation) servers {
	s := servers{budget: &c.budget, source: &url.URL{Path: "/"}}
	source, err := url.Parse(c.opts.Source)
	if site := c.opts.Site; site != nil {
		s.site = serverAt(site)
	}
	if err == nil && source.Host != "" && (c.opts.Site == nil || serverAt(source).host == s.site.host) {
		s.source.Path = source.Path
	}
	list := c.root.Array("servers")
	if c.version == swagger2 {
		address := "/" + strings.TrimPrefix(c.root.Text("basePath"), "/")
		if host, schemes := c.root.Text("host"), c.root.Texts("schemes"); slices.Equal(schemes, []string{"http"}) && host != "" {
			address = "http://" + host + address
		} else if host != "" {
			address = "https://" + host + address
		}
		list = []any{object("url", address)}
	}
	// Some documents name their one server under each path, and none at the top.
	if len(list) == 0 && len(operations) > 1 && !slices.ContainsFunc(operations, func(op *operation) bool { return op.servers() == nil }) {
		list = operations[0].servers()
	}
	s.hosts = []string{"", s.site.host}
	all := s.parse(list)
	for _, one := range all {
		s.hosts = append(s.hosts, one.host)
	}
	s.main = s.choose(all)
	s.apiPath = strings.TrimRight(cmp.Or(c.opts.APIPath, s.main.path[overlap(s.site.path, s.main.path):]), "/")
	return s
}

// servers returns the operation's own servers, else its path's, else nil.
func (op *operation) servers() []any {
	for _, list := range [][]any{op.Array("servers"), op.item.Array("servers")} {
		if len(list) > 0 {
			return list
		}
	}
	return nil
}

func serverAt(u *url.URL) server {
	s := server{path: strings.TrimRight(path.Clean("/"+u.EscapedPath()), "/")}
	if u.Hostname() != "" {
		scheme := "https"
		if u.Scheme == "http" {
			scheme = "http"
		}
		s.host = strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(u.Host), ":443"), ":80")
		s.origin = scheme + "://" + strings.ToLower(u.Host)
	}
	return s
}

func (s *servers) parse(list []any) (parsed []server) {
	for _, value := range list[:min(len(list), maxServers)] {
		entry := jsondoc.AsObject(value)
		address := strings.TrimPrefix(strings.TrimSpace(s.fillIn(entry)), ":")
		if !s.budget.Spend(serverSteps + len(address)/10) {
			return nil
		}
		if first, _, _ := strings.Cut(address, "/"); !strings.Contains(address, "://") &&
			strings.IndexAny(first, ".:") > 0 && !isVersion(first) {
			address = "//" + address // a host with no scheme
		}
		if u, err := s.source.Parse(address); err == nil && address != "" {
			parsed = append(parsed, serverAt(u))
		} else if _, rest, ok := strings.Cut(address, "//"); ok { // the host is a placeholder, such as <your host>:<port>
			_, rest, _ = strings.Cut(rest, "/")
			parsed = append(parsed, serverAt(&url.URL{Path: rest}))
		}
	}
	return parsed
}

func isVersion(segment string) bool {
	return strings.Trim(segment, "v.0123456789") == "" && strings.Count(segment, ".") < 3
}

// choose returns the server that is most like the site's URL, and of equals the first.
func (s *servers) choose(list []server) server {
	if list == nil {
		return server{}
	}
	likeness := func(one server) (n int) {
		if one.host != "" && one.host == s.site.host {
			n = 2
		} else if slices.Contains(s.hosts, one.host) {
			n = 1
		}
		return n*maxURL + overlap(s.site.path, one.path)
	}
	return slices.MaxFunc(list, func(a, b server) int { return cmp.Compare(likeness(a), likeness(b)) })
}

// prefix returns what goes before an operation's path in its template.
func (s *servers) prefix(op *operation) string {
	own := s.main
	if list := s.parse(op.servers()); list != nil {
		own = s.choose(list)
	}
	if own == s.main {
		return s.apiPath
	}
	shared := overlap(s.site.path, own.path)
	sharedWithMain := overlap(s.site.path, s.main.path)
	switch {
	case !slices.Contains(s.hosts, own.host):
		return own.origin + own.path
	case shared == 0 && sharedWithMain > 0: // the site's URL leads into the main server, and this one lies beside that
		return s.site.origin + s.site.path[:len(s.site.path)-sharedWithMain] + own.path
	}
	return own.path[shared:]
}

// overlap returns the length of the longest run of segments that ends the site's path and starts the server's.
func overlap(site, server string) int {
	for n := min(len(site), len(server)); n > 0; n-- {
		if (n == len(server) || server[n] == '/') && strings.HasSuffix(site, server[:n]) {
			return n
		}
	}
	return 0
}
