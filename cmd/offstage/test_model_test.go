package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/internal/testkit/fakemodel"
)

func TestTestWithAModelReportsWhereItDiffers(t *testing.T) {
	fakemodel.New(t, func(fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: `{"slots": {"day": "Monday"}}`} }).Setenv()
	s := shell{t: t, dir: t.TempDir(), env: environment{}}
	s.write("day.yaml", dayPlaybook)
	path := s.write("call.yaml", `
file: day.yaml
inputs:
  - {kind: utterance, text: Monday., verdict: {slots: {day: Monday}}}
  - {kind: utterance, text: That is all., verdict: {advance: j.end}}
expect: {outcome: done, action: {kind: hangup}}
`)
	require.Contains(t, s.ok("test", path), "1 passed")
	out, _ := s.exits(exitFailed, "test", "--model", "openai/judges", path)
	require.Contains(t, out, `the Director on input-2, at j.ask: advance: want "j.end", got null`)
	require.Contains(t, out, "the Director agreed on 1 of 2 verdicts")
	s.refuses(exitFailed, "in memory", "test", "--model", "openai/judges", "--temporal", path)
}
