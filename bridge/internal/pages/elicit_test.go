package pages_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

type question struct{ Mode, URL, Message, ElicitationID string }

// client declares any modes of elicitation, which mcp-go's own cannot.
type client struct {
	*Wire
	t     *testing.T
	meta  string // empty before 2026-07-28
	asked []question
	heard string // the notifications
}

func connect(t *testing.T, r *Rig, era Era, modes string) *client {
	c := &client{Wire: r.Wire(""), t: t}
	if era == Modern {
		c.meta = modernMeta(modes)
	} else {
		c.Ask("initialize", `{"protocolVersion":"2025-11-25","capabilities":{"elicitation":`+modes+`},`+
			`"clientInfo":{"name":"t","version":"1"}}`)
	}
	return c
}

func modernMeta(modes string) string {
	return "," + strings.Replace(ModernMeta, `"elicitation":{}`, `"elicitation":`+modes, 1)
}

// call returns the text of a tool's result. answer gives the action for each question.
func (c *client) call(tool string, answer func(question) string) string {
	arguments := map[string]string{"drop": `"id":"1"`}[tool]
	send := func(more string) {
		c.Send(Message(7, "tools/call", `{"name":"`+tool+`","arguments":{`+arguments+"}"+more+c.meta+"}"))
	}
	for send(""); ; {
		var message struct {
			ID     int
			Method string
			Params question
			Result struct {
				RequestState  string
				InputRequests map[string]struct{ Params question }
				Content       []struct{ Text string }
			}
		}
		line := c.Next()
		Must(c.t, json.Unmarshal([]byte(line), &message))
		switch {
		case message.Method == "elicitation/create":
			c.asked = append(c.asked, message.Params)
			c.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"result":{"action":%q}}`, message.ID, answer(message.Params)))
		case message.Method != "":
			c.heard += line
		case message.Result.InputRequests == nil:
			return message.Result.Content[0].Text
		}
		for name, request := range message.Result.InputRequests {
			c.asked = append(c.asked, request.Params)
			send(fmt.Sprintf(`,"requestState":%q,"inputResponses":{%q:{"action":%q}}`,
				message.Result.RequestState, name, answer(request.Params)))
		}
	}
}

func says(action string) func(question) string { return func(question) string { return action } }

func TestADismissedQuestionSaysSoAndGivesThePage(t *testing.T) {
	InEachEra(t, func(t *testing.T, era Era) {
		site, b := withDrop(t)
		c := connect(t, b.Rig, era, `{"form":{},"url":{}}`)
		Contains(t, c.call("drop", says("cancel")), `"code":"consent_needed"`, "dismissed, not answered", "/pages/")
		Lacks(t, c.call("drop", says("decline")), "/pages/")
		dismissed := c.call("drop", says("cancel"))
		Contains(t, dismissed, `"code":"declined"`) // the no stands
		b.open(Result{Text: dismissed}.Link()).Submit("Approve")
		Contains(t, c.call("drop", says("cancel")), `"status":200`)
		Equal(t, []int{len(c.asked), len(site.Hits(""))}, []int{3, 1})

		noPages := connect(t, Serve(t, bridge.Site{URL: site.URL}), era, "{}").call("drop", says("cancel"))
		Contains(t, noPages, "dismissed, not answered", "change the setting")
		Lacks(t, noPages, "url")
	})
}

func TestAClientThatElicitsByURLSendsItsUserToThePage(t *testing.T) {
	InEachEra(t, func(t *testing.T, era Era) {
		_, b := withNotebook(t)
		c := connect(t, b.Rig, era, `{"url":{}}`)
		Contains(t, c.call("whoami", says("cancel")), `"code":"signed_out"`, c.asked[0].URL)
		Contains(t, c.call("whoami", func(q question) string {
			b.open(q.URL).Submit("Sign in", "user", "ann", "password", Password)
			return "accept"
		}), `"data":"ann"`)
		Equal(t, c.asked[1].Mode, "url")
		Equal(t, strings.Contains(c.heard, `"elicitationId":"`+c.asked[1].ElicitationID), era == Legacy)

		// It can be asked, so the host's own prompt is not relied on.
		Contains(t, c.call("delete_note", says("decline")), `"code":"consent_needed"`)
		Contains(t, c.call("delete_note", func(q question) string {
			b.open(q.URL).Submit("Approve")
			return "accept"
		}), `"status":200`)
		Equal(t, len(c.asked), 4)
	})
}

func TestAWriteThatWasRedirectedIsNotMadeAgain(t *testing.T) {
	InEachEra(t, func(t *testing.T, era Era) {
		site, b := withNotebook(t)
		site.Handle("/notes", Respond(302, "", "Location", "/login"))
		c := connect(t, b.Rig, era, `{"url":{}}`)
		Contains(t, c.call("write_note", says("accept")), `"code":"signed_out"`, `"url":"`+base)
		Equal(t, []int{len(c.asked), len(site.Hits("/notes"))}, []int{0, 1})
	})
}

func TestACallWaitsAShortWhileForThePage(t *testing.T) {
	InEachEra(t, func(t *testing.T, era Era) {
		inBubble(t, func(t *testing.T, b bench) {
			c := connect(t, b.Rig, era, `{"url":{}}`)
			Contains(t, c.call("drop", says("accept")), `"code":"consent_needed"`) // opening the page is not a yes
			Contains(t, c.call("drop", func(q question) string {
				time.AfterFunc(20*time.Second, func() { b.open(q.URL).Submit("Approve") })
				return "accept"
			}), `"code":"unreachable"`)
		})
	})
}

func TestAWaitForThePageEndsWithTheClientsInput(t *testing.T) {
	inBubble(t, func(t *testing.T, b bench) {
		out, in := b.Pipe("")
		c, began := &client{Wire: NewWire(t, out, in), t: t, meta: modernMeta(`{"url":{}}`)}, time.Now()
		time.AfterFunc(time.Second, func() { _ = in.Close() })
		Contains(t, c.call("drop", says("accept")), `"code":"consent_needed"`)
		Equal(t, time.Since(began), time.Second)
	})
}
