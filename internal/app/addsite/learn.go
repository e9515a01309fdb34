package addsite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/app/config"
	"github.com/aura-mcp/aura-mcp/internal/base/atomicfile"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/conversion"
	"github.com/aura-mcp/aura-mcp/internal/har"
	"github.com/aura-mcp/aura-mcp/internal/source"
)

// Lesson is a site that is about to be learnt from a visit.
type Lesson struct {
	// Site is as the config has it, or will.
	Site bridge.Site
	// Start is the first page of the visit.
	Start *url.URL
	Visit *har.Visit

	existed bool
}

// Learnt says what came of a lesson.
type Learnt struct {
	*conversion.Result
	// Path is the manifest's.
	Path string
	Info *bridge.SiteInfo
	// Proof is that of the visit's sign-in, or nil if it had none. Refusal is why it was not kept, or nil.
	Proof   *bridge.Proof
	Refusal error
}

// Prepare checks a configured site's name, or an address, before a person spends time on a visit. name may be empty.
func (a Adder) Prepare(target, name string) (*Lesson, error) {
	known, _ := config.SiteURLs(a.ConfigPath) // config.Add reports a file that cannot be read
	if _, configured := known[target]; configured && name == "" {
		return a.prepareAgain(target, "")
	}
	r, err := NewRequest(target, Flags{Name: name})
	if err != nil {
		return nil, err
	}
	site := r.site()
	site.URL = weburl.Origin(r.Site) // the recorded paths start there
	same := known.NamesAt(site.URL)
	switch _, taken := known[site.Name]; {
	case name == "" && same != nil:
		return a.prepareAgain(same[0], r.Site.String())
	case slices.Contains(same, name):
		return a.prepareAgain(name, r.Site.String())
	case taken:
		return nil, fmt.Errorf("%s already has another site named %s; choose a name with --name", a.ConfigPath, site.Name)
	}
	return &Lesson{Site: site, Start: r.Site, Visit: har.NewVisit(r.Site)}, nil
}

func (a Adder) prepareAgain(name, start string) (*Lesson, error) {
	c, err := a.LoadConfig(name)
	if err != nil {
		return nil, err
	}
	site := c.Sites[0]
	address, err := source.ParseSite(site.URL)
	if err != nil {
		return nil, err
	}
	if d, err := source.FromFile(site.Manifest); err != nil || d.Format != source.AURA || address.Path != "" {
		return nil, fmt.Errorf("%s has no file of its own to add to; to learn it as a second site, give its URL and --name", name)
	}
	first, _ := source.ParseSite(cmp.Or(start, site.URL))
	return &Lesson{Site: site, Start: first, Visit: har.NewVisit(address), existed: true}, nil
}

// Learn writes what a visit has taught, adds the site if it is new, and keeps the sign-in if there is one.
func (a Adder) Learn(ctx context.Context, lesson *Lesson, signIn *bridge.Visit) (learnt Learnt, err error) {
	learnt.Result, err = lesson.Visit.Convert(conversion.Options{})
	if err != nil {
		return learnt, err
	}
	unlock, err := a.lockConfig()
	if err != nil {
		return learnt, err
	}
	defer unlock()
	if lesson.existed {
		learnt.Path = lesson.Site.Manifest
		err = extend(learnt.Path, learnt.Manifest)
	} else {
		learnt.Path, err = a.addLearnt(lesson.Site, learnt.Manifest)
	}
	if err != nil {
		return learnt, err
	}
	c, err := a.LoadConfig(lesson.Site.Name)
	if err != nil {
		return learnt, err
	}
	err = a.WithBridge(c, func(b *bridge.Bridge) (err error) {
		if signIn != nil {
			proof, refusal := b.SignInWithProof(ctx, "", *signIn)
			learnt.Refusal = refusal
			learnt.Proof = &proof
		}
		learnt.Info, err = b.Inspect(ctx, "")
		return err
	})
	return learnt, err
}

func extend(path string, manifest []byte) error {
	earlier, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	merged, err := har.Merge(earlier, manifest)
	if err != nil {
		return fmt.Errorf("%s cannot be added to: %w", path, err)
	}
	return atomicfile.Write(path, readable(merged))
}

func (a Adder) addLearnt(site bridge.Site, manifest []byte) (path string, err error) {
	stem, err := filepath.Abs(filepath.Join(filepath.Dir(a.ConfigPath), site.Name))
	if err != nil {
		return "", err
	}
	path, err = privateCopy{readable(manifest), stem, source.AURA.Suffix(manifest)}.save()
	if err != nil {
		return "", err
	}
	site.Manifest = filepath.Base(path)
	if err := config.Add(a.ConfigPath, site, func() error { return nil }); err != nil {
		return "", errors.Join(err, fmt.Errorf("what was learnt is in %s", path))
	}
	return path, nil
}
