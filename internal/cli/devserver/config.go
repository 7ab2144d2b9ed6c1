package devserver

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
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

//go:embed dynamicconfig.yaml
var clusterSettings []byte

// loadSettings adds to the settings for any cluster those that suit only a
// server with one user, on that user's machine.
func loadSettings() (dynamicconfig.StaticClient, error) {
	file := dynamicconfig.LoadYamlFile(clusterSettings)
	// A misspelt key or value is only a warning to Temporal.
	if err := errors.Join(append(file.Errors, file.Warnings...)...); err != nil {
		return nil, fmt.Errorf("dynamicconfig.yaml: %w", err)
	}
	settings := dynamicconfig.StaticClient{
		// A web page must not reach the API by pointing its own name at loopback.
		dynamicconfig.FrontendHTTPAllowedHosts.Key(): []string{loopback + ":*", "localhost:*"},

		// The default of 10 lists a second protects a shared search index.
		dynamicconfig.FrontendMaxNamespaceVisibilityRPSPerInstance.Key(): 1000,
		// Scenarios and benchmarks fill a run in less than the second that the next would wait for.
		dynamicconfig.WorkflowIdReuseMinimalInterval.Key(): time.Duration(0),
		// Erasing a session that has just closed would otherwise wait half a minute.
		dynamicconfig.TransferProcessorEnsureCloseBeforeDelete.Key(): false,
	}
	for key, values := range file.Map {
		settings[key] = values
	}
	return settings, nil
}

// newServer wires up Temporal's services, which binds their ports.
func newServer(db *store, p ports, systemWorker bool, logger log.Logger) (temporal.Server, error) {
	settings, err := loadSettings()
	if err != nil {
		return nil, err
	}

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
		services[string(s.name)] = config.Service{RPC: config.RPC{
			BindOnIP: loopback, GRPCPort: s.grpc, HTTPPort: s.http, HTTPAdditionalForwardedHeaders: []string{originHeader},
		}}
		if s.run {
			run = append(run, string(s.name))
		}
	}

	cfg := &config.Config{
		Services: services,
		Persistence: config.Persistence{
			DefaultStore:     "store",
			VisibilityStore:  "visibility",
			NumHistoryShards: db.shards,
			DataStores:       map[string]config.DataStore{"store": {SQL: &db.sql}, "visibility": {SQL: cmp.Or(db.visibility, &db.sql)}},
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
	return temporal.NewServer(
		temporal.WithConfig(cfg),
		temporal.ForServices(run),
		temporal.WithStaticHosts(hosts),
		temporal.WithDynamicConfigClient(settings),
		temporal.WithLogger(logger),
		temporal.WithChainedFrontendGrpcInterceptors(refuseWebPages),
		temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
		temporal.WithAuthorizer(authorization.NewNoopAuthorizer()),
		temporal.WithClaimMapper(func(*config.Config) authorization.ClaimMapper { return authorization.NewNoopClaimMapper() }),
	)
}
