package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/weblink"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
)

const (
	apiCatalogPath = "/.well-known/api-catalog" // RFC 9727
	serviceDesc    = "service-desc"             // RFC 8631
	maxLinks       = 10
)

// linksAt fetches a page, and returns the service-desc links in it and in its Link header that stay on its origin.
func (s *search) linksAt(ctx context.Context, address string, inBody func([]byte) []string) (addresses []string) {
	target, _ := url.Parse(address)
	var hrefs []string
	reply, err := get(ctx, s.client, request{site: s.Site, target: target, mayRedirect: sameSite})
	if reply != nil {
		hrefs = append(weblink.Find(reply.URL, reply.Header.Values("Link"), serviceDesc), inBody(reply.Body)...)
	}
	for _, href := range hrefs[:min(len(hrefs), maxLinks)] {
		if to, err := reply.URL.Parse(strings.TrimSpace(href)); err == nil && to.User == nil &&
			weburl.Origin(to) == weburl.Origin(reply.URL) {
			addresses = append(addresses, weburl.Origin(to)+to.RequestURI())
		} else {
			s.notFound.add(href, "a service-desc link to another origin, which is not followed")
		}
	}
	if hrefs == nil {
		_ = s.note(address, cmp.Or(err, errors.New("it has no service-desc link")))
	}
	return addresses
}

// viewerSetting finds the document that a page of Swagger UI or Redoc shows.
var viewerSetting = regexp.MustCompile(`\b(?:url|spec-url)["']?\s*[:=]\s*["'](/[^"'\s]*(?:openapi|swagger|api-docs|schema)[^"'\s]*)["']`)

func linksInPage(page []byte) (hrefs []string) {
	for tokens := html.NewTokenizer(bytes.NewReader(page)); tokens.Next() != html.ErrorToken; {
		if tag := tokens.Token(); tag.Data == "link" || tag.Data == "a" {
			attributes := map[string]string{}
			for _, a := range tag.Attr {
				attributes[a.Key] = a.Val
			}
			if weblink.HasRelation(attributes["rel"], serviceDesc) {
				hrefs = append(hrefs, attributes["href"])
			}
		}
	}
	for _, match := range viewerSetting.FindAllSubmatch(page, maxLinks) {
		hrefs = append(hrefs, string(match[1]))
	}
	return hrefs
}

// linksInCatalog reads a link set (RFC 9264). It returns the descriptions, with those of the site's own API first, and other catalogs.
func (s *search) linksInCatalog(data []byte) (descriptions, catalogs []string) {
	entries := jsondoc.ParseObject(data).Array("linkset")
	likeness := func(entry any) int {
		anchor, err := s.Site.Parse(jsondoc.AsObject(entry).Text("anchor"))
		if err != nil || !sameSite(s.Site, anchor) || !strings.HasPrefix(s.Site.Path+"/", strings.TrimSuffix(anchor.Path, "/")+"/") {
			return -1
		}
		return len(anchor.Path)
	}
	slices.SortStableFunc(entries, func(a, b any) int { return likeness(b) - likeness(a) })
	hrefs := func(relation string) (found []string) {
		for _, entry := range entries {
			for _, link := range jsondoc.AsObject(entry).Array(relation) {
				found = append(found, jsondoc.AsObject(link).Text("href"))
			}
		}
		return found
	}
	return hrefs(serviceDesc), hrefs("api-catalog")
}

// linksInCatalogs is linksAt for the site's API catalog, and for those on its origin that it links to.
func (s *search) linksInCatalogs(ctx context.Context) (addresses []string) {
	queue := []string{weburl.Origin(s.Site) + apiCatalogPath}
	for i := 0; i < len(queue) && i < maxLinks; i++ {
		from, _ := url.Parse(queue[i])
		addresses = append(addresses, s.linksAt(ctx, queue[i], func(data []byte) []string {
			descriptions, catalogs := s.linksInCatalog(data)
			for _, href := range catalogs[:min(len(catalogs), maxLinks)] {
				to, err := from.Parse(href)
				if err == nil && to.User == nil && sameOrigin(from, to) && !slices.Contains(queue, to.String()) {
					queue = append(queue, to.String())
				}
			}
			return descriptions
		})...)
	}
	return addresses
}
