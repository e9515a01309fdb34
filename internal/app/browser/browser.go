// Package browser runs an installed Chrome, Edge or Chromium with a new, empty profile.
//
// It speaks the DevTools protocol over a pipe, which no other program can
// connect to. The few calls that it makes are not worth a library's start-up time.
package browser

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/aura-mcp/aura-mcp/internal/base/pace"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// closeTimeout is how long a browser may take to close before it is killed.
const closeTimeout = 5 * time.Second

// ErrClosed means that the browser has exited.
var ErrClosed = errors.New("the browser was closed")

// Options says how to start a browser.
type Options struct {
	// URL is the first page. The default is a blank one.
	URL string
	// Headless shows no window, and makes no request of the browser's own.
	Headless bool
}

// Browser is a running browser. It is not safe for concurrent use.
type Browser struct {
	process *exec.Cmd
	profile string
	to      *os.File
	from    *os.File
	replies *bufio.Reader
	stderr  *os.File
	lastID  int
	page    string // the DevTools session of the first page, once it is attached
}

// Start opens a browser. The caller must Close it.
func Start(ctx context.Context, opts Options) (_ *Browser, err error) {
	program, err := Find()
	if err != nil {
		return nil, err
	}
	b := new(Browser)
	defer func() {
		if err != nil {
			b.Close()
		}
	}()
	if b.profile, err = os.MkdirTemp("", "aura-mcp-browser"); err != nil {
		return nil, err
	}
	if err := b.launch(program, opts); err != nil {
		return nil, fmt.Errorf("%s cannot be started: %w", program, err)
	}
	if err := b.call(ctx, "", "Browser.getVersion", nil, nil); err != nil {
		said, _ := os.ReadFile(b.stderr.Name())
		return nil, fmt.Errorf("%s did not start (%w): %s", program, err, text.Line(string(said), 500))
	}
	return b, nil
}

func (b *Browser) launch(program string, opts Options) (err error) {
	args := []string{"--remote-debugging-pipe", "--user-data-dir=" + b.profile,
		"--no-first-run", "--no-default-browser-check", "--disable-sync"}
	if opts.Headless {
		args = append(args, "--headless", "--disable-gpu", "--disable-quic",
			"--disable-background-networking", "--disable-component-update")
	}
	if os.Geteuid() == 0 { // Chromium refuses to run as root with its sandbox
		args = append(args, "--no-sandbox")
	}
	if b.stderr, err = os.Create(filepath.Join(b.profile, "stderr")); err != nil {
		return err
	}
	var in, out *os.File
	if in, b.to, err = os.Pipe(); err != nil {
		return err
	}
	defer func() { _ = in.Close() }()
	if b.from, out, err = os.Pipe(); err != nil {
		return err
	}
	defer func() { _ = out.Close() }()
	process := exec.Command(program, args...)
	process.Stderr = b.stderr
	b.replies = bufio.NewReader(b.from)
	if err := passPipes(process, in, out); err != nil {
		return err
	}
	process.Args = append(process.Args, "--", cmp.Or(opts.URL, "about:blank"))
	if err = process.Start(); err == nil {
		b.process = process
	}
	return err
}

// Close ends the browser, and deletes its profile with all that it stored.
func (b *Browser) Close() {
	if b.process != nil {
		defer time.AfterFunc(closeTimeout, func() { _ = b.process.Process.Kill() }).Stop()
		_, _ = b.to.WriteString(`{"id":0,"method":"Browser.close"}` + "\x00")
		_, _ = io.Copy(io.Discard, b.from)
		_ = b.process.Wait()
	}
	for _, file := range []*os.File{b.to, b.from, b.stderr} {
		_ = file.Close()
	}
	// The browser's helper processes may write to the profile for a moment longer.
	for try := 0; os.RemoveAll(b.profile) != nil && try < 20; try++ {
		time.Sleep(50 * time.Millisecond)
	}
}

// Call sends a DevTools command to the first page, and decodes its result unless result is nil.
func (b *Browser) Call(ctx context.Context, method string, params, result any) error {
	for b.page == "" {
		pages, err := b.pages(ctx)
		if err != nil {
			return err
		}
		if len(pages) == 0 { // it is still opening
			_ = pace.Sleep(ctx, 20*time.Millisecond)
			continue
		}
		var attached struct{ SessionID string }
		if err := b.call(ctx, "", "Target.attachToTarget",
			map[string]any{"targetId": pages[0].TargetID, "flatten": true}, &attached); err != nil {
			return err
		}
		b.page = attached.SessionID
	}
	return b.call(ctx, b.page, method, params, result)
}

type target struct{ TargetID, Type string }

func (b *Browser) pages(ctx context.Context) ([]target, error) {
	var found struct{ TargetInfos []target }
	err := b.call(ctx, "", "Target.getTargets", nil, &found)
	return slices.DeleteFunc(found.TargetInfos, func(t target) bool { return t.Type != "page" }), err
}

// call sends a command and reads up to its reply. Messages end in a NUL byte.
func (b *Browser) call(ctx context.Context, session, method string, params, result any) error {
	defer context.AfterFunc(ctx, func() { _ = b.process.Process.Kill() })() // the pipe takes no deadline on Windows
	b.lastID++
	command, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  any    `json:"params,omitempty"`
	}{b.lastID, session, method, params})
	if err != nil {
		return err
	}
	if _, err := b.to.Write(append(command, 0)); err != nil {
		return cmp.Or(ctx.Err(), ErrClosed)
	}
	for {
		message, err := b.replies.ReadBytes(0)
		if err != nil {
			return cmp.Or(ctx.Err(), ErrClosed)
		}
		var reply struct {
			ID     int
			Result json.RawMessage
			Error  *struct{ Message string }
		}
		switch err := json.Unmarshal(message[:len(message)-1], &reply); {
		case err != nil:
			return err
		case reply.ID != b.lastID: // an event
		case reply.Error != nil:
			return fmt.Errorf("%s: %s", method, reply.Error.Message)
		case result == nil:
			return nil
		default:
			return json.Unmarshal(reply.Result, result)
		}
	}
}
