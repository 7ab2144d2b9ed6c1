package workflows_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	sdkpb "go.temporal.io/api/sdk/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
)

// metadata asks what the Temporal UI asks.
func (r *rig) metadata() *sdkpb.WorkflowMetadata {
	r.Helper()
	value, err := r.temporal.QueryWorkflow(r.ctx, r.id, "", "__temporal_workflow_metadata")
	require.NoError(r, err)
	var metadata sdkpb.WorkflowMetadata
	require.NoError(r, value.Get(&metadata))
	return &metadata
}

func TestCurrentDetailsTellTheCall(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop)
	release := r.hold("/charge")
	r.on("/ship", reply(http.StatusServiceUnavailable, `{"error": "no vans"}`))
	r.start()
	in := pay("pay", 5)
	in.Text, in.Verdict.Slots["card_number"] = "Use 4242424242424242.", "4242424242424242"
	r.signal(in)
	r.eventually("the charge is shown under way", func() bool {
		return strings.Contains(r.metadata().GetCurrentDetails(), "**charge** has no answer yet")
	})
	release()
	r.send(leave())
	_, err := r.session.Result(r.ctx)
	require.ErrorIs(t, err, client.ErrFailed)

	metadata := r.metadata()
	require.Regexp(t, `(?s)^### What failed.*stopped at ship: HTTP 503 Service Unavailable \("no vans"\).*ended as left`+
		`.*Caller:\*\* Use .*shop\.pay.*✅ \*\*charge\*\* 200.*❌ \*\*ship\*\* failed.*Caller:\*\* Bye\.`, metadata.GetCurrentDetails())
	require.NotContains(t, metadata.GetCurrentDetails(), "4242")
	for _, query := range metadata.GetDefinition().GetQueryDefinitions() {
		require.NotEmpty(t, query.GetDescription(), query.GetName())
	}

	var labels []string
	for _, event := range r.history(r.id, "") {
		if label := string(event.GetUserMetadata().GetSummary().GetData()); strings.ContainsAny(label, "❌❓👉") {
			labels = append(labels, label)
		}
	}
	require.Equal(t, []string{`"❌ ship failed (503)"`, `"👉 Read this call in the User Metadata tab"`}, labels)
}

func TestTheCheckpointIsPublishedOnlyWithAFailureOrTheEnd(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop)
	r.on("/ship", reply(http.StatusServiceUnavailable, "{}"))
	r.start()
	for _, in := range []wire.Input{chat("hello"), pay("pay", 5), chat("well"), leave()} {
		r.send(in)
	}
	_, err := r.session.Result(r.ctx)
	require.ErrorIs(t, err, client.ErrFailed)

	var versions, checkpoints []string
	for _, event := range r.history(r.id, "") {
		if event.GetEventType() != enumspb.EVENT_TYPE_UPSERT_WORKFLOW_SEARCH_ATTRIBUTES {
			continue
		}
		fields := event.GetUpsertWorkflowSearchAttributesEventAttributes().GetSearchAttributes().GetIndexedFields()
		if fields["TemporalChangeVersion"] == nil {
			versions = append(versions, string(fields["OffstagePlaybookVersion"].GetData()))
			checkpoints = append(checkpoints, string(fields["OffstageCheckpoint"].GetData()))
		}
	}
	require.Equal(t, []string{"", `"shop.ask"`, `"shop.bye"`}, checkpoints, "at the start, the failure and the end")
	require.Regexp(t, `^"[0-9a-f]{8}"$`, versions[0])
	require.Contains(t, r.metadata().GetCurrentDetails(), strings.Trim(versions[0], `"`))
}

func TestTheDefaultListHasCallsAndNoClaims(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop)
	r.start()
	r.send(pay("pay", 5))
	count := func(filter string) int64 {
		found, err := r.temporal.CountWorkflow(r.ctx, &workflowservice.CountWorkflowExecutionsRequest{Query: "TaskQueue = '" + r.id + "'" + filter})
		require.NoError(t, err)
		return found.GetCount()
	}
	r.eventually("both are indexed", func() bool {
		return count(" AND TemporalNamespaceDivision = 'OffstageClaim'") == 1 && count(" AND WorkflowType = 'DialogSession'") == 1
	})
	require.EqualValues(t, 1, count(""))
}
