package hosted_test

import (
	"io"
	"testing"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

// openStreams opens a stream of each kind for a user.
func (r *replica) openStreams(user string) []io.Reader {
	const listen = "subscriptions/listen"
	_, sse := Open(r.t, "GET", r.url+"/sse", "", as(user)...)
	_, legacy := Open(r.t, "GET", r.url+"/mcp", "", as(user, "Mcp-Session-Id", r.initialize(user))...)
	_, modern := Open(r.t, "POST", r.url+"/mcp", Message(1, listen, `{"notifications":{"toolsListChanged":true},`+ModernMeta+"}"),
		ModernHeaders(listen, "", as(user)...)...)
	return []io.Reader{sse, legacy, modern}
}

func (r *replica) awaitStreams(n float64) {
	r.t.Helper()
	Eventually(r.t, "the count of streams", func() bool { return r.metric("aura_mcp_streams") == n })
}

func TestOnlyARemovedKeysStreamsClose(t *testing.T) {
	t.Parallel()
	r := host(t, NewNotebook(t, "cookie").URL, keyed("ann", "bob", "cat"))
	r.signIn("ann")
	gone := append(r.openStreams("ann"), r.openStreams("cat")...)
	r.openStreams("bob")
	r.awaitStreams(9)

	// Ann has a new key, and Cat's now belongs to someone else.
	r.server.SetAPIKeys(map[string]string{"ann": "renewed-key", "bob": "bob-key", "dan": "cat-key"})
	for _, stream := range gone {
		_, err := io.ReadAll(stream)
		Must(t, err)
	}
	r.awaitStreams(3)
	Equal(t, r.call("ann", "n_whoami", "").Status, 401)
	Contains(t, r.call("renewed", "n_whoami", "").Body, `"data":"ann"`)
}

func TestAServerThatHasHadKeysNeverOpensAgain(t *testing.T) {
	t.Parallel()
	r := host(t, NewNotebook(t, "cookie").URL, keyed())
	r.server.SetAPIKeys(nil)
	r.openStreams("anyone")
	r.awaitStreams(3)

	r.server.SetAPIKeys(keyed("ann").APIKeys)
	r.awaitStreams(0)
	Equal(t, []int{r.call("anyone", "n_browse", "").Status, r.call("ann", "n_browse", "").Status}, []int{401, 200})
	r.server.SetAPIKeys(nil)
	Equal(t, []int{r.call("anyone", "n_browse", "").Status, r.call("ann", "n_browse", "").Status}, []int{401, 401})
}
