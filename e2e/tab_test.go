package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/internal/app/browser"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

var screenshots = flag.String("screenshots", "", "save a picture of each page in this `folder`")

const phoneWidth = 320

type object = map[string]any

// tab is Chromium at the width of a small phone, worked only by its keyboard.
type tab struct {
	t       *testing.T
	browser *browser.Browser
}

func newTab(t *testing.T) tab {
	Need(t, "chromium")
	b, err := browser.Start(t.Context(), browser.Options{Headless: true})
	Must(t, err)
	t.Cleanup(b.Close)
	tab := tab{t, b}
	tab.do("Emulation.setFocusEmulationEnabled", object{"enabled": true})
	tab.look(phoneWidth, "light")
	return tab
}

func (b tab) do(method string, params object) {
	b.t.Helper()
	Must(b.t, b.browser.Call(b.t.Context(), method, params, nil))
}

func (b tab) look(width int, scheme string) {
	b.do("Emulation.setDeviceMetricsOverride", object{"width": width, "height": 553, "deviceScaleFactor": 1, "mobile": width == phoneWidth})
	b.do("Emulation.setEmulatedMedia", object{"features": []object{{"name": "prefers-color-scheme", "value": scheme}}})
}

// read returns a JavaScript expression's text, or "" while the page is changing.
func (b tab) read(expression string) string {
	var reply struct{ Result struct{ Value string } }
	_ = b.browser.Call(b.t.Context(), "Runtime.evaluate", object{"expression": expression}, &reply)
	return reply.Result.Value
}

func (b tab) open(address string) { b.do("Page.navigate", object{"url": address}) }

// await waits for a page that has some words, and for its autofocus.
func (b tab) await(words string) {
	b.t.Helper()
	var seen string
	defer func() {
		if !strings.Contains(seen, words) {
			b.t.Logf("the page says: %s", seen)
		}
	}()
	Eventually(b.t, words, func() bool {
		seen = b.read(`document.readyState == "complete" &&
			(!document.querySelector("[autofocus]") || document.activeElement != document.body) ? document.body.innerText : ""`)
		return strings.Contains(seen, words)
	})
}

// keys types each text. "\t" is Tab, and "\r" is Enter.
func (b tab) keys(texts ...string) {
	for _, text := range texts {
		if key, special := map[string]string{"\t": "Tab", "\r": "Enter"}[text]; special {
			b.do("Input.dispatchKeyEvent", object{"type": "keyDown", "key": key, "text": text, "windowsVirtualKeyCode": text[0]})
		} else {
			b.do("Input.insertText", object{"text": text})
		}
	}
}

// faults lists what would make the page hard to use, or unsafe.
const faults = `[
	innerWidth != 320 || document.documentElement.scrollWidth > 320 ? "it is wider than the screen" : "",
	getComputedStyle(document.body).margin != "0px" ? "its style was refused" : "",
	document.querySelector("script, img, iframe, b, i") ? "a text became markup" : "",
	document.querySelectorAll("h1").length != 1 ? "it has no one heading" : "",
	document.querySelector("[role=alert]") && (scrollY > 0 || document.querySelector("[role=alert]").getBoundingClientRect().bottom > 553) ?
		"its alert is out of view" : "",
	document.activeElement.matches("button") ? "a button has the focus" : "",
	...[...document.querySelectorAll("input:not([type=hidden]), select, button")].map((control) =>
		control.offsetHeight < 44 ? "a control is too small for a finger" :
		!control.matches("button") && control.labels.length != 1 ? "a field has no label" : ""),
].filter(Boolean).join("; ") || "none"`

// sees waits for one of the bridge's own pages, and checks it.
func (b tab) sees(name, words string) {
	b.t.Helper()
	b.await(words)
	if found := b.read(faults); found != "none" {
		b.t.Errorf("the page %s: %s", name, found)
	}
	if *screenshots == "" {
		return
	}
	for _, view := range []struct {
		width  int
		scheme string
	}{{800, "dark"}, {800, "light"}, {phoneWidth, "dark"}, {phoneWidth, "light"}} {
		b.look(view.width, view.scheme)
		var picture struct{ Data []byte }
		Must(b.t, b.browser.Call(b.t.Context(), "Page.captureScreenshot", object{"captureBeyondViewport": true}, &picture))
		file := fmt.Sprintf("%s-%d-%s.png", name, view.width, view.scheme)
		Must(b.t, os.WriteFile(filepath.Join(*screenshots, file), picture.Data, 0o600))
	}
}
