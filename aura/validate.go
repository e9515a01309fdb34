package aura

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/schema"
)

// Finding is one fault in a manifest.
type Finding struct {
	// File is the link to the file at fault, or empty for the manifest itself.
	File    string `json:"file"`
	Line    int    `json:"line"`
	Pointer string `json:"pointer"`
	Message string `json:"message"`
	Fix     string `json:"fix"`

	kind    string // shared by findings that differ only in names and places
	warning bool
}

// Report is the outcome of [Validate]. A manifest with no Errors is valid.
type Report struct {
	Errors   []Finding `json:"errors"`
	Warnings []Finding `json:"warnings"`
}

// Summary shortens a report for a person. Where more than three findings are of
// one kind, the first stands for them all, and its Message says how many there are.
func (r Report) Summary() Report { return Report{summarize(r.Errors), summarize(r.Warnings)} }

func summarize(findings []Finding) []Finding {
	const mostRepeats = 3
	kindOf := func(f Finding) string { return cmp.Or(f.kind, f.Fix) }
	counts := map[string]int{}
	for _, f := range findings {
		counts[kindOf(f)]++
	}
	summary := []Finding{}
	for _, f := range findings {
		switch n := counts[kindOf(f)]; {
		case n > mostRepeats:
			f.Message += fmt.Sprintf(" (and %d more of this kind)", n-1)
			counts[kindOf(f)] = 0
			summary = append(summary, f)
		case n > 0:
			summary = append(summary, f)
		}
	}
	return summary
}

// ValidateOptions adjusts [Validate]. The zero value suits a lone 1.0 manifest.
type ValidateOptions struct {
	// Load reads the files that the manifest links to.
	Load Loader
	// Schema is a JSON Schema to apply in place of the protocol's own.
	Schema []byte
}

// Validate checks a manifest strictly: against its version's schema, and for
// whatever would keep a capability from working. Findings are in file order.
// The error is about opts.Schema, never the manifest.
func Validate(data []byte, opts ValidateOptions) (Report, error) {
	r := newReader(opts.Load)
	r.strict = true
	if opts.Schema != nil {
		var err error
		if r.shape, err = compileSchema(opts.Schema); err != nil {
			return Report{}, err
		}
	}
	if err := r.read(data); err != nil {
		r.findings = append(r.findings, findingOf(err))
	} else {
		r.check()
	}
	return r.report(), nil
}

func findingOf(err error) Finding {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.Finding
	}
	if syntax, ok := errors.AsType[*jsondoc.SyntaxError](err); ok {
		return Finding{Line: syntax.Line, Message: "broken JSON: " + syntax.Cause,
			Fix: "Look for a missing or extra comma, quote or bracket here or just above."}
	}
	return Finding{Message: err.Error(), Fix: "Serve the manifest's JSON at " + WellKnownPath + "."}
}

func compileSchema(document []byte) (*schema.Validator, error) {
	tree, err := jsondoc.Parse(document)
	if err != nil {
		return nil, err
	}
	if root := jsondoc.AsObject(tree); root != nil {
		if err := schema.Normalize(root); err != nil {
			return nil, err
		}
	}
	return schema.Compile(jsondoc.Marshal(tree))
}

// shapeOr returns the caller's schema if there is one, or else the version's own.
func (r *reader) shapeOr(builtin []byte) *schema.Validator {
	if r.shape != nil {
		return r.shape
	}
	v, err := compileSchema(builtin)
	if err != nil {
		panic(err) // the schemas are embedded, and the tests compile them
	}
	return v
}

// asWritten parses a file again, since reading rewrites schemas in place.
func (r *reader) asWritten(file string) any {
	document, _ := jsondoc.Parse(r.files[file])
	return document
}

// checkShape reports where a file departs from a schema, unless reading said so already.
func (r *reader) checkShape(file string, shape *schema.Validator) {
	d := draft{reader: r, file: file}
	document := r.asWritten(file)
	reported := map[string]bool{}
	for _, f := range r.findings {
		reported[f.Pointer] = reported[f.Pointer] || f.File == file && !f.warning
	}
	if pointer, err := jsondoc.CheckNumbers(document); err != nil {
		if !reported[pointer] {
			d.flaw(pointer, "Use a smaller number.", "the number %v", err)
		}
		return
	}
	violations, err := shape.Validate(document, len(r.files[file]))
	if err != nil {
		d.flaw("", "Use a simpler schema.", "the file cannot be checked: %v", err)
	}
	for _, v := range violations {
		if reported[v.Pointer] {
			continue
		}
		name := cmp.Or(v.Pointer[strings.LastIndexByte(v.Pointer, '/')+1:], "the document")
		fix := "Change it to that."
		if v.Keyword == "required" {
			fix = fmt.Sprintf("Add %q.", name)
		}
		d.note(Finding{Pointer: v.Pointer, Message: name + " " + v.Message, Fix: fix, kind: fix + v.Message})
	}
}

func (r *reader) report() Report {
	pointers := map[string][]string{}
	for _, f := range r.findings {
		pointers[f.File] = append(pointers[f.File], f.Pointer)
	}
	lines := map[string]map[string]int{}
	for file, wanted := range pointers {
		lines[file] = jsondoc.Lines(r.files[file], wanted)
	}
	for i, f := range r.findings {
		r.findings[i].Line = cmp.Or(f.Line, lines[f.File][f.Pointer])
	}
	slices.SortStableFunc(r.findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Pointer, b.Pointer))
	})
	report := Report{Errors: []Finding{}, Warnings: []Finding{}}
	for _, f := range r.findings {
		if f.warning {
			report.Warnings = append(report.Warnings, f)
		} else {
			report.Errors = append(report.Errors, f)
		}
	}
	return report
}
