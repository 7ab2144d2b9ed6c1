package workflows_test

import (
	"context"
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	sdkpb "go.temporal.io/api/sdk/v1"
	"go.temporal.io/api/workflowservice/v1"
	temporal "go.temporal.io/sdk/client"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/testkit/testserver"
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

	const signpost = `"👉 Read this call in the User Metadata tab"`
	var labels []string
	for _, event := range r.history(r.id, "") {
		if label := string(event.GetUserMetadata().GetSummary().GetData()); strings.ContainsAny(label, "❌❓👉") {
			labels = append(labels, label)
		}
	}
	require.Equal(t, []string{signpost, `"❌ ship failed (503)"`, signpost}, labels)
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

func TestCurrentDetailsTellACallToAgents(t *testing.T) {
	t.Parallel()
	r := newRig(t, `
system: {name: Shop}
agents: {clerk: {description: Knows the stock.}}
graph: {clerk: null}`, func(r *rig) {
		r.options.AgentModel = model.Func(func(context.Context, model.Request, func(string)) (model.Response, error) {
			return model.Response{Text: "We have tea."}, nil
		})
	})
	r.start()
	r.send(wire.Input{Kind: wire.KindUtterance, Text: "What is there?"})
	require.Regexp(t, `(?s)now at clerk.*Caller:\*\* What is there\?.*Agent:\*\* We have tea\.`, r.metadata().GetCurrentDetails())
}

func TestASessionSetsOnlyTheAttributesThatItsNamespaceHas(t *testing.T) {
	t.Parallel()
	lacksNewer := func(ctx context.Context, method string, req, reply any, cc *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
		if list, ok := req.(*workflowservice.ListWorkflowExecutionsRequest); ok && regexp.MustCompile("Version|Checkpoint").MatchString(list.Query) {
			return status.Error(codes.InvalidArgument, "no such attribute")
		}
		return invoke(ctx, method, req, reply, cc, opts...)
	}
	older, err := temporal.Dial(temporal.Options{
		HostPort: testserver.Address(t), Logger: slog.New(slog.DiscardHandler),
		ConnectionOptions: temporal.ConnectionOptions{DialOptions: []grpc.DialOption{grpc.WithChainUnaryInterceptor(lacksNewer)}},
	})
	require.NoError(t, err)
	t.Cleanup(older.Close)
	r := newRig(t, shop, func(r *rig) { r.workerClient = older })
	r.start()
	r.send(leave())

	described, err := r.temporal.DescribeWorkflowExecution(r.ctx, r.id, "")
	require.NoError(t, err)
	fields := described.GetWorkflowExecutionInfo().GetSearchAttributes().GetIndexedFields()
	require.Contains(t, fields, "OffstageOutcome")
	require.NotContains(t, fields, "OffstagePlaybookVersion")
	require.NotContains(t, fields, "OffstageCheckpoint")
}
