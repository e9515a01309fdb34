package hosted

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
)

// serveReady is /readyz. Anyone may ask, so requests share one write, and only the log names the cause.
func (s *Server) serveReady(w http.ResponseWriter, r *http.Request) {
	if s.draining.Load() {
		http.Error(w, "not ready: shutting down", http.StatusServiceUnavailable)
		return
	}
	_, err, _ := s.probing.Do("", func() (any, error) {
		err := s.probeStore(context.WithoutCancel(r.Context()))
		s.storeOutage.Report(err)
		return nil, err
	})
	switch {
	case err == nil:
		_, _ = fmt.Fprintln(w, "ready")
	case s.redis != nil:
		http.Error(w, "not ready: redis cannot be written", http.StatusServiceUnavailable)
	default:
		http.Error(w, "not ready: the home cannot be written", http.StatusServiceUnavailable)
	}
}

func (s *Server) probeStore(ctx context.Context) error {
	switch {
	case s.redis != nil:
		return s.redis.Probe(ctx)
	case s.Bridge.Home == "":
		return nil
	}
	// A file that came and went in sessions itself would tell every process that any session may have changed.
	folder := filepath.Join(s.Bridge.Home, "sessions", "probes")
	if err := os.Mkdir(folder, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	file, err := os.CreateTemp(folder, "probe")
	if err != nil {
		return err
	}
	defer func() {
		_ = file.Close()
		_ = os.Remove(file.Name())
	}()
	_, err = file.Write(make([]byte, 4096)) // an empty file fits on a full disk
	return err
}
