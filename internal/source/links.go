package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
)

// All the files that one document links to get maxLinkedBytes, and linkedTimeouts times the site's timeout to arrive.
const (
	maxLinkedBytes = 32 << 20
	linkedTimeouts = 4
)

var (
	errElsewhere = errors.New("it is not beside the manifest, and nothing is read from elsewhere")
	errAbove     = fmt.Errorf("%w; name a folder that holds both as the site's manifest_root in the config, or with --root", errElsewhere)
)

// lateError means that a document's files have used up their time.
type lateError struct{ limit time.Duration }

func (e *lateError) Error() string {
	return fmt.Sprintf("the document's files did not all come within the limit of %s, which is %d times the site's timeout; "+
		"raise that, or use a copy in local files", e.limit, linkedTimeouts)
}

// links is the files that a document links to, as far as they have been read.
type links struct {
	mu      sync.Mutex
	files   map[string][]byte // by href
	size    int
	digest  string   // of the document with these files; empty until it is asked for
	absent  []string // the files that a converted document refers to in vain
	missing error    // why a file that might yet appear could not be had
}

// all lists the files that are there, and those that are absent.
func (l *links) all() []string { return slices.Concat(slices.Sorted(maps.Keys(l.files)), l.absent) }

// HasLinks reports whether other files were read along with the document.
func (d *Document) HasLinks() bool { return len(d.links.files) > 0 }

// Loader reads the files that a document links to, and keeps them with it.
// They must be on its origin or, for a file, under its folder.
func (d *Document) Loader(ctx context.Context) aura.Loader {
	return func(href string) ([]byte, error) {
		l := d.links
		l.mu.Lock()
		data, kept := l.files[href]
		full := l.size > maxLinkedBytes
		l.mu.Unlock()
		if kept {
			return data, nil
		}
		if full {
			return nil, fmt.Errorf("the manifest's files pass the limit of %d MiB in all", maxLinkedBytes>>20)
		}
		data, err := d.loadLinked(ctx, href)
		l.mu.Lock()
		defer l.mu.Unlock()
		switch {
		case err == nil:
			if l.files == nil {
				l.files = map[string][]byte{}
			}
			l.files[href] = data
			l.size += len(data)
			l.digest = ""
		case d.Format != AURA && isAbsent(err): // a reference to nothing costs only the operations that use it
			l.absent = append(l.absent, href)
		case isLate(err):
			l.missing = err
		case !errors.Is(err, errElsewhere):
			l.missing = fmt.Errorf("%s: %w; a publish may be half done", href, err)
		}
		return data, err
	}
}

func (d *Document) loadLinked(ctx context.Context, href string) ([]byte, error) {
	if !weburl.IsURL(d.Source) {
		return d.readLinked(href)
	}
	from, err := url.Parse(d.Source)
	if err != nil {
		return nil, err
	}
	target, err := from.Parse(href)
	if err != nil || target.User != nil || !sameOrigin(from, target) {
		return nil, errElsewhere
	}
	if data, kept := d.restoredLinks[href]; kept {
		return data, nil
	}
	if d.restored {
		return nil, errAbsent
	}
	late := &lateError{linkedTimeouts * d.client.Timeout()}
	ctx, cancel := context.WithDeadlineCause(ctx, d.arrived.Add(late.limit), late)
	defer cancel()
	reply, err := get(ctx, d.client, request{site: cmp.Or(d.Base, from), target: target, mayRedirect: sameOrigin})
	if err != nil && isLate(context.Cause(ctx)) {
		return nil, late
	}
	if err != nil {
		return nil, err
	}
	return reply.Body, cmp.Or(d.Format, AURA).checkLinked(reply.Body)
}

func (d *Document) readLinked(href string) ([]byte, error) {
	name := href
	if plain, err := url.PathUnescape(href); err == nil && d.Format != AURA {
		name = plain
	}
	if filepath.IsAbs(name) || strings.Contains(href, "://") {
		return nil, errElsewhere
	}
	folder, badFolder := filepath.Abs(filepath.Dir(d.Source))
	root, badRoot := filepath.Abs(cmp.Or(d.place.Root, folder))
	name, err := filepath.Rel(root, filepath.Join(folder, name))
	if cmp.Or(badFolder, badRoot, err) != nil || !filepath.IsLocal(name) {
		return nil, errAbove
	}
	return readOpened(os.OpenInRoot(root, name)) // no symbolic link leads out
}

func isLate(err error) bool {
	_, late := errors.AsType[*lateError](err)
	return late
}

// isAbsent tells a file that cannot be had from one that could not be fetched just now.
func isAbsent(err error) bool {
	_, local := errors.AsType[*fs.PathError](err)
	return local || errors.Is(err, errAbsent)
}

// sameLinks reports whether d, which has the bytes of last, also has its linked files. If so, d then holds them.
// The files of an AURA index share its revision. Those of any other document may change alone, and are read again.
func (d *Document) sameLinks(ctx context.Context, last *Document) bool {
	if d.Format == AURA {
		d.links = &links{files: last.links.files}
		return true
	}
	load := d.Loader(ctx)
	for _, href := range last.links.all() {
		if data, _ := load(href); !bytes.Equal(data, last.links.files[href]) {
			d.links = new(links) // the digest covers only the files that are still referred to
			return false
		}
	}
	return true
}

// checkWhole refuses a document that lacks a file which the one before it had.
func (d *Document) checkWhole(last *Document) error {
	for _, href := range d.links.absent {
		if last.links.files[href] != nil {
			return fmt.Errorf("%s has gone; a publish may be half done", href)
		}
	}
	if last.links.missing == nil {
		return d.links.missing
	}
	return nil
}
