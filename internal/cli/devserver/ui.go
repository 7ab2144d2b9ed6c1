package devserver

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"sync"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"
	uiconfig "github.com/temporalio/ui-server/v2/server/config"
	"github.com/temporalio/ui-server/v2/server/route"
	"github.com/temporalio/ui-server/v2/ui"
	"go.temporal.io/sdk/converter"

	"github.com/offstage/offstage/internal/local"
)

// serveUI serves the Web UI until stop is called. It mounts the UI's routes on
// a server of ours, because the UI's own exits the process when it cannot listen.
func (s *Server) serveUI(o Options) (stop func() error, err error) {
	routes, err := s.uiRoutes(o)
	if err != nil {
		return nil, fmt.Errorf("set up the Temporal UI: %w", err)
	}
	l, err := listen(s.ports.ui, "the Temporal UI")
	if err != nil {
		return nil, err
	}
	server := &http.Server{
		Handler:           localOnly(http.NewCrossOriginProtection().Handler(routes)),
		ReadHeaderTimeout: 10 * time.Second,
	}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(l) }) // ends only when closed
	return func() error {
		defer serving.Wait()
		return server.Close()
	}, nil
}

// ServeCodec has the UI decode payloads with codec, on its own port. Until then it shows them as they are.
func (s *Server) ServeCodec(codec http.Handler) { s.codec.Store(&codec) }

func (s *Server) uiRoutes(o Options) (http.Handler, error) {
	cfg, err := uiconfig.NewConfigProviderWithRefresh(&uiconfig.Config{
		TemporalGRPCAddress: s.Address(),
		EnableUI:            true,
		DefaultNamespace:    o.Namespace,
		Codec:               uiconfig.Codec{Endpoint: cmp.Or(o.CodecEndpoint, "/codec")},
		DisableNewsFetch:    true,
		NotifyOnNewVersion:  false,
	})
	if err != nil {
		return nil, err
	}
	assets, err := ui.Assets()
	if err != nil {
		return nil, err
	}
	if assets, err = fs.Sub(assets, "local"); err != nil {
		return nil, err
	}

	e := echo.New()
	e.Logger.SetOutput(io.Discard)
	e.Use(middleware.Recover(), middleware.Secure())
	if err := route.SetAPIRoutes(e, cfg, nil); err != nil {
		return nil, err
	}
	if err := route.SetUIRoutes(e, "", assets, cfg); err != nil {
		return nil, err
	}
	route.SetRenderRoute(e, "/")
	s.codec.CompareAndSwap(nil, new(converter.NewPayloadCodecHTTPHandler()))
	e.POST("/codec/*", echo.WrapHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*s.codec.Load()).ServeHTTP(w, r) })))
	return e, nil
}

// localOnly refuses a page that has pointed its own host name at loopback. The
// UI has no login, and can read and reset every session.
func localOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !local.Host(r.Host) {
			http.Error(w, "open the UI as localhost or "+loopback, http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}
