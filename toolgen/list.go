package toolgen

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// ShowList makes a list of results the data of r, and keeps r within w.MaxChars. It cuts their data first, then their
// headers, and then their notes and errors, so that each keeps its status. The results have been shown with no MaxChars.
func (r *Result) ShowList(results []*Result, w Window) {
	l := limit(w.MaxChars)
	r.Data = listOf(results)
	if w.MaxChars == 0 || !r.exceeds(l) {
		return
	}
	if w.Rereadable {
		r.AddNote("The results do not all fit. For more of each, give fields, or make fewer calls at a time.")
	} else {
		r.AddNote("The results do not all fit. Do not repeat a call just to see the rest.")
	}
	frames := make([]*Result, len(results))
	for i, result := range results {
		frames[i] = &Result{Status: result.Status, Failure: result.Failure, Headers: result.Headers, Note: result.Note, File: result.File}
		if result.Data != nil {
			frames[i].AddNote("Cut to fit.")
		}
	}
	r.Data = listOf(frames)
	for _, trim := range []func(*Result){(*Result).keepLocation, (*Result).keepStatus} {
		if !r.exceeds(l * 3 / 4) {
			break
		}
		for _, frame := range frames {
			trim(frame)
		}
		r.Data = listOf(frames)
	}
	for room := -l.excess(r.JSON()); room > 0; room = room * 3 / 4 { // some characters take a host more bytes than others
		r.Data = listOf(shareOut(room, frames, results))
		if !r.exceeds(l) {
			return
		}
	}
	r.Data = listOf(frames)
}

// shareOut gives each frame the data of its result, cut to an equal share of what the smaller ones leave.
func shareOut(room int, frames, results []*Result) []*Result {
	bySize := make([]int, len(results))
	for i := range bySize {
		bySize[i] = i
	}
	slices.SortFunc(bySize, func(a, b int) int { return len(results[a].Data) - len(results[b].Data) })
	filled := make([]*Result, len(frames))
	for done, i := range bySize {
		item := *frames[i]
		data := jsondoc.Raw(results[i].Data)
		switch share := room/(len(results)-done) - len(`,"data":`); {
		case data == nil:
		case fits(data, share):
			item.Data = json.RawMessage(data)
			if item.Note != "" {
				item.Note = results[i].Note
			}
		case share >= minShare:
			item.Data = json.RawMessage(new(cutter).shrink(data, share, "", 0))
		}
		room -= width(item.Data)
		filled[i] = &item
	}
	return filled
}

func (r *Result) keepLocation() {
	r.Headers = maps.Clone(r.Headers)
	maps.DeleteFunc(r.Headers, func(name, _ string) bool { return name != "Location" })
}

func (r *Result) keepStatus() {
	*r = Result{Status: r.Status, Failure: r.Failure, File: r.File}
	if r.Failure != nil {
		r.Failure = &Failure{Code: r.Failure.Code}
	}
}

func listOf(results []*Result) json.RawMessage {
	items := make([]any, len(results))
	for i, result := range results {
		items[i] = jsondoc.Raw(result.JSON())
	}
	return jsondoc.Marshal(items)
}
