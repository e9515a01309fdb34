package jsondoc_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestOrderAndDigitsSurvive(t *testing.T) {
	tree, err := jsondoc.Parse([]byte("\ufeff{\"z\": 9007199254740993,\r\n \"a\": [1.10, 1E+2, \"<\\u00e9>\"], \"z\": 0.0}  \n"))
	Must(t, err)
	Equal(t, string(jsondoc.Marshal(tree)), `{"z":0.0,"a":[1.10,1E+2,"<é>"]}`)
}

func TestSyntaxErrorsHaveTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"a\": 1\n\"b\": 2}": "line 3",
		"{\"a\":\n[1,\n\n":       "line 2: the JSON ends too soon",
		"{}\n\n{}":               "line 3: more text follows",
		"":                       "line 1: the JSON ends too soon",
	} {
		_, err := jsondoc.Parse([]byte(text))
		Contains(t, err, want)
	}
}

func TestLines(t *testing.T) {
	document := "{\n\"a/b\": {\n\"c\": [\n1,\n2]}}"
	Equal(t, jsondoc.Lines([]byte(document), []string{"", "/a~1b/c/1", "/a~1b/missing/too"}),
		map[string]int{"": 1, "/a~1b/c/1": 5, "/a~1b/missing/too": 2})
}

// pointers lists every value in a tree by its pointer.
func pointers(tree any, at string, into map[string]any) map[string]any {
	into[at] = tree
	for name, member := range jsondoc.AsObject(tree).All() {
		pointers(member, jsondoc.Join(at, name), into)
	}
	items, _ := tree.([]any)
	for i, item := range items {
		pointers(item, at+"/"+strconv.Itoa(i), into)
	}
	return into
}

func TestRawBytesReadLikeTheirTree(t *testing.T) {
	Property(t, func(t *rapid.T) {
		written := jsondoc.Marshal(AnyJSON(3).Draw(t, "tree"))
		var indented bytes.Buffer
		Must(t, json.Indent(&indented, written, "", "\t"))
		raw, _ := jsondoc.Compact(indented.Bytes())
		Equal(t, string(raw), string(written))
		tree, err := jsondoc.Parse(raw)
		Must(t, err)
		for pointer, want := range pointers(tree, "", map[string]any{}) {
			got, _ := jsondoc.Find(raw, pointer)
			Equal(t, string(jsondoc.Marshal(got)), string(jsondoc.Marshal(want)))
		}
	})
}

func TestDecimalKeepsTheValueAndDropsTheExponent(t *testing.T) {
	Property(t, func(t *rapid.T) {
		number := rapid.StringMatching(`-?(0|[1-9][0-9]{0,20})(\.[0-9]{1,9})?([eE][-+]?[0-9]{1,2})?`).Draw(t, "number")
		decimal := jsondoc.Decimal(json.Number(number))
		want, _ := new(big.Rat).SetString(number)
		got, _ := new(big.Rat).SetString(decimal)
		if !json.Valid([]byte(decimal)) || strings.ContainsAny(decimal, "eE") || got.Cmp(want) != 0 {
			t.Errorf("%s became %s", number, decimal)
		}
	})
}

func TestCostlyNumbersAreNamed(t *testing.T) {
	for number, want := range map[string]string{"1e401": "±400", "1e-1000001": "±400",
		"1e99999999999999999999": "±400", strings.Repeat("9", 1001): "1000 digits"} {
		tree, _ := jsondoc.Parse([]byte(`{"fine":1e400,"a":[0,` + number + `]}`))
		pointer, err := jsondoc.CheckNumbers(tree)
		Equal(t, pointer, "/a/1")
		Contains(t, err, want)
	}
}

func TestUsualRepliesAreSimple(t *testing.T) {
	for data, want := range map[string]bool{
		`{"a":[1,-2.5,true,null,{}],"b":"é \"q\"\n"}`: true,
		`{"a": 1}`: false, `[9007199254740993]`: false, `[1e400]`: false, `"\u0041"`: false,
		"\"\xff\"": false, `[01]`: false, `[1,]`: false, `{"a"}`: false,
	} {
		if _, simple := jsondoc.Simple([]byte(data)); simple != want {
			t.Errorf("%s: want %v", data, want)
		}
	}
}

// FuzzFastPaths holds the hand-written loops to the general encoder.
func FuzzFastPaths(f *testing.F) {
	for _, seed := range []string{`{"a":[1,-2.5,true,null,{}],"b":"é \"q\"\n"}`, `[ 1, "\u2028\\" ]`, `-`, `"\`, `[[],[{"":0}]]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		compact, valid := jsondoc.Compact(data)
		if _, simple := jsondoc.Simple(data); simple && (!valid || !bytes.Equal(compact, data)) {
			t.Fatalf("%q passes for simple", data)
		}
		if valid {
			Equal(t, string(compact.AppendQuoted(nil)), Quote(string(compact)))
			for start, end := range compact.Scalars() {
				Equal(t, json.Valid(compact[start:end]), true)
			}
		}
	})
}

func TestRawValuesAreFoundAndReplaced(t *testing.T) {
	const document = `{"a/b":[0,{"":"x"},[]],"c":{}}`
	Equal(t, string(jsondoc.Raw(document).Replace("/a~1b/1/", jsondoc.Raw("[1]"))), `{"a/b":[0,{"":[1]},[]],"c":{}}`)
	for _, pointer := range []string{"a", "/0", "/a~1b/3", "/a~1b/01", "/a~1b/-1", "/a~1b/0/0", "/a~1b/2/0", "/c/", "/d"} {
		if found, ok := jsondoc.Raw(document).Find(pointer); ok {
			t.Errorf("%s finds %s", pointer, found)
		}
	}
}

func TestQuotedLenIsExact(t *testing.T) {
	Property(t, func(t *rapid.T) {
		text := append(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"), AnyText.Draw(t, "text")...)
		Equal(t, jsondoc.QuotedLen(text), len(jsondoc.Quote(text)))
	})
}

func TestAnOutlineSaysWhatReadingWould(t *testing.T) {
	list := "[" + strings.Repeat(`{"a":[1,"]"]},`, 5000) + "0]"
	document := jsondoc.Raw(`{"first":` + list + `,"last":{"b":` + list + `}}`)
	outline, _ := jsondoc.Simple(document)
	Equal(t, len(outline), 4)
	for _, data := range []jsondoc.Raw{document, bytes.Clone(document)} {
		var got []string
		for _, value := range outline.Elements(data) {
			got = append(got, strconv.Itoa(outline.Count(value)), string(value))
		}
		Equal(t, got, []string{"5001", list, "1", `{"b":` + list + `}`})
	}
}

func TestAValueOfAnUnknownTypeIsNeverWrittenAsNull(t *testing.T) {
	defer func() { Contains(t, fmt.Sprint(recover()), "cannot hold a []string") }()
	t.Errorf("it wrote %s", jsondoc.Marshal([]any{nil, []string{"a"}}))
}
