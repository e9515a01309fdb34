package browser

import (
	"os"
	"path/filepath"
	"testing"
)

func TestASnapsProfileIsWhereBothCanSeeIt(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	for content, want := range map[string]string{
		"#!/bin/sh\nexec /snap/bin/chromium \"$@\"\n":  filepath.Join(home, "snap", "chromium", "common"),
		"#!/bin/sh\nexec /usr/lib/chromium/chromium\n": "",
	} {
		program := filepath.Join(home, "chromium-browser")
		if err := os.WriteFile(program, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := profilesFolder(program); got != want {
			t.Errorf("for %q the folder is %q, want %q", content, got, want)
		}
	}
}
