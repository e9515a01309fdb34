package hosted

import (
	"fmt"
	"maps"
	"net"
	"slices"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
)

// This file holds the rules on who may be served, and with what.

// checkAudience keeps a server that has no users, and so acts as its owner for anyone, on this machine.
func (s *Server) checkAudience() error {
	if s.HasUsers() {
		return nil
	}
	if host, _, _ := net.SplitHostPort(s.Listen); !weburl.IsLoopback(host) {
		return fmt.Errorf("anyone who reached %s would act as you; listen on 127.0.0.1, "+
			"or set server.api_keys or server.oauth in the config", s.Listen)
	}
	if s.PublicURL != nil {
		s.Log.Warn("there is no server.api_keys or server.oauth, so anyone whom the proxy lets through acts as you")
	}
	return nil
}

// checkSites looks for what is the owner's own in sites that several users will use.
func (s *Server) checkSites(sites []bridge.Site) error {
	if s.keys.Load().owner != nil { // it has never had users
		return nil
	}
	for _, site := range sites {
		switch {
		case site.Files != "":
			return fmt.Errorf("%s: sites.%s has files, which is one folder for one person; remove it on a server with users",
				s.ConfigPath, site.Name)
		case site.Shared:
		case site.HasCredentials():
			return fmt.Errorf("%s: sites.%s has a token, basic, login.arguments or client_credentials, which every user would act with; "+
				"say `shared: true` if that is meant, or remove them", s.ConfigPath, site.Name)
		default:
			s.warnOfCommonSettings(site)
		}
	}
	return nil
}

// warnOfCommonSettings names the settings that may be credentials, and may not.
func (s *Server) warnOfCommonSettings(site bridge.Site) {
	var settings []string
	for _, name := range slices.Sorted(maps.Keys(site.Headers)) {
		settings = append(settings, "headers."+name)
	}
	for _, name := range slices.Sorted(maps.Keys(site.Query)) {
		settings = append(settings, "query."+name)
	}
	if site.TLS.Cert != "" {
		settings = append(settings, "tls.cert")
	}
	if warning := fmt.Sprint(site.Name, settings); settings != nil && !slices.Contains(s.warned, warning) {
		s.warned = append(s.warned, warning)
		s.Log.Warn("these settings go with every user's calls; if they sign in, everyone acts as that account, so say `shared: true`",
			"site", site.Name, "settings", settings)
	}
}
