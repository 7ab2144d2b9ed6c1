package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	temporal "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/converter"
	"google.golang.org/grpc"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/devserver"
	"github.com/offstage/offstage/internal/codec"
	"github.com/offstage/offstage/internal/secret/seal"
)

const connectTimeout = 5 * time.Second

// cluster is a connection to a namespace that exists.
type cluster struct {
	temporal                      temporal.Client
	address, namespace, taskQueue string
	// codec is the user's own, or nil.
	codec converter.PayloadCodec
	// server is nil unless the cluster is embedded.
	server *devserver.Server
}

// connect reaches the cluster that flags, variables and the profile name, in that order.
func (a *app) connect(ctx context.Context, f *connectFlags) (*cluster, error) {
	options, own, err := a.settings(f)
	if err != nil {
		return nil, err
	}
	if options.MetricsHandler = f.metrics; own != nil {
		options.ConnectionOptions.DialOptions = append(options.ConnectionOptions.DialOptions, grpc.WithChainUnaryInterceptor(codec.Interceptor(own)))
	}
	c, err := a.dial(ctx, options, f.taskQueue)
	if err == nil {
		c.codec = own
	}
	return c, err
}

// settings returns a connection's options, and the user's own codec if there is one.
func (a *app) settings(f *connectFlags) (options temporal.Options, own converter.PayloadCodec, _ error) {
	profile, err := envconfig.LoadClientConfigProfile(envconfig.LoadClientConfigProfileOptions{EnvLookup: flagsOverEnv{a.env, f.set}})
	if err == nil {
		options, err = profile.ToClientOptions(envconfig.ToClientOptionsRequest{})
	}
	if err != nil {
		return options, nil, fmt.Errorf("read Temporal's connection settings: %w", err)
	}
	if profile.Codec != nil && profile.Codec.Endpoint != "" {
		own, err = ownCodec(*profile.Codec, cmp.Or(options.Namespace, temporal.DefaultNamespace), f.codecHeaders)
	}
	return options, own, err
}

// embed starts a Temporal server in this process, and connects to it.
func (a *app) embed(ctx context.Context, o devserver.Options, taskQueue string) (*cluster, error) {
	o.Logger = a.temporalLog
	server, err := devserver.Start(ctx, o)
	if err != nil {
		return nil, err
	}
	c, err := a.dial(ctx, temporal.Options{HostPort: server.Address(), Namespace: o.Namespace}, taskQueue)
	if err != nil {
		return nil, errors.Join(err, server.Stop())
	}
	c.server = server
	return c, nil
}

// connectOrEmbed connects if the flags name a cluster, and else embeds a throwaway one.
func (a *app) connectOrEmbed(ctx context.Context, f *connectFlags) (*cluster, error) {
	if f.given() {
		return a.connect(ctx, f)
	}
	return a.embed(ctx, devserver.Options{}, f.taskQueue)
}

func (a *app) dial(ctx context.Context, options temporal.Options, taskQueue string) (*cluster, error) {
	options.HostPort = cmp.Or(options.HostPort, temporal.DefaultHostPort)
	options.Namespace = cmp.Or(options.Namespace, temporal.DefaultNamespace)
	options.Logger = a.temporalLog
	options.ConnectionOptions.GrpcCompression = &temporal.GrpcCompressionNone{} // sealed values are compressed already
	c := &cluster{address: options.HostPort, namespace: options.Namespace, taskQueue: cmp.Or(taskQueue, wire.DefaultTaskQueue)}

	limited, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	var err error
	if c.temporal, err = temporal.DialContext(limited, options); err == nil {
		_, err = c.temporal.WorkflowService().DescribeNamespace(limited, &workflowservice.DescribeNamespaceRequest{Namespace: c.namespace})
		if err == nil {
			return c, nil
		}
		c.temporal.Close()
	}
	return nil, cmp.Or(ctx.Err(), c.explain(err, limited.Err() != nil))
}

// explain words a failure to connect.
func (c *cluster) explain(err error, timedOut bool) error {
	// gRPC wraps the cause in several layers of its own.
	cause := err.Error()
	if i := strings.LastIndex(cause, "desc = "); i >= 0 {
		cause = strings.Trim(cause[i+len("desc = "):], `"`)
	}
	for _, wrapper := range []string{"failed reaching server: ", "transport: ", "Error while dialing: "} {
		cause = strings.TrimPrefix(cause, wrapper)
	}
	switch {
	case is[*serviceerror.NamespaceNotFound](err):
		return fmt.Errorf("the Temporal at %s has no namespace %q; choose one with --namespace, or make it with `temporal operator namespace create`", c.address, c.namespace)
	case is[*serviceerror.PermissionDenied](err), strings.Contains(err.Error(), "Unauthenticated"):
		return fmt.Errorf("the Temporal at %s refused these credentials for namespace %q (%s); check --api-key or the client certificate", c.address, c.namespace, cause)
	case timedOut:
		cause = fmt.Sprint("no answer within ", connectTimeout)
	}
	return fmt.Errorf("cannot reach Temporal at %s (%s); check --address and the TLS settings, or start one with `offstage dev`", c.address, cause)
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// sessions returns a client of the cluster's sessions, which seals with key unless that is empty.
func (c *cluster) sessions(key string) (*client.Client, error) {
	return client.New(c.temporal, client.Options{TaskQueue: c.taskQueue, Namespace: c.namespace, Key: key})
}

// link is a session's page in the Web UI at uiURL.
func (c *cluster) link(uiURL, id string) string {
	return fmt.Sprintf("%s/namespaces/%s/workflows/%s", strings.TrimSuffix(uiURL, "/"), url.PathEscape(c.namespace), url.PathEscape(id))
}

// key returns OFFSTAGE_KEY, which may be empty.
func (a *app) key() string { return a.getenv(seal.EnvVar) }

// disconnect closes c, and stops its server if that is embedded. Stop workers first.
func (a *app) disconnect(c *cluster) {
	c.temporal.Close()
	if c.server == nil {
		return
	}
	if err := c.server.Stop(); err != nil {
		a.log.Error("Temporal did not stop cleanly", "Error", err)
	}
}
