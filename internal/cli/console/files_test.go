package console

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/examples/booking"
	"github.com/offstage/offstage/playbook"
)

func bookingPlaybook(t *testing.T) *playbook.Playbook {
	p, diagnostics := playbook.Parse("booking.yaml", []byte(booking.Playbook))
	require.NoError(t, diagnostics.Err())
	return p
}

func TestControlsHoldEveryWayOnAndNoSecret(t *testing.T) {
	all := controlsOf(bookingPlaybook(t))
	assert.Equal(t, []ruleChoice{
		{"the caller agrees to pay the deposit", "booking.pay"}, {"the caller wants another date, time or party size", "booking.change"},
	}, all.Checkpoints["booking.consent"].Rules)
	assert.Empty(t, all.Checkpoints["booking.pay"].Rules, "an expr rule is not the Director's")
	assert.Len(t, all.Checkpoints["booking.details"].Slots, 3)
	assert.Subset(t, all.Graph.Edges, []edge{
		{"booking.hold", "booking.taken", []string{"hold_table: http_409"}},
		{"", "booking.goodbye", []string{"the caller no longer wants a table", "silence"}},
		{"", "booking.lapsed", []string{"release_hold: ok"}},
	})
	sent, err := json.Marshal(all)
	require.NoError(t, err)
	assert.NotContains(t, string(sent), "sample-client-secret")
}

func TestMistakesQuoteTheirLinesButNoSecret(t *testing.T) {
	path := filepath.Join(t.TempDir(), "broken.yaml")
	require.NoError(t, os.WriteFile(path, []byte(`journeys: {j: {checkpoints: [{id: a, termnal: true}]}}
env: {API_KEY: [hunter2hunter2]}
`), 0o600))
	var files Files
	good := File{Name: "line", Playbook: bookingPlaybook(t)}
	files.Put(good)
	before := files.list()[0].Version

	_, found := playbook.Load(path)
	files.Refuse("line", found, found.Err())
	sources := map[int]string{}
	for _, m := range files.list()[0].Mistakes {
		sources[m.Line] = m.Source
	}
	assert.Equal(t, map[int]string{1: "journeys: {j: {checkpoints: [{id: a, termnal: true}]}}", 2: ""}, sources)
	assert.Equal(t, before, files.list()[0].Version)

	files.Refuse("line", nil, errors.New("API is not set"))
	assert.Equal(t, "API is not set", files.list()[0].Mistakes[0].Message)
	files.Put(good)
	require.Len(t, files.list(), 1)
	assert.Empty(t, files.list()[0].Mistakes)
}
