package addsite

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/aura-mcp/aura-mcp/internal/base/atomicfile"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/source"
)

// privateCopy is what to keep of a document that cannot be fetched without a sign-in.
type privateCopy struct {
	data []byte
	// stem and suffix make its absolute path, beside the config.
	stem, suffix string
}

func (c privateCopy) path(nth int) string {
	if nth == 1 {
		return c.stem + c.suffix
	}
	return fmt.Sprint(c.stem, "-", nth, c.suffix)
}

func (s *addition) privateCopy() (c privateCopy, err error) {
	r := &s.report
	c.data = r.Data
	switch {
	case r.HasLinks() && r.Conversion == nil:
		return c, errors.New("the manifest is private and in several files; put the site in the config, with the token in its headers")
	case r.HasLinks(): // its manifest is one file
		c.data = r.Conversion.Manifest
		c.suffix = source.AURA.Suffix(c.data)
	default:
		c.suffix = r.Format.Suffix(c.data)
	}
	c.stem, err = filepath.Abs(filepath.Join(filepath.Dir(s.ConfigPath), r.Name))
	return c, err
}

// saveCopy writes over no file.
func (s *addition) saveCopy() (path string, err error) {
	c, err := s.privateCopy()
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(c.stem), 0o700); err != nil {
		return "", err
	}
	return atomicfile.WriteNew(c.path, c.data)
}

// renewCopy replaces the configured manifest, if that is a copy which add saved.
func (s *addition) renewCopy(configured string) error {
	c, err := s.privateCopy()
	if err != nil || !s.report.Private || configured != c.path(1) {
		return nil
	}
	if err := atomicfile.Write(configured, c.data); err != nil {
		return err
	}
	s.report.Copy = configured
	return nil
}

// trialManifest returns the manifest for a bridge to try the site with. A document that has been
// converted is not converted again: the trial gets the result in a file, until cleanUp.
func (s *addition) trialManifest() (place string, cleanUp func(), err error) {
	r := &s.report
	if r.Conversion == nil {
		return cmp.Or(r.Copy, r.Address), func() {}, nil
	}
	for _, out := range r.Conversion.LeftOut[:min(len(r.Conversion.LeftOut), maxLeftOutLogged)] {
		s.Log.Warn("a capability was left out", "capability", text.Line(out.ID, 100), "reason", text.Line(out.Reason, 400))
	}
	if !r.Private {
		r.Keep(filepath.Join(s.Home, "manifests"), s.Log)
	}
	place = filepath.Join(s.Home, "trial.aura.json") // the config's lock covers it
	return place, func() { _ = os.Remove(place) }, atomicfile.Write(place, r.Conversion.Manifest)
}

const maxLeftOutLogged = 20
