package hosted_test

import (
	"encoding/json"
	"testing"

	"pgregory.net/rapid"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestBothCopiesOfAnyResultArriveWhole(t *testing.T) {
	t.Parallel()
	site := NewNotebook(t, "cookie")
	r := host(t, site.URL, keyed("ann"))
	Property(t, func(t *rapid.T) {
		said := AnyText.Draw(t, "said") + rapid.SampledFrom([]string{"", "\u2028", "\n\"\\"}).Draw(t, "end")
		site.Handle("/browse", Respond(rapid.SampledFrom([]int{200, 404}).Draw(t, "status"), "{\n\"said\": "+Quote(said)+"}"))
		body := r.call("ann", "n_browse", "").Body
		type object struct{ Data struct{ Said string } }
		var message struct {
			Result struct {
				Content           []struct{ Text string }
				StructuredContent object
			}
		}
		var fromText object
		Must(t, json.Unmarshal([]byte(body), &message))
		Must(t, json.Unmarshal([]byte(message.Result.Content[0].Text), &fromText))
		Equal(t, []string{fromText.Data.Said, message.Result.StructuredContent.Data.Said}, []string{said, said})
		Lacks(t, body, "\u2028")
	})
}
