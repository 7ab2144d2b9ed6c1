package main

import (
	"github.com/spf13/pflag"
	temporal "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"

	"github.com/offstage/offstage/client/wire"
)

// temporalFlags are the temporal CLI's connection flags, each with the variable that it overrides.
var temporalFlags = []struct {
	name, short, variable, usage string
	boolean                      bool
}{
	{name: "address", variable: "TEMPORAL_ADDRESS", usage: "Temporal's `HOST:PORT` (default " + temporal.DefaultHostPort + ")"},
	{name: "namespace", short: "n", variable: "TEMPORAL_NAMESPACE", usage: "Temporal namespace (default \"default\")"},
	{name: "api-key", variable: "TEMPORAL_API_KEY", usage: "Temporal API key; turns TLS on"},
	{name: "profile", variable: "TEMPORAL_PROFILE", usage: "profile in Temporal's config file"},
	{name: "config-file", variable: "TEMPORAL_CONFIG_FILE", usage: "Temporal's config `FILE`"},
	{name: "tls", variable: "TEMPORAL_TLS", usage: "use TLS; --tls=false turns it off", boolean: true},
	{name: "tls-ca-path", variable: "TEMPORAL_TLS_SERVER_CA_CERT_PATH", usage: "`FILE` of the CA that signed the server's certificate"},
	{name: "tls-cert-path", variable: "TEMPORAL_TLS_CLIENT_CERT_PATH", usage: "`FILE` of the client certificate, for mTLS"},
	{name: "tls-key-path", variable: "TEMPORAL_TLS_CLIENT_KEY_PATH", usage: "`FILE` of the client certificate's key"},
	{name: "tls-server-name", variable: "TEMPORAL_TLS_SERVER_NAME", usage: "name to expect in the server's certificate"},
	{name: "codec-endpoint", variable: "TEMPORAL_CODEC_ENDPOINT", usage: "`URL` of your own payload codec's server"},
	{name: "codec-auth", variable: "TEMPORAL_CODEC_AUTH", usage: "Authorization header for that server"},
	// These work, but are left out of the help.
	{name: "tls-ca-data", variable: "TEMPORAL_TLS_SERVER_CA_CERT_DATA"},
	{name: "tls-cert-data", variable: "TEMPORAL_TLS_CLIENT_CERT_DATA"},
	{name: "tls-key-data", variable: "TEMPORAL_TLS_CLIENT_KEY_DATA"},
	{name: "tls-disable-host-verification", variable: "TEMPORAL_TLS_DISABLE_HOST_VERIFICATION", boolean: true},
	{name: "client-authority", variable: "TEMPORAL_CLIENT_AUTHORITY"},
}

// connectFlags say which Temporal a command talks to.
type connectFlags struct {
	set       *pflag.FlagSet
	taskQueue string
	// codecHeaders are each NAME=VALUE.
	codecHeaders []string
	// dataDir is where dev keeps its key, for the commands that use one.
	dataDir string
	// metrics, if set before connecting, is told what the client and its workers measure.
	metrics temporal.MetricsHandler
}

// addConnectFlags adds Temporal's connection flags and --task-queue.
func addConnectFlags(set *pflag.FlagSet) *connectFlags {
	f := &connectFlags{set: set}
	for _, flag := range temporalFlags {
		if flag.boolean {
			set.BoolP(flag.name, flag.short, false, flag.usage)
		} else {
			set.StringP(flag.name, flag.short, "", flag.usage)
		}
		set.Lookup(flag.name).Hidden = flag.usage == ""
	}
	set.StringArrayVar(&f.codecHeaders, "codec-header", nil, "another header for that server, as `NAME=VALUE`; may be repeated")
	addTaskQueueFlag(set, &f.taskQueue)
	return f
}

func addTaskQueueFlag(set *pflag.FlagSet, into *string) {
	set.StringVar(into, "task-queue", wire.DefaultTaskQueue, "the workers' task queue")
}

// given reports whether the command line itself names a cluster. Commands that
// embed one by default go by this, so that a stray variable cannot aim them at a real one.
func (f *connectFlags) given() bool {
	return f.set.Changed("address") || f.set.Changed("profile") || f.set.Changed("config-file")
}

// flagsOverEnv lets envconfig see each flag as its variable.
type flagsOverEnv struct {
	envconfig.EnvLookup
	set *pflag.FlagSet
}

func (e flagsOverEnv) LookupEnv(name string) (string, bool) {
	for _, flag := range temporalFlags {
		if flag.variable == name && e.set.Changed(flag.name) {
			return e.set.Lookup(flag.name).Value.String(), true
		}
	}
	return e.EnvLookup.LookupEnv(name)
}
