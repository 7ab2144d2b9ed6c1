package main

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/offstage/offstage/client/talker"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/gateway"
)

// gatewayFlags configure the gateway of serve and dev.
type gatewayFlags struct {
	talker              modelFlag
	listen              string
	settle, fillerAfter time.Duration
}

func addGatewayFlags(set *pflag.FlagSet) *gatewayFlags {
	f := new(gatewayFlags)
	addTalkerFlag(set, &f.talker)
	set.StringVar(&f.listen, "listen", "127.0.0.1:8080", "the gateway's `HOST:PORT`; beyond loopback it needs "+gateway.APIKeyEnv)
	set.DurationVar(&f.settle, "settle", talker.DefaultSettle, "how long a turn that could change something waits for the caller to take it back")
	set.DurationVar(&f.fillerAfter, "filler-after", talker.DefaultFillerAfter, "how long a caller waits in silence for a turn")
	return f
}

// frontDoor is a gateway that has its port, and lacks only a Client.
type frontDoor struct {
	gateway.Options
	listener net.Listener
}

// openGateway takes the gateway's port. The caller closes the listener.
func (a *app) openGateway(f *gatewayFlags, model modelFlag) (*frontDoor, error) {
	if longest := wire.MaxSettleMS * time.Millisecond; f.settle < 0 || f.settle > longest {
		return nil, usagef("--settle must be from 0 to %s", longest)
	}
	// To the Talker, 0 means the default.
	talk, err := cmp.Or(f.talker, model).talker(talker.Options{Settle: cmp.Or(f.settle, -1), FillerAfter: max(f.fillerAfter, time.Nanosecond)})
	if err != nil {
		return nil, err
	}
	front := &frontDoor{Options: gateway.Options{Talker: talk, APIKey: a.getenv(gateway.APIKeyEnv), Logger: a.log}}
	front.listener, err = gateway.Listen(f.listen, front.APIKey)
	return front, err
}

func (f *frontDoor) reach(r remote) {
	f.Client, f.Health, f.Codec = r.client, r.health, r.viewer()
}

func (f *frontDoor) codecURL() string { return f.browserURL() + gateway.CodecPath(f.APIKey) }

// browserURL is the gateway's root, for a browser on this machine.
func (f *frontDoor) browserURL() string {
	at := f.listener.Addr().(*net.TCPAddr).AddrPort()
	if at.Addr().IsUnspecified() {
		at = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), at.Port())
	}
	return "http://" + at.String()
}

func (f *frontDoor) url() string { return "http://" + f.listener.Addr().String() + "/v1" }

func (a *app) serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the HTTP gateway for voice platforms",
		Long: `Run the HTTP gateway: an OpenAI-compatible chat endpoint, REST routes and events.

It keeps no state, so run as many as you like. With OFFSTAGE_API_KEY set, callers
must send it as a bearer token; without it the gateway listens only on loopback.
What callers say is always sealed. With the workers' OFFSTAGE_KEY turns are quicker,
and the Temporal UI can read calls if its codec endpoint is /codec.`,
		Example: "  OFFSTAGE_API_KEY=$(offstage keygen) offstage serve --listen 0.0.0.0:8080 --model openai/NAME",
		Args:    takes(0, 0),
	}
	var model modelFlag
	cmd.Flags().Var(&model, "model", "the model to use in place of the playbook's own")
	connect, flags := addConnectFlags(cmd.Flags()), addGatewayFlags(cmd.Flags())
	addDataFlag(cmd.Flags(), &connect.dataDir)
	listed := cmd.Flags().StringSlice("list", nil, "playbook `NAMES` for /v1/models to list; others still work")
	monitor := addMonitorFlag(cmd.Flags())
	cmd.RunE = untilStopped(func(ctx context.Context, _ []string) error {
		front, err := a.openGateway(flags, model)
		if err != nil {
			return err
		}
		defer front.listener.Close()
		if err := a.openMonitor(monitor, connect); err != nil {
			return err
		}
		defer monitor.close()
		c, err := a.connect(ctx, connect)
		if err != nil {
			return err
		}
		defer a.disconnect(c)
		r, err := a.remote(ctx, c, c.taskQueue, connect.dataDir)
		if err != nil {
			return err
		}
		front.reach(r)
		front.Playbooks = func() []string { return *listed }
		front.Metrics = monitor.metrics
		a.printf("ready: the gateway is at %s, for task queue %s, namespace %s, at %s%s\n",
			front.url(), c.taskQueue, c.namespace, c.address, a.serveMonitor(ctx, monitor, c))
		return gateway.Serve(ctx, front.listener, front.Options)
	})
	return cmd
}
