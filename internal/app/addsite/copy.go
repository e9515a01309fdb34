package addsite

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/aura-mcp/aura-mcp/internal/base/atomicfile"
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

// needsCopy reports whether a bridge cannot read the document from where it was found.
func (s *addition) needsCopy() bool { return s.Private || s.IsRecording() }

// readable indents a manifest that a person may edit.
func readable(manifest []byte) []byte {
	var indented bytes.Buffer
	_ = json.Indent(&indented, manifest, "", "  ") // it is valid JSON
	return append(indented.Bytes(), '\n')
}

func (s *addition) privateCopy() (c privateCopy, err error) {
	c.data = s.Data
	switch {
	case s.HasLinks() && s.Conversion == nil:
		return c, errors.New("the manifest is private and in several files; put the site in the config, with the token in its headers")
	case s.IsRecording():
		c.data = readable(s.Conversion.Manifest)
		c.suffix = source.AURA.Suffix(c.data)
	case s.HasLinks(): // its manifest is one file
		c.data = s.Conversion.Manifest
		c.suffix = source.AURA.Suffix(c.data)
	default:
		c.suffix = s.Format.Suffix(c.data)
	}
	c.stem, err = filepath.Abs(filepath.Join(filepath.Dir(s.ConfigPath), s.Site.Name))
	return c, err
}

func (s *addition) saveCopy() (path string, err error) {
	c, err := s.privateCopy()
	if err != nil {
		return "", err
	}
	return c.save()
}

// save writes over no file.
func (c privateCopy) save() (path string, err error) {
	if err := os.MkdirAll(filepath.Dir(c.stem), 0o700); err != nil {
		return "", err
	}
	return atomicfile.WriteNew(c.path, c.data)
}

// renewCopy replaces the configured manifest, if that is a copy which add saved.
func (s *addition) renewCopy(configured string) error {
	c, err := s.privateCopy()
	if err != nil || !s.Private || configured != c.path(1) {
		return nil
	}
	if err := atomicfile.Write(configured, c.data); err != nil {
		return err
	}
	s.Copy = configured
	return nil
}
