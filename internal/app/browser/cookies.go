package browser

import (
	"context"
	"net/http"
	"strings"
	"time"
)

// cookies returns those that the browser would send to a host.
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
