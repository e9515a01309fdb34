package hosted

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/url"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

// ResolveSessionIdManager implements server.SessionIdManagerResolver.
func (t *sessionTable) ResolveSessionIdManager(r *http.Request) server.SessionIdManager { //nolint:revive // mcp-go's spelling
	return sessionIDs{t, r}
}

// sessionIDs is the table as mcp-go sees it during one request, whose id has already been checked.
type sessionIDs struct {
	table   *sessionTable
	request *http.Request
}

func (m sessionIDs) Generate() string {
	id := rand.Text()
	m.table.add(userOf(m.request), id)
	_ = m.table.publish(m.request.Context(), userOf(m.request), id, false) // use publishes it once the store is back
	return id
}

func (m sessionIDs) Validate(id string) (terminated bool, err error) {
	if id == "" {
		return false, errNoSession
	}
	return false, nil
}

func (m sessionIDs) Terminate(id string) (notAllowed bool, err error) {
	if m.request.Context().Value(forgettingKey{}) != nil {
		return false, nil
	}
	m.table.remove(userOf(m.request), id)
	return false, m.table.publish(m.request.Context(), userOf(m.request), id, true)
}

type forgettingKey struct{}

// forgetSession frees mcp-go's state for a session, which it does only for a DELETE.
func forgetSession(streamable http.Handler, id string) {
	request := &http.Request{Method: http.MethodDelete, URL: new(url.URL), Header: http.Header{mcp.HeaderSessionID: {id}}}
	streamable.ServeHTTP(discard{}, request.WithContext(context.WithValue(context.Background(), forgettingKey{}, true)))
}

type discard struct{}

func (discard) Header() http.Header         { return http.Header{} }
func (discard) Write(p []byte) (int, error) { return len(p), nil }
func (discard) WriteHeader(int)             {}
