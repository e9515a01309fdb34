package config

import (
	"bytes"
	"context"
	"os"
	"reflect"
	"time"
)

const pollEvery = 400 * time.Millisecond

// Follow loads a config file each time that it changes, until ctx ends. It
// polls, which also works where editors and Kubernetes swap the file for another.
// The first load reports the file as it is, in case it changed since the caller read it.
func Follow(ctx context.Context, path string, loaded func(*Config, error)) {
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	var seen, reported []byte
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		data, err := os.ReadFile(path)
		if err != nil {
			continue // it is being replaced, or the last good config stands
		}
		// A file caught half saved may well parse, so it must read the same twice.
		if seen != nil && bytes.Equal(data, seen) && (reported == nil || !bytes.Equal(data, reported)) {
			reported = data
			loaded(parse(path, data, everything))
		}
		seen = data
	}
}

// NeedsRestart reports whether a config differs from the one that is running in more than its sites and API keys.
func (c *Config) NeedsRestart(running *Config) bool {
	rest := *c
	rest.Sites = running.Sites
	rest.Server.APIKeys = running.Server.APIKeys
	return !reflect.DeepEqual(&rest, running)
}
