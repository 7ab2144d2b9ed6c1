package scenario

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/offstage/offstage/internal/lang"
)

// differences names each place where have departs from want.
func differences(at string, want, have lang.Value) []string {
	if lang.Equal(want, have) || fits(want, have) {
		return nil
	}
	var out []string
	member := func(at string, want, have lang.Value, wanted, had bool) {
		switch {
		case !had:
			out = append(out, fmt.Sprintf("%s: missing; want %s", at, show(want)))
		case !wanted:
			out = append(out, fmt.Sprintf("%s: not expected; got %s", at, show(have)))
		default:
			out = append(out, differences(at, want, have)...)
		}
	}
	wants, wantsList := want.([]lang.Value)
	haves, hasList := have.([]lang.Value)
	switch {
	case dict(want) != nil && dict(have) != nil:
		keys := dict(want).Clone()
		for key := range dict(have).All() {
			keys.Set(key, nil)
		}
		for key := range keys.All() {
			w, wanted := dict(want).Get(key)
			h, had := dict(have).Get(key)
			member(at+"."+key, w, h, wanted, had)
		}
	case wantsList && hasList && at != "path":
		// An item too many, or too few, says nothing against those that follow it.
		for len(wants) != len(haves) && min(len(wants), len(haves)) > 0 && differences(at, wants[len(wants)-1], haves[len(haves)-1]) == nil {
			wants, haves = wants[:len(wants)-1], haves[:len(haves)-1]
		}
		for i := range max(len(wants), len(haves)) {
			w, wanted := lang.Lookup(wants, fmt.Sprint(i))
			h, had := lang.Lookup(haves, fmt.Sprint(i))
			member(fmt.Sprintf("%s[%d]", at, i), w, h, wanted, had)
		}
	default:
		out = append(out, fmt.Sprintf("%s:\n  want %s\n  got  %s", at, show(want), show(have)))
	}
	return out
}

// anyText stands for what differs from run to run, such as a session's id.
const anyText = "${ANY}"

// fits reports whether have is text that matches want, with something for each anyText.
func fits(want, have lang.Value) bool {
	pattern, _ := want.(string)
	text, isText := have.(string)
	if !isText || !strings.Contains(pattern, anyText) {
		return false
	}
	matches, _ := regexp.MatchString(`(?s)^`+strings.ReplaceAll(regexp.QuoteMeta(pattern), regexp.QuoteMeta(anyText), ".+")+`$`, text)
	return matches
}

func show(v lang.Value) string {
	return strings.ReplaceAll(string(lang.AppendJSON(nil, v)), `","`, `", "`)
}
