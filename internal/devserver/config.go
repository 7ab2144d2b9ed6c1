package devserver

import (
	"maps"
	"time"

	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/temporal"
)

const clusterName = "active"

// clusterSettings suit any cluster that runs offstage. A test keeps
// .compose/dynamicconfig.yaml the same.
var clusterSettings = dynamicconfig.StaticClient{
	// At the default of 20, each step of a turn waits for a 50 ms tick.
	dynamicconfig.TransferProcessorMaxPollRPS.Key(): 10000,

	// The timer queue reads this far ahead, and a timer set inside that window is
	// put off until its end. The default second would swallow a 100 ms backoff.
	dynamicconfig.TimerProcessorMaxTimeShift.Key(): 50 * time.Millisecond,
	dynamicconfig.TimerProcessorMaxPollRPS.Key():   10000,

	// Hand a task straight to the worker that asked for it.
	dynamicconfig.EnableActivityEagerExecution.Key(): true,
	dynamicconfig.EnableEagerWorkflowStart.Key():     true,

	// A few workers leave some of the default four partitions without a poller.
	dynamicconfig.MatchingNumTaskqueueReadPartitions.Key():  1,
	dynamicconfig.MatchingNumTaskqueueWritePartitions.Key(): 1,

	// Room for a full inbox of 256 and for repeats, so that it is the session
	// that refuses an input, with its reason. The default is 10.
	dynamicconfig.WorkflowExecutionMaxInFlightUpdates.Key(): 512,

	// Queries that arrive during a workflow task wait for it. By default only one
	// may, and a second, such as speech beside turn, is sent away to back off.
	dynamicconfig.MaxBufferedQueryCount.Key(): 100,

	dynamicconfig.EnableServerVersionCheck.Key(): false,
}

// localSettings suit only a server that has one user on its own machine.
var localSettings = dynamicconfig.StaticClient{
	// A web page must not reach the API by pointing its own name at loopback.
	dynamicconfig.FrontendHTTPAllowedHosts.Key(): []string{loopback + ":*", "localhost:*"},

	// The default of 10 lists a second protects a shared search index.
	dynamicconfig.FrontendMaxNamespaceVisibilityRPSPerInstance.Key(): 1000,
}

func serverOptions(db *store, p ports, systemWorker bool, logger log.Logger) []temporal.ServerOption {
	settings := maps.Clone(clusterSettings)
	maps.Copy(settings, localSettings)

	// Fixed hosts replace gossip, whose rows in the database would send a
	// restarted server looking for the one that was killed.
	hosts := map[primitives.ServiceName]static.Hosts{}
	services := map[string]config.Service{}
	var run []string
	for _, s := range []struct {
		name       primitives.ServiceName
		grpc, http int
		run        bool
	}{
		{primitives.FrontendService, p.frontend, p.http, true},
		{primitives.HistoryService, p.history, 0, true},
		{primitives.MatchingService, p.matching, 0, true},
		{primitives.WorkerService, p.worker, 0, systemWorker},
	} {
		hosts[s.name] = static.SingleLocalHost(address(s.grpc))
		services[string(s.name)] = config.Service{RPC: config.RPC{BindOnIP: loopback, GRPCPort: s.grpc, HTTPPort: s.http}}
		if s.run {
			run = append(run, string(s.name))
		}
	}

	cfg := &config.Config{
		Services: services,
		Persistence: config.Persistence{
			DefaultStore:     "store",
			VisibilityStore:  "store",
			NumHistoryShards: db.shards,
			DataStores:       map[string]config.DataStore{"store": {SQL: &db.sql}},
		},
		ClusterMetadata: &cluster.Config{
			FailoverVersionIncrement: 10,
			MasterClusterName:        clusterName,
			CurrentClusterName:       clusterName,
			ClusterInformation: map[string]cluster.ClusterInformation{clusterName: {
				Enabled:                true,
				InitialFailoverVersion: 1,
				RPCAddress:             address(p.frontend),
				HTTPAddress:            address(p.http),
			}},
		},
		PublicClient: config.PublicClient{HostPort: address(p.frontend)},
	}
	return []temporal.ServerOption{
		temporal.WithConfig(cfg),
		temporal.ForServices(run),
		temporal.WithStaticHosts(hosts),
		temporal.WithDynamicConfigClient(settings),
		temporal.WithLogger(logger),
		temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
		temporal.WithAuthorizer(authorization.NewNoopAuthorizer()),
		temporal.WithClaimMapper(func(*config.Config) authorization.ClaimMapper { return authorization.NewNoopClaimMapper() }),
	}
}
