package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/base/fails"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/source"
)

func readSite(name string, v value) (bridge.Site, error) {
	s := bridge.Site{Name: name}
	if err := CheckName(name); err != nil {
		return s, v.fail(err)
	}
	address := func(v value) error {
		if tag := v.node.ShortTag(); v.node.Kind == yaml.ScalarNode && tag != "!!str" {
			return v.fail(errors.New("must be a site's address, such as https://blog.example"))
		}
		return checked(&s.URL, func(typed string) error { _, err := source.ParseSite(typed); return err })(v)
	}
	if v.node.Kind == yaml.ScalarNode {
		return s, address(v)
	}
	err := v.fields(fields{
		"url": address,
		"manifest": func(v value) error {
			if err := text(&s.Manifest)(v); err != nil || weburl.IsURL(s.Manifest) {
				return err
			}
			return file(&s.Manifest)(v)
		},
		"manifest_root": file(&s.ManifestRoot),
		"api_path":      checked(&s.APIPath, checkAPIPath),
		"graphql":       checked(&s.GraphQL, source.CheckEndpoint),
		"names":         shortNames(&s.ShortNames),
		"pin":           checked(&s.Pin, checkPin),
		"api_origins":   list(&s.APIOrigins, checkOrigin),
		"token":         checked(&s.Token, checkHeaderValue),
		"headers":       table(&s.Headers, checkHeader),
		"query":         table(&s.Query, checkParameter),
		"send_token":    sendToken(&s.SendToken),
		"basic":         basic(&s.Basic),
		"csrf":          csrf(&s.CSRF),
		"signed_out":    statuses(&s.SignedOut),
		"login":         login(&s.Login),
		"tools":         toolMode(&s.Tools),
		"list":          list(&s.List, checkGlob),
		"files":         file(&s.Files),
		"capabilities":  capabilities(&s.Capabilities),
		"shared":        parsed(&s.Shared, parseBool),
		"allow":         list(&s.Allow, checkGlob),
		"deny":          list(&s.Deny, checkGlob),
		"browse":        parsed(&s.Browse, parseBool),
		"read_only":     parsed(&s.ReadOnly, parseBool),
		"confirm":       list(&s.Confirm, checkGlob),
		"consent":       consent(&s.Consent),
		"rate_limit":    parsed(&s.RateLimit, parseRate),
		"timeout":       parsed(&s.Timeout, parseDuration),
		"tls":           group(fields{"ca": existingFile(&s.TLS.CA), "cert": existingFile(&s.TLS.Cert), "key": existingFile(&s.TLS.Key)}),
	})
	if err == nil && s.URL == "" {
		err = v.fail(errors.New("needs a url"))
	}
	if err == nil && s.Allow == nil {
		err = v.without("allow", "has no items; write [] to allow nothing, or remove it to allow all")
	}
	return s, err
}

func capabilities(to *[]bridge.Fit) reader {
	return func(v value) error {
		return v.each(func(match string, v value) error {
			fit := bridge.Fit{Match: match}
			err := v.fields(fields{
				"name":        text(&fit.Name),
				"description": text(&fit.Description),
				"fixed":       object(&fit.Fixed),
				"effect":      oneOf(&fit.Effect, "read", "write", "destructive"),
				"fails":       failureRules(&fit.Fails),
				"fields":      list(&fit.Fields, func(path string) error { return must(path != "", "a field's name, such as user.login") }),
				"markdown":    parsed(&fit.Markdown, parseBool),
			})
			*to = append(*to, fit)
			return cmp.Or(v.fail(checkGlob(match)), err)
		})
	}
}

func failureRules(to *json.RawMessage) reader {
	return func(v value) error {
		tree, err := v.tree()
		if err != nil {
			return err
		}
		*to = jsondoc.Marshal(tree)
		_, err = fails.Parse(*to)
		return v.fail(err)
	}
}

func checkParameter(name, _ string) error { return must(name != "", "a parameter's name") }

func checkAPIPath(path string) error {
	return must(strings.HasPrefix(path, "/") && !strings.ContainsAny(path, "?#{}"), "a path such as /api/v1, or / for none")
}

func shortNames(to *bool) reader {
	return parsed(to, func(s string) (bool, error) { return s == "short", must(s == "short" || s == "id", "short or id") })
}
