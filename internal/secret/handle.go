package secret

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/offstage/offstage/internal/lang"
)

const (
	handleStart = Mask + "ref"
	// Bounds on Handles, which are part of a session's state.
	maxHandles, maxHandleBytes = 256, 64 << 10
)

// HandleAdvice tells a model what to do with a handle.
const HandleAdvice = "A value written like " + handleStart + "1" + Mask + " is hidden from you. To give it to a tool or an agent, " +
	"copy it exactly, stars and all. Never say it to the user."

var handle = regexp.MustCompile(`\*\*\*ref\d{1,9}\*\*\*`)

// Handles are masks that a model can give back in a tool's arguments, for the values behind them.
type Handles struct {
	Count int    `json:"count"`
	Lent  []lent `json:"lent"` // the least recently shown first
}

type lent struct {
	Handle string    `json:"handle"`
	Value  lang.JSON `json:"value"`
	Bytes  int       `json:"bytes"`
}

// For returns the handle of v, or Mask if v is too large to keep.
func (h *Handles) For(v lang.Value) string {
	l := lent{Value: lang.JSON{Value: v}, Bytes: len(lang.AppendJSON(nil, v))}
	if l.Bytes > maxHandleBytes/4 {
		return Mask
	}
	if i := slices.IndexFunc(h.Lent, func(old lent) bool { return lang.Equal(old.Value.Value, v) }); i >= 0 {
		l.Handle = h.Lent[i].Handle
		h.Lent = slices.Delete(h.Lent, i, i+1)
	} else {
		h.Count++
		l.Handle = fmt.Sprintf("%s%d%s", handleStart, h.Count, Mask)
	}
	h.Lent = append(h.Lent, l)
	size := 0
	for i, kept := range slices.Backward(h.Lent) {
		if size += kept.Bytes; size > maxHandleBytes || len(h.Lent)-i > maxHandles {
			h.Lent = h.Lent[i+1:]
			break
		}
	}
	return l.Handle
}

// Relabel returns masked, which is a masked copy of v, with label's text in place of each mask.
func Relabel(v, masked lang.Value, label func(hidden lang.Value) string) lang.Value {
	switch shown := masked.(type) {
	case string:
		text, isText := v.(string)
		switch {
		case isText && text == shown:
		case shown == Mask:
			return label(v)
		case isText:
			return relabelText(text, strings.Split(shown, Mask), label)
		}
	case []lang.Value:
		items, _ := v.([]lang.Value)
		out := slices.Clone(shown)
		for i := range min(len(items), len(out)) {
			out[i] = Relabel(items[i], out[i], label)
		}
		return out
	case *lang.Dict:
		out := shown.Clone()
		for key, item := range shown.All() {
			if hidden := lang.Field[lang.Value](v, key); hidden != nil {
				out.Set(key, Relabel(hidden, item, label))
			}
		}
		return out
	}
	return masked
}

// relabelText finds what lies in text between the parts that were left. It keeps
// the mask wherever they could be placed in more than one way.
func relabelText(text string, parts []string, label func(lang.Value) string) string {
	last := len(parts) - 1
	earliest, latest := make([]int, len(parts)), make([]int, len(parts))
	earliest[last] = len(text) - len(parts[last])
	latest[last] = earliest[last]
	if earliest[last] < len(parts[0]) || !strings.HasPrefix(text, parts[0]) || !strings.HasSuffix(text, parts[last]) {
		return strings.Join(parts, Mask)
	}
	for i := 1; i < last; i++ {
		from, j := earliest[i-1]+len(parts[i-1]), last-i
		ahead, behind := strings.Index(text[from:], parts[i]), strings.LastIndex(text[:latest[j+1]], parts[j])
		if ahead < 0 || behind < 0 {
			return strings.Join(parts, Mask)
		}
		earliest[i], latest[j] = from+ahead, behind
	}
	var b strings.Builder
	for i, part := range parts[:last] {
		b.WriteString(part)
		from, to := earliest[i]+len(part), earliest[i+1]
		if earliest[i] == latest[i] && to == latest[i+1] && from < to && text[from:to] != Mask {
			b.WriteString(label(text[from:to]))
		} else {
			b.WriteString(Mask)
		}
	}
	return b.String() + parts[last]
}

// Redeem returns args with the value of each handle in its place, and lists those values.
func (h *Handles) Redeem(args *lang.Dict) (_ *lang.Dict, values []lang.Value, err error) {
	valueOf := func(name string) lang.Value {
		i := slices.IndexFunc(h.Lent, func(l lent) bool { return l.Handle == name })
		if i < 0 {
			err = fmt.Errorf("%s stands for no value that is known; get the value again", name)
			return name
		}
		values = append(values, h.Lent[i].Value.Value)
		return h.Lent[i].Value.Value
	}
	redeemed, _ := lang.Map(args, func(v lang.Value) lang.Value {
		text, _ := v.(string)
		switch {
		case !strings.Contains(text, Mask):
			return v
		case text == Mask || handle.FindString(text) == text:
			return valueOf(text)
		}
		return handle.ReplaceAllStringFunc(text, func(name string) string { return lang.Text(valueOf(name)) })
	}).(*lang.Dict)
	return redeemed, values, err
}

// HasHandle reports whether text holds a handle.
func HasHandle(text string) bool { return strings.Contains(text, handleStart) }

// WithoutHandles makes each handle in text a plain mask.
func WithoutHandles(text string) string {
	if !HasHandle(text) {
		return text
	}
	return handle.ReplaceAllLiteralString(text, Mask)
}
