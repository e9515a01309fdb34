package browser

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"
)

// pollEvery is how often the cookies are read. A browser that has been closed can no longer be asked.
const pollEvery = 200 * time.Millisecond

// Cookies waits until done is closed or the person closes the browser, and returns the
// cookies that it would then send to a host. Those of other hosts, such as a single sign-on's, stay behind.
func (b *Browser) Cookies(ctx context.Context, host string, done <-chan struct{}) (cookies []*http.Cookie, err error) {
	for opened, finished := false, false; ; {
		now, err := b.cookies(ctx, host)
		pages, pagesErr := b.pages(ctx)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		// Closing the last window drops the session's cookies, and on macOS the browser lives on.
		case errors.Is(pagesErr, ErrClosed) || opened && len(pages) == 0:
			return cookies, nil
		case err != nil || finished:
			return now, err
		}
		cookies = now
		opened = len(pages) > 0
		select {
		case <-done:
			finished = true
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pollEvery):
		}
	}
}

func (b *Browser) cookies(ctx context.Context, host string) (cookies []*http.Cookie, err error) {
	var all struct {
		Cookies []struct {
			Name, Value, Domain, Path string
			Expires                   float64
			Secure, Session           bool
		}
	}
	err = b.call(ctx, "", "Storage.getCookies", nil, &all)
	for _, c := range all.Cookies {
		cookie := &http.Cookie{Name: c.Name, Value: c.Value, Path: c.Path, Secure: c.Secure}
		if !c.Session {
			cookie.Expires = time.Unix(int64(c.Expires), 0)
		}
		// A cookie that named a Domain is listed with a leading dot.
		if strings.HasPrefix(c.Domain, ".") && strings.HasSuffix("."+host, c.Domain) {
			cookie.Domain = c.Domain
		} else if strings.Trim(c.Domain, "[]") != host {
			continue
		}
		cookies = append(cookies, cookie)
	}
	return cookies, err
}
