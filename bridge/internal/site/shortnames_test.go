package site_test

import (
	"testing"

	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestShortNames(t *testing.T) {
	const long = "warehouses.locations.shelves.temperatureSensorReadings"
	want := map[Cap]string{
		{ID: "read_box_boxes__n__get", Route: "GET /api/boxes/{n}", Strings: "n"}: "s_read_box",
		{ID: "count_a_count_post", Route: "POST /a/count"}:                        "s_count_a_count_post",
		{ID: "count_b_count_post", Route: "POST /b/count"}:                        "s_count_b_count_post",
		{ID: "list_c_get", Route: "GET /c"}:                                       "s_list_c_get",
		{ID: "list", Route: "GET /d"}:                                             "s_list",
		{ID: "BoxesController_findAll", Route: "GET /e"}:                          "s_Boxes_findAll",
		{ID: "moveBoxUsingPOST_2", Route: "POST /f"}:                              "s_moveBox",
		{ID: long + ".purge", Route: "POST /g"}:                                   "s_warehouses_locations_shelvesReadings_purge",
		{ID: long + ".alarms.list", Route: "GET /h"}:                              "s_warehouses_locations_shelves_alarms_list",
	}
	var caps []Cap
	for c := range want {
		caps = append(caps, c)
	}
	twins := []Cap{{ID: long + ".east.zone.update", Route: "PUT /i"}, {ID: long + ".west.zone.update", Route: "PUT /j"}}
	r := Serve(t, bridge.Site{Name: "s", URL: NewSite(t, Manifest("", append(caps, twins...)...)).URL, ShortNames: true})
	info, err := r.Inspect(t.Context(), "")
	Must(t, err)
	names := map[string]string{}
	for _, tool := range info.Tools {
		names[tool.ID] = tool.Tool.Name
	}
	for c, name := range want {
		Equal(t, names[c.ID], name)
	}
	for _, c := range twins {
		Contains(t, names[c.ID], "_zone_update-")
	}
}
