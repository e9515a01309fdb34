package openapi

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/conversion"
)

const (
	// maxHops bounds a chain of references that each lead straight to the next.
	maxHops  = 100
	maxCause = 400
)

var errLoop = errors.New("is part of a loop of references that never reaches a definition")

// target is what a $ref leads to.
type target struct {
	value any
	err   error
}

// follow returns the object that v is or refers to. It is nil if that is not an object.
// Many operations may share one definition, and each pays for reading it.
func (c *converter) follow(v any) (*jsondoc.Object, error) {
	o, err := c.definition(v)
	if o != nil && o != v && !c.spendBytes(c.weightOf(o)) {
		return nil, conversion.ErrTooCostly
	}
	return o, err
}

func (c *converter) weightOf(o *jsondoc.Object) int {
	if c.weights[o] == 0 {
		c.weights[o] = weight(o)
	}
	return c.weights[o]
}

// definition is follow for a schema, which is read once however many refer to it.
func (c *converter) definition(v any) (*jsondoc.Object, error) {
	for hops := 0; ; hops++ {
		o := jsondoc.AsObject(v)
		ref := o.Text("$ref")
		if ref == "" {
			return o, nil
		}
		if !c.spendBytes(len(ref)) {
			return nil, conversion.ErrTooCostly
		}
		t := c.target(ref)
		if hops == maxHops {
			t.err = errLoop
		}
		if t.err != nil {
			return nil, faultAt(o, "$ref %.200q %w", ref, t.err)
		}
		v = t.value
	}
}

func (c *converter) target(ref string) target {
	t, known := c.targets[ref]
	if known {
		return t
	}
	if href, fragment, within := strings.Cut(ref, "#"); !within {
		t = c.load(href)
	} else if file := c.target(href); file.err != nil {
		t = file
	} else {
		t = find(file.value, fragment)
	}
	c.targets[ref] = t
	return t
}

// find looks for a fragment as a URL has it, and then as it is written, since many tools do not escape a %.
func find(root any, fragment string) target {
	if pointer, err := url.PathUnescape(fragment); err == nil {
		if value, ok := jsondoc.Find(root, pointer); ok {
			return target{value: value}
		}
	}
	if value, ok := jsondoc.Find(root, fragment); ok {
		return target{value: value}
	}
	return target{err: errors.New("points to nothing")}
}

// load reads another file, and makes its references relative to the main one.
func (c *converter) load(href string) target {
	if c.opts.Load == nil {
		return target{err: errors.New("names another file, and none can be read from here")}
	}
	if len(href) > maxURL {
		return target{err: fmt.Errorf("is longer than the limit of %d bytes", maxURL)}
	}
	if !c.budget.Spend(fileSteps) {
		return target{err: conversion.ErrTooCostly}
	}
	data, err := c.opts.Load(href)
	var f *file
	if err == nil {
		f, err = c.parse(href, data)
	}
	if err != nil {
		return target{err: errors.New("cannot be read: " + text.Prefix(err.Error(), maxCause))} // each operation that needs it gets a copy
	}
	moved := map[*jsondoc.Object]bool{} // an alias leads to one object twice
	eachRef(f.root, func(o *jsondoc.Object, ref string) {
		if !moved[o] && c.spendBytes(2*(len(href)+len(ref))) { // it is kept, and may be kept again as a key
			moved[o] = true
			o.Set("$ref", rebase(href, ref))
		}
	})
	return target{value: f.root}
}

// rebase resolves a reference that is written in the file at href. A leading ../ stays, for the loader to judge.
func rebase(href, ref string) string {
	other, fragment, _ := strings.Cut(ref, "#")
	if other == "" {
		return href + "#" + fragment
	}
	base, badBase := url.Parse(href)
	to, err := url.Parse(other)
	switch {
	case badBase != nil || err != nil:
	case base.Host != "":
		other = base.ResolveReference(to).String()
	case to.Scheme == "" && !strings.HasPrefix(other, "/"):
		other = path.Join(path.Dir(href), other)
	}
	return other + "#" + fragment
}

func eachRef(v any, visit func(o *jsondoc.Object, ref string)) {
	switch v := v.(type) {
	case *jsondoc.Object:
		if ref := v.Text("$ref"); ref != "" {
			visit(v, ref)
		}
		for _, member := range v.All() {
			eachRef(member, visit)
		}
	case []any:
		for _, item := range v {
			eachRef(item, visit)
		}
	}
}
