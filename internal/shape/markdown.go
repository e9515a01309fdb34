package shape

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// This reads tokens as they come. html-to-markdown/v2 builds a tree, which took 4 to 13 times the memory on pages of
// 32 MiB and ran out of 2 GiB on one cell with a large colspan and rowspan. It also drops what a form's fields hold.

const (
	// maxToken bounds the memory that one tag's attributes take.
	maxToken = 4 << 20
	// Indents, and links that span paragraphs, can make Markdown longer than its HTML.
	maxGrowth  = 2
	smallBytes = 1 << 20
	maxColspan = 50
)

// converter reads HTML, and tells a writer what it finds.
type converter struct {
	writer
	tokens *html.Tokenizer
	// skipping is the element whose content is being dropped, and skipDepth how many of it are open.
	skipping  atom.Atom
	skipDepth int
}

// Markdown keeps a page's headings, text, lists, tables and links.
func Markdown(page []byte) ([]byte, error) {
	c := converter{tokens: html.NewTokenizer(bytes.NewReader(page))}
	c.tokens.SetMaxBuf(maxToken)
	for len(c.out) <= maxGrowth*len(page)+smallBytes {
		switch kind := c.tokens.Next(); kind {
		case html.ErrorToken:
			if !errors.Is(c.tokens.Err(), io.EOF) {
				return nil, fmt.Errorf("the page has a tag or a text past the limit of %d MiB for markdown", maxToken>>20)
			}
			return c.finish(), nil
		case html.TextToken:
			if c.skipDepth == 0 {
				c.text(c.tokens.Text())
			}
		case html.StartTagToken, html.SelfClosingTagToken, html.EndTagToken:
			c.tag(kind)
		default:
		}
	}
	return nil, fmt.Errorf("the page's Markdown is past the limit of %d times the page's size", maxGrowth)
}

func (c *converter) tag(kind html.TokenType) {
	name, _ := c.tokens.TagName()
	if c.skipDepth > 0 && c.skipping == atom.Svg { // there <style/> and <title/> are whole elements
		c.tokens.NextIsNotRawText()
	}
	switch element := atom.Lookup(name); {
	case c.skipDepth > 0 && element != c.skipping:
	case isUnseen(element) && kind == html.EndTagToken:
		c.skipDepth = max(0, c.skipDepth-1)
	case element == atom.Svg && kind == html.SelfClosingTagToken:
	case isUnseen(element):
		c.skipping = element
		c.skipDepth++
	case kind == html.EndTagToken:
		c.end(element)
	default:
		c.start(element)
	}
}

func isUnseen(element atom.Atom) bool {
	switch element {
	case atom.Script, atom.Style, atom.Template, atom.Svg, atom.Noscript, atom.Noembed, atom.Noframes, atom.Iframe, atom.Datalist:
		return true
	default:
		return false
	}
}

func (c *converter) start(element atom.Atom) {
	c.boundary(element)
	switch element {
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		c.heading = int(element.String()[1] - '0')
	case atom.Ul, atom.Menu:
		c.push(container{element: atom.Ul})
	case atom.Ol:
		first, err := strconv.Atoi(c.attributes("start")[0])
		if err != nil {
			first = 1
		}
		c.push(container{element: atom.Ol, number: first})
	case atom.Blockquote:
		c.push(container{element: atom.Blockquote, indent: "> "})
	case atom.Li:
		c.item()
	case atom.Pre:
		c.startCode()
	case atom.Td, atom.Th:
		span, _ := strconv.Atoi(c.attributes("colspan")[0])
		c.cell(min(max(span, 1), maxColspan))
	case atom.A:
		c.endSpan(linkSpan)
		if target := destination(c.attributes("href")[0]); target != "" {
			c.startSpan(linkSpan, "[", "]("+target+")")
		}
	case atom.B, atom.Strong:
		c.startSpan(strongSpan, "**", "**")
	case atom.Em:
		c.startSpan(emphasisSpan, "*", "*")
	case atom.Del, atom.S:
		c.startSpan(struckSpan, "~~", "~~")
	case atom.Code:
		c.startSpan(codeSpan, "`", "`")
	case atom.Img:
		image := c.attributes("alt", "src")
		c.image(image[0], destination(image[1]))
	case atom.Input:
		c.input()
	case atom.Option:
		if c.hasAttribute("selected") {
			c.text([]byte("(selected) "))
		}
	default:
	}
}

func (c *converter) end(element atom.Atom) {
	switch element {
	case atom.Ul, atom.Menu, atom.Ol, atom.Blockquote:
		c.pop()
	case atom.Pre:
		c.endCode()
	case atom.A:
		c.endSpan(linkSpan)
	case atom.B, atom.Strong:
		c.endSpan(strongSpan)
	case atom.Em:
		c.endSpan(emphasisSpan)
	case atom.Del, atom.S:
		c.endSpan(struckSpan)
	case atom.Code:
		c.endSpan(codeSpan)
	default:
	}
	c.boundary(element)
}

// boundary does what both the start and the end of an element do.
func (c *converter) boundary(element atom.Atom) {
	switch element {
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		c.heading = 0
		c.breakLine(blankLine)
	case atom.P, atom.Blockquote, atom.Hr, atom.Title, atom.Caption, atom.Dl, atom.Figure:
		c.breakLine(blankLine)
	case atom.Ul, atom.Ol, atom.Menu:
		if c.depth == 0 {
			c.breakLine(blankLine)
		}
	case atom.Br, atom.Li, atom.Div, atom.Dt, atom.Dd, atom.Section, atom.Article, atom.Header, atom.Footer, atom.Nav, atom.Main,
		atom.Aside, atom.Form, atom.Fieldset, atom.Legend, atom.Details, atom.Summary, atom.Address, atom.Figcaption, atom.Textarea:
		c.breakLine(newLine)
	case atom.Table:
		c.endTable()
	case atom.Tr:
		c.endRow()
	case atom.Option, atom.Button, atom.Label, atom.Input:
		c.space = true
	default:
	}
}

// input shows what a form's field holds, as a page for editing has its data there.
func (c *converter) input() {
	field := c.attributes("type", "value")
	switch strings.ToLower(field[0]) {
	case "hidden", "password", "checkbox", "radio":
	default:
		c.text([]byte(field[1] + " "))
	}
}

func (c *converter) hasAttribute(name string) bool {
	for more := true; more; {
		var key []byte
		key, _, more = c.tokens.TagAttr()
		if string(key) == name {
			return true
		}
	}
	return false
}

// attributes returns the values of one or two of the current tag's attributes.
func (c *converter) attributes(names ...string) (values [2]string) {
	for more := true; more; {
		var key, value []byte
		key, value, more = c.tokens.TagAttr()
		for i, name := range names {
			if string(key) == name {
				values[i] = string(value)
			}
		}
	}
	return values
}

var inDestination = strings.NewReplacer(" ", "%20", "(", "%28", ")", "%29", "<", "%3C", ">", "%3E", "|", "%7C", `\`, "%5C",
	"\n", "", "\r", "", "\t", "")

// destination writes a URL for a Markdown link, or returns "" for one that leads to no page.
func destination(url string) string {
	url = inDestination.Replace(strings.TrimFunc(url, func(r rune) bool { return r <= ' ' }))
	scheme, _, _ := strings.Cut(url, ":")
	if url == "#" || strings.EqualFold(scheme, "javascript") || strings.EqualFold(scheme, "data") {
		return ""
	}
	return url
}
