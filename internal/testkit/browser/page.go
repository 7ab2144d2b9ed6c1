package browser

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/stretchr/testify/require"
)

// Go opens an address. Any name that ends in ".test" leads to loopback, and no other leads anywhere.
func (p *Page) Go(url string) {
	p.t.Helper()
	p.must("Page.navigate", params{"url": url}, nil)
}

// Prepare runs script ahead of every page that is opened from now on.
func (p *Page) Prepare(script string) {
	p.t.Helper()
	p.must("Page.addScriptToEvaluateOnNewDocument", params{"source": script}, nil)
}

// Until waits for a JavaScript expression, or its promise, to be truthy, and returns its value as JSON.
func (p *Page) Until(expression string) string {
	p.t.Helper()
	for deadline := time.Now().Add(patience / 2); ; time.Sleep(25 * time.Millisecond) {
		value, problem := p.evaluate(`(async () => (await (` + expression + `)) || undefined)()`)
		if value != "" {
			return value
		}
		if time.Now().After(deadline) {
			shown, _ := p.evaluate(`document.body.innerText`)
			require.FailNow(p.t, "the page never came to it", "%s\n%s\nit shows: %s", expression, problem, shown)
		}
	}
}

// evaluate fails while a page is being replaced.
func (p *Page) evaluate(expression string) (value, problem string) {
	p.t.Helper()
	var answer struct {
		Result struct {
			Value       json.RawMessage
			Description string
		}
		ExceptionDetails json.RawMessage
	}
	refusal := p.call("Runtime.evaluate", params{"expression": expression, "awaitPromise": true, "returnByValue": true}, &answer)
	if refusal != "" || answer.ExceptionDetails != nil {
		return "", cmp.Or(refusal, answer.Result.Description)
	}
	return string(answer.Result.Value), ""
}

// See waits for the page to show each text. Any run of white space counts as one space.
func (p *Page) See(texts ...string) {
	p.t.Helper()
	for _, text := range texts {
		p.Until(fmt.Sprintf(`document.body.innerText.replace(/\s+/g, " ").includes(%q)`, text))
	}
}

// Click waits for a button, link, summary or field whose label begins with label, and clicks the last such.
func (p *Page) Click(label string) {
	p.t.Helper()
	var at struct{ X, Y float64 }
	require.NoError(p.t, json.Unmarshal([]byte(p.Until(fmt.Sprintf(`(() => {
		const found = [...(document.querySelector("dialog[open]") ?? document).querySelectorAll("button, a, summary, input, textarea, [role=button]")].findLast((e) =>
			e.checkVisibility() && !e.disabled && !e.closest("[aria-busy=true]") && (e.ariaLabel ?? (e.labels?.[0] ?? e).textContent).trim().startsWith(%q));
		found.scrollIntoView({block: "nearest"});
		const box = found.getBoundingClientRect(), x = box.x + box.width / 2, y = box.y + box.height / 2;
		return found.contains(document.elementFromPoint(x, y)) && {x, y};
	})()`, label))), &at))
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		p.must("Input.dispatchMouseEvent", params{"type": kind, "x": at.X, "y": at.Y, "button": "left", "clickCount": 1}, nil)
	}
}

// Fill replaces the text of the field with that label.
func (p *Page) Fill(label, text string) {
	p.t.Helper()
	p.Click(label)
	p.Until(`document.activeElement.select() ?? true`)
	p.Type(text)
}

// Type enters text wherever the focus is.
func (p *Page) Type(text string) {
	p.t.Helper()
	p.must("Input.insertText", params{"text": text}, nil)
}

// Key is one that types no letter.
type Key int

// The keys, by their virtual key codes.
const (
	Tab    Key = 9
	Enter  Key = 13
	Escape Key = 27
)

// Press presses and releases a key.
func (p *Page) Press(key Key) {
	p.t.Helper()
	event := params{"type": "keyDown", "windowsVirtualKeyCode": key, "key": map[Key]string{Tab: "Tab", Enter: "Enter", Escape: "Escape"}[key]}
	if key == Enter {
		event["text"] = "\r"
	}
	p.must("Input.dispatchKeyEvent", event, nil)
	event["type"] = "keyUp"
	p.must("Input.dispatchKeyEvent", event, nil)
}
