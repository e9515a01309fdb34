package browser

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
)

// pollEvery is how often the cookies are read. A browser that has been closed can no longer be asked.
const pollEvery = 200 * time.Millisecond

// Visit is what a site has left in the browser. What other hosts left, such as a single sign-on's, stays behind.
type Visit struct {
	Cookies []*http.Cookie
	// Header and Value are the last credential that the pages sent to the site, or are empty.
	Header, Value string
	// Idle is set unless the pages sent Authorization, or the credentials changed after the person sent a form.
	Idle bool
}

// credentials is the same for two visits that have the same.
func (v Visit) credentials() string {
	all := []string{v.Value}
	for _, c := range v.Cookies {
		all = append(all, c.Name+"="+c.Value)
	}
	slices.Sort(all)
	return strings.Join(all, "\n")
}

// request is the event Network.requestWillBeSent.
type request struct {
	Type           string
	HasUserGesture bool
	Request        struct {
		URL, Method string
		Headers     map[string]string
	}
}

// watcher follows one visit.
type watcher struct {
	*Browser
	visit   Visit
	origins []string
	// before is the visit when the person first sent something, or nil until then.
	before   *Visit
	recorder recorder
}

// Watch opens a page of a site, and waits until done is closed or the person closes the browser.
func (b *Browser) Watch(ctx context.Context, page *url.URL, apiOrigins []string, done <-chan struct{}) (Visit, error) {
	w := &watcher{Browser: b, origins: []string{weburl.Origin(page)}}
	for _, origin := range apiOrigins {
		if u, err := weburl.Parse(origin); err == nil {
			w.origins = append(w.origins, weburl.Origin(u))
		}
	}
	w.recorder.pending = map[string]*exchange{}
	b.onEvent = w.takeEvent
	err := b.Call(ctx, "Network.enable", nil, nil)
	if err == nil {
		// Unlike Page.navigate, this leaves no blank page for Back to lead to.
		script := fmt.Sprintf("location.replace(%s)", jsondoc.Marshal(page.String()))
		err = b.Call(ctx, "Runtime.evaluate", map[string]string{"expression": script}, nil)
	}
	if err == nil {
		err = w.follow(ctx, page.Hostname(), done)
	}
	changed := w.before != nil && w.before.credentials() != w.visit.credentials()
	w.visit.Idle = !changed && w.visit.Header != "Authorization"
	if errors.Is(err, ErrClosed) {
		return w.visit, nil
	}
	return w.visit, err
}

func (w *watcher) follow(ctx context.Context, host string, done <-chan struct{}) error {
	for finished := false; ; {
		cookies, cookiesErr := w.cookies(ctx, host)
		pages, err := w.pages(ctx)
		switch {
		case err != nil:
			return err
		case len(pages) == 0: // closing the last window drops the session's cookies, and on macOS the browser lives on
			return ErrClosed
		case cookiesErr != nil:
			return cookiesErr
		}
		w.visit.Cookies = cookies
		w.record(ctx)
		if finished {
			return nil
		}
		w.hear(ctx, pages)
		select {
		case <-done:
			finished = true
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(w.pause()):
		}
	}
}

// hear has each tab and pop-up report its requests. One may close meanwhile, which is no failure.
func (w *watcher) hear(ctx context.Context, pages []target) {
	for _, page := range pages {
		if page.Attached {
			continue
		}
		if session, err := w.attach(ctx, page); err == nil {
			_ = w.call(ctx, session, "Network.enable", nil, nil)
		}
	}
}

// pause is shorter while recording, as a page that moves on takes its replies with it.
func (w *watcher) pause() time.Duration {
	if w.Record != nil {
		return pollEvery / 8
	}
	return pollEvery
}

func (w *watcher) takeEvent(session, method string, params json.RawMessage) {
	var r request
	if method == "Network.requestWillBeSent" && json.Unmarshal(params, &r) == nil {
		w.note(r)
	}
	if w.Record != nil {
		w.recorder.hear(session, method, params)
	}
}

func (w *watcher) record(ctx context.Context) {
	for _, e := range w.recorder.takeEnded(ctx, w.Browser) {
		if value := e.Header.Get("Authorization"); value != "" && e.Status/100 == 2 { // only the wire has what was typed for Basic
			var r request
			r.Request.URL = e.URL
			r.Request.Headers = map[string]string{"Authorization": value}
			w.note(r)
		}
		w.Record(e)
	}
}

func (w *watcher) note(r request) {
	submits := r.Request.Method == http.MethodPost && (r.Type == "Document" || r.HasUserGesture) // scripts post by themselves too
	if submits && w.before == nil {
		w.before = new(w.visit)
	}
	if u, err := url.Parse(r.Request.URL); err != nil || !slices.Contains(w.origins, weburl.Origin(u)) {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(r.Request.Headers)) {
		value := r.Request.Headers[name]
		name = http.CanonicalHeaderKey(name)
		if isCredential(name, value) && (name == "Authorization" || w.visit.Header != "Authorization") {
			w.visit.Header = name
			w.visit.Value = value
		}
	}
}

// isCredential leaves out CSRF values, and what a script sends while it has no token yet.
func isCredential(name, value string) bool {
	lower := strings.ToLower(name)
	if lower == "cookie" || strings.Contains(lower, "csrf") || strings.Contains(lower, "xsrf") || strings.Contains(lower, "verification") {
		return false
	}
	token := value[strings.LastIndex(value, " ")+1:]
	return secret.Named(name) && len(token) >= 8 && token != "undefined"
}
