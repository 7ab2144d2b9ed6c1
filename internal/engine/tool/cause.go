package tool

import (
	"strings"

	"github.com/offstage/offstage/internal/lang"
)

const maxReasonBytes = 160

// reasonKeys are where backends say why they refused, the most telling first.
var reasonKeys = []string{"message", "error_description", "detail", "error", "errors", "reason", "title", "text", "raw", "code"}

// Cause says why a call failed: its error, the backend's reason, and whether the
// answer is an earlier call's. mask masks the secrets that the session knows now.
func (r Result) Cause(mask func(string) string) string {
	cause := mask(r.Error)
	if reason := mask(reasonIn(r.Data.Value, 3)); !strings.Contains(cause, reason) {
		cause += ` ("` + Clip(strings.Join(strings.Fields(reason), " "), maxReasonBytes) + `")`
	}
	// A recorded failure that no request got says in its own words that it was not sent.
	if r.Recorded && !strings.HasSuffix(r.Error, notSentAgain) {
		cause += ", a recorded answer: the request was " + notSentAgain
	}
	return cause
}

const notSentAgain = "not sent again"

// reasonIn finds a backend's own words in the data of a failure. A page of HTML has none.
func reasonIn(data lang.Value, depth int) string {
	if depth < 0 {
		return ""
	}
	switch data := data.(type) {
	case string:
		if text := strings.TrimSpace(data); !strings.HasPrefix(text, "<") {
			return text
		}
	case []lang.Value:
		if len(data) > 0 {
			return reasonIn(data[0], depth-1)
		}
	case *lang.Dict:
		for _, key := range reasonKeys {
			value, _ := data.Get(key)
			if reason := reasonIn(value, depth-1); reason != "" {
				return reason
			}
		}
	}
	return ""
}
