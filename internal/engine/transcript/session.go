package transcript

import (
	"cmp"
	"fmt"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang/zone"
)

// FillSession gives known those of a start's text fields that it lacks, and says which it did not take.
func FillSession(known *wire.Session, given wire.Session) (ignored []string) {
	if _, ok := zone.Find(given.Timezone); !ok && given.Timezone != "" {
		ignored = append(ignored, fmt.Sprintf("session.timezone: %.64q is no IANA name, such as Europe/Madrid", given.Timezone))
		given.Timezone = ""
	}
	fill := func(name string, field *string, value string) {
		if *field = cmp.Or(*field, value); value != "" && value != *field {
			ignored = append(ignored, "session."+name+": the session has another already")
		}
	}
	fill("caller", &known.Caller, given.Caller)
	fill("callee", &known.Callee, given.Callee)
	fill("language", &known.Language, tool.Clip(given.Language, 64))
	fill("timezone", &known.Timezone, given.Timezone)
	return ignored
}
