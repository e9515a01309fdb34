package session

import (
	"encoding/json"
	"io/fs"
	"os"
	"sync"
	"time"
)

// maxCachedBytes bounds the cache. It is emptied when it is full.
const maxCachedBytes = 32 << 20

// fileCache lets a call see the latest session at the cost of one stat, where
// opening and reading the file takes nine system calls.
type fileCache struct {
	mu      sync.RWMutex
	entries map[string]*cachedFile
	size    int
}

type cachedFile struct {
	path string
	info fs.FileInfo
	envelope
}

// settled reports whether any later write is sure to have another time. One in
// the same tick of the file system's clock could have the same time, size and even inode.
func settled(modified time.Time) bool {
	tick := 20 * time.Millisecond
	if modified.Nanosecond() == 0 { // FAT and HFS+ count in seconds
		tick = 2 * time.Second
	}
	return time.Since(modified) > tick
}

func (c *fileCache) get(key string) (json.RawMessage, bool) {
	c.mu.RLock()
	file := c.entries[key]
	c.mu.RUnlock()
	if file == nil || expired(file.Expires) {
		return nil, false
	}
	now, err := os.Stat(file.path)
	return json.RawMessage(file.Value), err == nil && now.ModTime().Equal(file.info.ModTime()) &&
		now.Size() == file.info.Size() && os.SameFile(now, file.info)
}

// put keeps what was read from a file, which info described, as settled, before the read.
func (c *fileCache) put(key, path string, info fs.FileInfo, e envelope) {
	const overhead = 512
	c.mu.Lock()
	defer c.mu.Unlock()
	c.size += overhead + len(e.Value)
	if c.entries == nil || c.size > maxCachedBytes {
		c.entries = map[string]*cachedFile{}
		c.size = overhead + len(e.Value)
	}
	c.entries[key] = &cachedFile{path, info, e}
}
