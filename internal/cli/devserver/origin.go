package devserver

import (
	"context"

	"go.temporal.io/api/serviceerror"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
)

// originHeader comes with every write that a web page makes, even one that needs no
// preflight. The HTTP API forwards it under this name, and the UI, which has a check of its own, does not.
const originHeader = "Origin"

// refuseWebPages keeps a page that is open on this machine from the HTTP API,
// which has no login and serves no page of its own.
func refuseWebPages(ctx context.Context, req any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
	if len(metadata.ValueFromIncomingContext(ctx, originHeader)) > 0 {
		return nil, serviceerror.NewPermissionDenied("this server takes no requests from web pages", "")
	}
	return next(ctx, req)
}
