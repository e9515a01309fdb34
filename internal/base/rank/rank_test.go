package rank_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/internal/base/rank"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func rows(t *testing.T, path string) (all [][]string) {
	for line := range strings.Lines(ReadText(t, path)) {
		if !strings.HasPrefix(line, "#") {
			all = append(all, strings.Split(strings.TrimSpace(line), "|"))
		}
	}
	return all
}

// nursery returns a search of the made-up API, which gives names, each followed by what it supplies.
func nursery(t *testing.T) func(request string) []string {
	var operations []rank.Operation
	for _, r := range rows(t, "testdata/nursery.txt") {
		operations = append(operations,
			rank.Operation{Name: r[0], Method: r[1], Path: r[2], Reads: r[1] == "GET", Description: r[3], Parameters: r[4]})
	}
	indexes := []*rank.Index{rank.New(nil), rank.New(operations)}
	return func(request string) (names []string) {
		for _, hit := range rank.Search(indexes, request, 5) {
			names = append(names, strings.TrimSpace(operations[hit.Operation].Name+" "+hit.Supplies))
		}
		return names
	}
}

func TestPlainRequests(t *testing.T) {
	search, requests := nursery(t), rows(t, "testdata/requests.txt")
	first := 0
	for _, r := range requests {
		found := search(r[0])
		switch slices.IndexFunc(found, func(name string) bool { return strings.Fields(name)[0] == r[1] }) {
		case 0:
			first++
		case -1:
			t.Errorf("%q finds %q, and not %s", r[0], found, r[1])
		default:
			t.Logf("%q finds %q", r[0], found)
		}
	}
	t.Logf("%d of %d come first", first, len(requests))
	Equal(t, first >= 25, true)
}

func TestTheSupplierOfAnIDComesNext(t *testing.T) {
	search := nursery(t)
	for request, want := range map[string][]string{
		"care instructions":            {"getPlantCare", "listPlants plant_id"},
		"care instructions for Pothos": {"getPlantCare", "searchPlants plant_id"},
		"water a bench":                {"waterBench", "listBenches bench"},
		"delete a photo":               {"deletePlantPhoto", "listPlantPhotos photo_id"},
	} {
		Equal(t, search(request)[:2], want)
	}
}

func TestANameAloneFindsTheSearches(t *testing.T) {
	Equal(t, nursery(t)("tell me about Ficus"), []string{"searchPlants", "searchCustomers"})
}

func TestOneItemIsNotDeletedWithTheRest(t *testing.T) {
	const notes = "/shelves/{shelf}/notes"
	operations := []rank.Operation{
		{Name: "clear_notes", Method: "DELETE", Path: notes, Description: "Delete notes"},
		{Name: "delete_notes_by_filter", Method: "POST", Path: notes + "/delete", Description: "Delete notes by filter"},
		{Name: "notes_remove", Method: "POST", Path: notes + "/remove", Description: "Delete notes"},
		{Name: "delete_note", Method: "DELETE", Path: notes + "/{id}", Description: "Delete a note, for good, with what is attached"},
		{Name: "list_notes", Method: "GET", Reads: true, Path: notes, Description: "List notes"},
		{Name: "count_notes", Method: "POST", Reads: true, Path: notes + "/count", Description: "Count notes"},
	}
	indexes := []*rank.Index{rank.New(operations)}
	for request, want := range map[string]string{
		"delete note 2 from shelf films": "delete_note", "delete notes": "delete_note", "delete all notes": "clear_notes",
		"how many notes are there": "count_notes",
	} {
		Equal(t, operations[rank.Search(indexes, request, 5)[0].Operation].Name, want)
	}
}

func TestStopWordsAndUnknownWordsFindNothing(t *testing.T) {
	for _, request := range []string{"", " ", "what is the", "zebra", `"`, "?! '"} {
		Equal(t, nursery(t)(request), nil)
	}
}

func FuzzSearch(f *testing.F) {
	f.Add("get_it", "https://a.test/{a}/b{/c}{?d}", "Get it. 請求書", `who has "Ann's" b, then delete it`)
	f.Fuzz(func(t *testing.T, name, path, description, request string) {
		index := rank.New([]rank.Operation{{Name: name, Path: path, Description: description}, {Name: "b", Path: "/b", Reads: true}})
		if hits := rank.Search([]*rank.Index{index}, request, 5); len(hits) > 2 {
			t.Errorf("two operations give %v", hits)
		}
	})
}

// BenchmarkSearch searches 10,000 operations that each have 30 rare words and some common ones.
func BenchmarkSearch(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	words := func(count, length int) string {
		letters := make([]byte, count*(length+1))
		for i := range letters {
			letters[i] = ' '
			if i%(length+1) > 0 {
				letters[i] = byte('a' + random.IntN(26))
			}
		}
		return string(letters)
	}
	operations := make([]rank.Operation, 10_000)
	for i := range operations {
		operations[i] = rank.Operation{
			Name: fmt.Sprint("get_record_", i), Method: "GET", Reads: true, Path: fmt.Sprintf("/customers/{id}/records%d/{record}", i),
			Description: "Read a customer's record of an order. " + words(30, 6), Parameters: "id record page",
		}
	}
	b.Run("index", func(b *testing.B) {
		for b.Loop() {
			rank.New(operations)
		}
	})
	indexes := []*rank.Index{rank.New(operations)}
	for _, c := range [][2]string{{"common words", "show the order records of the customer Ann"}, {"unknown words", words(190, 4)}} {
		b.Run(c[0], func(b *testing.B) {
			for b.Loop() {
				rank.Search(indexes, c[1], 5)
			}
		})
	}
}

// BenchmarkChinese indexes 3 MB of text in which almost no pair of characters comes twice.
func BenchmarkChinese(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	operations := make([]rank.Operation, 1000)
	for i := range operations {
		text := make([]rune, 1000)
		for j := range text {
			text[j] = 0x4e00 + random.Int32N(3000)
		}
		operations[i] = rank.Operation{Name: fmt.Sprint("get_", i), Description: string(text)}
	}
	for b.Loop() {
		rank.New(operations)
	}
}
