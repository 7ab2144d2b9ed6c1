package devserver

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	sqliteschema "go.temporal.io/server/schema/sqlite"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/pause"
)

const (
	retention    = 30 * 24 * time.Hour
	readyTimeout = time.Minute
)

func searchAttributes() map[string]enumspb.IndexedValueType {
	kinds := map[string]enumspb.IndexedValueType{}
	for _, name := range wire.Attributes() {
		kinds[name] = enumspb.INDEXED_VALUE_TYPE_KEYWORD
	}
	return kinds
}

// createNamespace writes a missing namespace straight into the database, which
// saves waiting for a running server's caches to notice it. The helpers live in
// Temporal's SQLite package but go through whichever SQL plugin db names.
func createNamespace(db *store, name string) error {
	ns, err := sqliteschema.NewNamespaceConfig(clusterName, name, false, searchAttributes())
	if err != nil {
		return err
	}
	ns.Detail.Config.Retention = durationpb.New(retention)
	return sqliteschema.CreateNamespaces(&db.sql, ns)
}

// awaitNamespace waits until the server at hostPort serves the namespace.
func awaitNamespace(ctx context.Context, hostPort, name string) error {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	c, err := client.NewLazyClient(client.Options{HostPort: hostPort, Namespace: name, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	defer c.Close()
	for {
		err := probe(ctx, c, name)
		if err == nil {
			return nil
		}
		if !pause.For(ctx, 20*time.Millisecond) {
			return fmt.Errorf("wait for Temporal: %w (last answer: %w)", ctx.Err(), err)
		}
	}
}

// probe crosses every part that starting a session does, and leaves no workflow behind.
func probe(ctx context.Context, c client.Client, namespace string) error {
	_, err := c.DescribeWorkflowExecution(ctx, "offstage-probe", "")
	if _, absent := errors.AsType[*serviceerror.NotFound](err); err != nil && !absent {
		return err
	}
	for attribute, kind := range searchAttributes() {
		_, err := c.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{Query: attribute + " = 'probe'"})
		if _, unknown := errors.AsType[*serviceerror.InvalidArgument](err); unknown {
			// The namespace was made by hand, or by a release with fewer attributes.
			_, addErr := c.OperatorService().AddSearchAttributes(ctx, &operatorservice.AddSearchAttributesRequest{
				Namespace:        namespace,
				SearchAttributes: map[string]enumspb.IndexedValueType{attribute: kind},
			})
			return errors.Join(err, addErr)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
