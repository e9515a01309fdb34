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
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/aura-mcp/aura-mcp/internal/base/pace"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/har"
)

const (
	// closeTimeout is how long a browser may take to close before it is killed.
	closeTimeout = 5 * time.Second
	// maxSocketFolder leaves room, in a socket's path of 107 bytes, for the name that Chromium gives it.
	maxSocketFolder = 55
)

var (
	// ErrClosed means that the browser has exited.
	ErrClosed = errors.New("the browser was closed")
	// ErrNoDisplay means that the browser had no screen to open its window on.
	ErrNoDisplay = errors.New("there is no display for a browser's window")
)

// Options says how to start a browser.
type Options struct {
	// Program is a name or a path. The default is the one that [Find] gives.
	Program string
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
	// onEvent, if set, is told of each event. It cannot send a command.
	onEvent func(session, method string, params json.RawMessage)

	// Record, if set, is given each request of the pages that [Browser.Watch] follows, once it has ended.
	Record func(har.Entry)
}

// Start opens a browser. The caller must Close it.
func Start(ctx context.Context, opts Options) (_ *Browser, err error) {
	program, err := locate(opts.Program)
	if err != nil {
		return nil, err
	}
	b := new(Browser)
	defer func() {
		if err != nil {
			b.Close()
		}
	}()
	b.profile, err = os.MkdirTemp(profilesFolder(program), "aura-mcp-browser")
	if err != nil {
		return nil, err
	}
	if err := b.launch(program, opts); err != nil {
		return nil, fmt.Errorf("%s cannot be started: %w", program, err)
	}
	if err := b.call(ctx, "", "Browser.getVersion", nil, nil); err != nil {
		return nil, b.startFailure(program, err)
	}
	return b, nil
}

// startFailure gives the browser's last words, and not its whole log.
func (b *Browser) startFailure(program string, err error) error {
	log, _ := os.ReadFile(b.stderr.Name())
	said := strings.TrimSpace(string(log))
	if strings.Contains(said, "Missing X server") || strings.Contains(said, "platform failed to initialize") {
		return ErrNoDisplay
	}
	return fmt.Errorf("%s did not start (%w): %s", program, err, text.Line(said[strings.LastIndex(said, "\n")+1:], 300))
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
	if runtime.GOOS == "linux" && len(b.profile) < maxSocketFolder { // one that fails to start leaves a folder in TMPDIR
		process.Env = append(os.Environ(), "TMPDIR="+b.profile)
	}
	b.replies = bufio.NewReader(b.from)
	if err := passPipes(process, in, out); err != nil {
		return err
	}
	process.Args = append(process.Args, "--", "about:blank")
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
		b.page, err = b.attach(ctx, pages[0])
		if err != nil {
			return err
		}
	}
	return b.call(ctx, b.page, method, params, result)
}

func (b *Browser) attach(ctx context.Context, page target) (session string, err error) {
	var attached struct{ SessionID string }
	err = b.call(ctx, "", "Target.attachToTarget", map[string]any{"targetId": page.TargetID, "flatten": true}, &attached)
	return attached.SessionID, err
}

type target struct {
	TargetID, Type string
	Attached       bool
}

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
			ID                int
			Method, SessionID string
			Params, Result    json.RawMessage
			Error             *struct{ Message string }
		}
		switch err := json.Unmarshal(message[:len(message)-1], &reply); {
		case err != nil:
			return err
		case reply.Method != "" && b.onEvent != nil:
			b.onEvent(reply.SessionID, reply.Method, reply.Params)
		case reply.ID != b.lastID: // another event
		case reply.Error != nil:
			return fmt.Errorf("%s: %s", method, reply.Error.Message)
		case result == nil:
			return nil
		default:
			return json.Unmarshal(reply.Result, result)
		}
	}
}
