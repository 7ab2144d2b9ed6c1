package scenario_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/scenario"
)

const golfCall = `
file: %q
env: {API_BASE_URL: "${BACKEND_URL}"}
slots: {phone: "+915550100123", name: Ada}
backend:
  POST /auth/token: {json: {access_token: a-token-1234}}
  GET /players/search: {json: {player_id: P1}}
  GET /players/P1: {json: {name: Ada}}
  GET /players/P1/bookings: {json: {bookings: []}}
  GET /courses: {json: {courses: [{course_id: C1, name: Lakeside, holes: 9}]}}
  GET /courses/C1/availability: {json: {slots: [{slot_id: S1, time: "07:10"}]}}
  POST /slots/hold: {status: 201, json: {hold_id: H1, status: active}}
  POST /bookings/confirm: {status: 201, json: {booking_id: B1}}
inputs:
  - {kind: utterance, text: A tee time please., verdict: {advance: main.collect_booking_details}}
  - kind: utterance
    text: Lakeside on 8 March 2030, at seven, for one.
    verdict:
      slots: {course_id: C1, date: "2030-03-08", preferred_time: "07:00", booking_players: "1"}
      advance: main.collect_booking_details__collect_to_check_availability
  - {kind: utterance, text: That one., verdict: {slots: {slot_id: S1}, advance: main.collect_booking_confirmation_details}}
  - kind: utterance
    text: No extras.
    verdict:
      slots: {players_array: [{name: Ada}], addons_array: [], special_requests: ""}
      advance: main.collect_booking_confirmation_details__booking_details_to_hold
expect: {outcome: booking_close, failed: false}
`

func TestUpstreamGolfGraphBooks(t *testing.T) {
	graph, err := filepath.Abs("../../../../shared/corpus/superdialog/flow_golf_course_booking_ai.json")
	require.NoError(t, err)
	if _, err := os.Stat(graph); err != nil {
		t.Skip("the corpus is not beside the checkout")
	}
	s, err := scenario.Load(write(t, fmt.Sprintf(golfCall, graph)))
	require.NoError(t, err)
	report, err := s.Run(t.Context())
	passes(t, report, err)

	var requests []string
	for _, e := range report.Events {
		switch e.Type {
		case wire.EventToolCall:
			requests = append(requests, string(e.Args))
		case wire.EventToolResult:
			require.True(t, *e.OK, "%s: %s", e.Tool, e.Error)
		}
	}
	require.Len(t, requests, 8)
	require.Contains(t, requests[7], `"hold_id":"H1"`)
	require.Contains(t, requests[7], `"player_id":"P1"`)
}
