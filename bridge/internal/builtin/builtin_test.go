package builtin_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestDescribe(t *testing.T) {
	agent := Serve(t, bridge.Site{Name: "n", URL: NewNotebook(t, "cookie").URL}).Connect()
	Contains(t, agent.OK("aura_describe", "{}").Data, `"health":"ok","signed_in":false,"sign_in":"To sign in, call n_login."`,
		`"context":{"nonce":`, `"available":["n_browse","n_login"],"unavailable":["n_delete_note",`)
	Contains(t, agent.OK("aura_describe", `{"query":"n_write_note"}`).Data,
		`{"tools":[{"tool":"n_write_note"`, `"available":false`, `"properties":{"text":`)
	Contains(t, agent.Fails("invalid_arguments", "aura_describe", `{"site":"m"}`).Error, "the sites are n")
}

func TestSearchAmongThousands(t *testing.T) {
	caps := []Cap{
		{ID: "refundOrder", Description: "Give the money back."},
		{ID: "list_orders", Description: "List the orders, each with its status, its address and any refund."},
		{ID: "lookup", Description: "Find a parcel.", Schema: `{"properties":{"tracking_number":{"description":"From the courier."}}}`},
		{ID: "ja", Description: "請求書をダウンロードする"},
		{ID: "ko", Description: "배송지를 변경합니다"},
		{ID: "ru", Description: "Отменить подписку"},
		{ID: "fr", Description: "Créer une réservation"},
	}
	for i := range 2000 {
		caps = append(caps, Cap{ID: fmt.Sprint("get_thing_", i), Description: "Get the thing for an order."})
	}
	for i := range caps {
		caps[i].Route = "GET /it"
	}
	agent := ServeWith(t,
		bridge.Options{Tools: bridge.ToolsSearch, Sites: []bridge.Site{{URL: NewSite(t, Manifest("", caps...)).URL}}}).Connect()
	for query, want := range map[string]string{
		"refund an order": "refundOrder", "listing orders": "list_orders",
		"courier": "lookup", "TRACKING": "lookup", "thing 1234": "get_thing_1234",
		"請求書": "ja", "배송지 변경": "ko", "подписка": "ru", "reservation": "fr",
	} {
		var found struct{ Tools []struct{ Tool string } }
		Must(t, json.Unmarshal(agent.OK("aura_describe", `{"query":"`+query+`"}`).Data, &found))
		if len(found.Tools) == 0 || len(found.Tools) > 5 || found.Tools[0].Tool != want {
			t.Errorf("%s found %v", query, found.Tools)
		}
	}
	Contains(t, agent.OK("aura_describe", `{"query":"zebra"}`).Note, "Nothing matches")
	Contains(t, agent.OK("aura_describe", "{}").Note, "Not every tool is named")
}

func TestReadingPastACut(t *testing.T) {
	site := NewSite(t, Manifest("", ReadAndWrite...))
	site.Handle("/it", Respond(200, `{"items":[`+strings.Repeat(`"0123456789",`, 200)+`"last"],"total":201}`))
	agent := ServeWith(t, bridge.Options{MaxResultChars: 1000, Sites: []bridge.Site{{URL: site.URL}}}).Connect()
	cut := agent.OK("read", "{}")
	Contains(t, cut.Text, `"total":201`, `of 201 items; for more, call aura_read`, `pointer \"/items\"`)
	Equal(t, len(cut.Text) <= 1000, true)
	Equal(t, agent.OK("aura_read", `{"tool":"read","arguments":"{\"q\":\"x\"}","pointer":"/items","skip":"200"}`).Text,
		`{"status":200,"data":["last"]}`)
	Equal(t, site.Hits("")[1].URI, "/it?q=x")
}
