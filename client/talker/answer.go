package talker

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/offstage/offstage/client/wire"
)

// The fields of a Director's answer that decide nothing.
const (
	replyField = "reply"
	noteField  = "note"
)

var (
	firstField = regexp.MustCompile("^\\s*(?:```(?i:json)?\\s*)?\\{\\s*\"(\\w+)\"")
	nextField  = regexp.MustCompile(`^\s*,\s*"(\w+)"`)
	colon      = regexp.MustCompile(`^\s*:\s*`)
	// wholeCharacters matches a JSON string's text up to its end, or to an escape that is not all there.
	wholeCharacters = regexp.MustCompile(`^(?:[^"\\]|\\[^u]|\\u[dD][89abAB]\w\w\\u\w{4}|\\u(?:[^dD]\w|[dD][^89abAB])\w\w)*`)
	noValue         = regexp.MustCompile(`^(?:null|""|\{\s*(?:"\w+"\s*:\s*null\s*,?\s*)*\})$`)
)

// answer reads a Director's JSON object as it is written. It stops at anything else, and leaves that to wire.ParseVerdict.
type answer struct {
	text strings.Builder
	// read is how much of text has been taken, and field is the one whose value comes next.
	read  int
	field string
	// inReply is true inside the reply's quotes.
	inReply bool

	// awaited lists the deciding fields that were asked for and have not come, and given holds those that have.
	awaited []string
	given   map[string]json.RawMessage
	// prose means that a reply or a note has begun, and late counts what was decided after that.
	prose bool
	late  int
	// unasked means that it opened with prose, though no reply was asked for.
	asksReply, unasked bool
}

func newAnswer(schema json.RawMessage) *answer {
	var asked struct{ Properties map[string]json.RawMessage }
	_ = json.Unmarshal(schema, &asked) // the session wrote it
	a := &answer{given: map[string]json.RawMessage{}, asksReply: asked.Properties[replyField] != nil}
	for name := range asked.Properties {
		if name != replyField {
			a.awaited = append(a.awaited, name)
		}
	}
	return a
}

// add takes more of the answer, and returns any more of its reply.
func (a *answer) add(delta string) (words string) {
	a.text.WriteString(delta)
	for {
		rest := a.text.String()[a.read:]
		switch {
		case a.inReply:
			raw := wholeCharacters.FindString(withoutPartOfRune(rest))
			var more string
			_ = json.Unmarshal([]byte(`"`+strings.ReplaceAll(raw, "\n", " ")+`"`), &more) // the whole answer's error is the one to report
			if words, a.read = words+more, a.read+len(raw); !strings.HasPrefix(rest[len(raw):], `"`) {
				return words
			}
			a.read, a.inReply, a.field = a.read+1, false, ""
		case a.field == "":
			opening := nextField
			if a.read == 0 {
				opening = firstField
			}
			found := opening.FindStringSubmatch(rest)
			if found == nil {
				return words
			}
			a.read, a.field = a.read+len(found[0]), found[1]
			a.prose = a.prose || a.field == replyField || a.field == noteField
			a.unasked = a.unasked || opening == firstField && a.prose && !a.asksReply
		case !a.takeValue(rest):
			return words
		}
	}
}

func withoutPartOfRune(text string) string {
	for at := len(text) - 1; at >= max(0, len(text)-utf8.UTFMax); at-- {
		if utf8.RuneStart(text[at]) && !utf8.FullRuneInString(text[at:]) {
			return text[:at]
		}
	}
	return text
}

// takeValue reports whether rest holds all of the field's value, or the start of the reply.
func (a *answer) takeValue(rest string) bool {
	gap := len(colon.FindString(rest))
	if gap > 0 && a.field == replyField && strings.HasPrefix(rest[gap:], `"`) {
		a.read, a.inReply = a.read+gap+1, true
		return true
	}
	var value json.RawMessage
	if gap == 0 || json.NewDecoder(strings.NewReader(rest[gap:])).Decode(&value) != nil {
		return false
	}
	if i := slices.Index(a.awaited, a.field); i >= 0 {
		if a.awaited = slices.Delete(a.awaited, i, i+1); a.prose && !noValue.Match(value) {
			a.late++
		}
	}
	a.given[a.field], a.read, a.field = value, a.read+gap+len(value), ""
	return true
}

// decided reports whether the rest cannot change the verdict. A model that is orderly decides nothing after its prose.
func (a *answer) decided(orderly bool) bool {
	return a.read > 0 && len(a.awaited) == 0 || orderly && a.prose && a.late == 0 && !a.unasked
}

// soFar returns the verdict in the fields that have come.
func (a *answer) soFar() (*wire.Verdict, error) {
	data, _ := json.Marshal(a.given) // each was decoded
	return wire.ParseVerdict(string(data))
}
