package session

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"

	"github.com/aura-mcp/aura-mcp/internal/base/atomicfile"
)

const (
	fileVersion = 1

	lockTimeout = 10 * time.Second
	pollEvery   = 500 * time.Millisecond
	sweepEvery  = time.Hour
)

var (
	errDamaged = errors.New("damaged")
	errNewer   = errors.New("written by a newer aura-mcp")
)

// FileOptions adjusts [NewFileStore].
type FileOptions struct {
	// Logger hears of files that cannot be used. Nil is [slog.Default].
	Logger *slog.Logger
}

// NewFileStore returns a Store that keeps one file for each key in dir, private
// to the owner. A file is replaced atomically, so it is whole whenever the process
// is killed, and readers take no lock.
//
// A damaged file is renamed to *.damaged. A file from a newer release is left
// alone, and this release keeps a file of its own beside it.
func NewFileStore(dir string, opts FileOptions) (Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return &fileStore{dir: dir, log: cmp.Or(opts.Logger, slog.Default())}, nil
}

type fileStore struct {
	dir    string
	log    *slog.Logger
	recent fileCache
	warned sync.Map // the newer files that the log has named
	// Keys share 16 lock files, so that none ever has to be deleted. The mutexes
	// spare this process's goroutines from polling them.
	stripes [16]sync.Mutex
}

// envelope is the stored format.
type envelope struct {
	Version int            `json:"version"`
	Key     string         `json:"key"`
	Expires time.Time      `json:"expires,omitzero"`
	Value   jsontext.Value `json:"value"`
}

func (s *fileStore) path(key string) string {
	sum := sha256.Sum256([]byte(key))
	return s.dir + string(filepath.Separator) + hex.EncodeToString(sum[:16]) + ".json"
}

func readEnvelope(path string) (envelope, error) {
	var e envelope
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return e, nil
	} else if err != nil {
		return e, err
	}
	if jsonv2.Unmarshal(data, &e) == nil && e.Version == fileVersion && e.Value != nil {
		return e, nil
	}
	// A newer format may give any other field another shape.
	var header struct {
		Version int `json:"version"`
	}
	if jsonv2.Unmarshal(data, &header) == nil && header.Version > fileVersion {
		return envelope{}, errNewer
	}
	return envelope{}, errDamaged
}

// read returns a key's envelope, empty if it has expired, and the file that this release keeps it in.
func (s *fileStore) read(key string) (e envelope, path string, err error) {
	path = s.path(key)
	e, err = readEnvelope(path)
	if errors.Is(err, errNewer) {
		if _, told := s.warned.LoadOrStore(path, true); !told {
			s.log.Warn("a stored session is from a newer aura-mcp; it is left as it is, and this release signs in separately", "file", path)
		}
		path = fmt.Sprintf("%s.v%d.json", strings.TrimSuffix(path, ".json"), fileVersion)
		e, err = readEnvelope(path)
	}
	if err != nil || expired(e.Expires) {
		return envelope{}, path, err
	}
	return e, path, nil
}

func (s *fileStore) Load(ctx context.Context, key string) (json.RawMessage, error) {
	if value, ok := s.recent.get(key); ok {
		return value, nil
	}
	path := s.path(key)
	info, statErr := os.Stat(path)
	if errors.Is(statErr, fs.ErrNotExist) {
		return nil, nil
	}
	keep := statErr == nil && settled(info.ModTime())
	e, own, err := s.read(key)
	if keep && err == nil && own == path {
		s.recent.put(key, path, info, e)
	}
	value := json.RawMessage(e.Value)
	if errors.Is(err, errDamaged) { // only the holder of the lock may set it aside
		err = s.Update(ctx, key, 0, func(old json.RawMessage) (json.RawMessage, error) {
			value = old
			return old, nil
		})
	}
	return value, err
}

func (s *fileStore) Update(ctx context.Context, key string, ttl time.Duration,
	change func(json.RawMessage) (json.RawMessage, error)) error {
	unlock, err := s.lock(ctx, s.path(key))
	if err != nil {
		return err
	}
	defer unlock()
	e, path, err := s.read(key)
	old := json.RawMessage(e.Value)
	if errors.Is(err, errDamaged) {
		s.log.Warn("a stored session is damaged, and was set aside; sign in again", "file", path+".damaged")
		err = os.Rename(path, path+".damaged")
	}
	if err != nil {
		return err
	}
	value, err := change(old)
	switch {
	case err != nil || bytes.Equal(value, old):
		return err
	case value == nil:
		return os.Remove(path)
	}
	data, err := jsonv2.Marshal(envelope{fileVersion, key, expiry(ttl), jsontext.Value(value)},
		jsontext.PreserveRawStrings(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	return atomicfile.Write(path, append(data, '\n'))
}

// erase removes what a killed writer, damage or another release has left of a key. Only a newer release's own file stays.
func (s *fileStore) erase(ctx context.Context, key string, all bool) error {
	if unlock, err := s.lock(ctx, s.path(key)); err == nil { // a lock that cannot be had must not keep credentials on disk
		defer unlock()
	}
	_, own, _ := s.read(key)
	names, err := fs.Glob(os.DirFS(s.dir), strings.TrimSuffix(filepath.Base(s.path(key)), "json")+"*")
	for _, name := range names {
		path := filepath.Join(s.dir, name)
		if _, readErr := readEnvelope(path); name == filepath.Base(own) && !all ||
			errors.Is(readErr, errNewer) && filepath.Ext(name) == ".json" {
			continue
		}
		if os.Remove(path) != nil { // a folder that cannot be changed may still let a file be emptied
			err = errors.Join(err, os.Truncate(path, 0))
		}
	}
	return err
}

// lock excludes other writers of a file. The system frees it if the process dies.
func (s *fileStore) lock(ctx context.Context, path string) (unlock func(), err error) {
	digit := filepath.Base(path)[:1]
	stripe := &s.stripes[strings.Index(hexDigits, digit)]
	ctx, cancel := context.WithTimeout(ctx, lockTimeout) // so all who queue behind a stuck lock give up together
	defer cancel()
	stripe.Lock()
	file := flock.New(filepath.Join(s.dir, "lock-"+digit))
	if err = os.MkdirAll(s.dir, 0o700); err == nil { // someone may have emptied the home
		_, err = file.TryLockContext(ctx, 2*time.Millisecond)
	}
	if err != nil {
		stripe.Unlock()
		return nil, fmt.Errorf("locking %s: %w", file.Path(), err)
	}
	return func() {
		_ = file.Unlock() // closing the file frees the lock in any case
		stripe.Unlock()
	}, nil
}

const hexDigits = "0123456789abcdef"

// Watch polls the directory's time, which every write changes. It also sweeps.
func (s *fileStore) Watch(ctx context.Context, changed func(string)) {
	poll := time.NewTicker(pollEvery)
	sweep := time.NewTimer(time.Minute)
	defer poll.Stop()
	defer sweep.Stop()
	var seen time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-sweep.C:
			s.sweep(ctx)
			sweep.Reset(sweepEvery)
		case <-poll.C:
			if info, err := os.Stat(s.dir); err == nil && !info.ModTime().Equal(seen) {
				if settled(info.ModTime()) { // or else the next poll reports it again
					seen = info.ModTime()
				}
				changed("")
			}
		}
	}
}

// sweep deletes expired files, and the temporary ones that a killed writer left.
func (s *fileStore) sweep(ctx context.Context) {
	paths, _ := fs.Glob(os.DirFS(s.dir), "["+hexDigits+"]*.json*")
	for _, name := range paths {
		path := filepath.Join(s.dir, name)
		unlock, err := s.lock(ctx, path)
		if err != nil {
			return
		}
		temporary := strings.HasSuffix(strings.TrimRight(name, "0123456789"), ".json") && !strings.HasSuffix(name, ".json")
		if e, _ := readEnvelope(path); temporary || expired(e.Expires) {
			_ = os.Remove(path) // the next sweep tries again
		}
		unlock()
	}
}
