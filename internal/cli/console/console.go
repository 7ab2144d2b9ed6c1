// Package console serves the console: the pages under web, and the JSON routes that they call.
// It holds every key itself, and answers only a browser on this machine.
package console

import (
	"cmp"
	"embed"
	"io/fs"
	"log/slog"
	"net/http"

	"github.com/offstage/offstage/client/talker"
	"github.com/offstage/offstage/internal/cli/calls"
)

//go:embed web
var embedded embed.FS

// Options configures a console.
type Options struct {
	calls.Store
	Cluster Cluster
	// Talker words the replies of a call that is tried. Nil means one with no model.
	Talker *talker.Talker
	// Files are those that this process runs. It may be nil.
	Files *Files
	// Pass, if set, must come with every request for data. A page takes it from "#pass=" in its address.
	Pass string
	// Logger takes failures. Nil means slog.Default.
	Logger *slog.Logger
}

// Cluster is what the pages are told of where their calls run.
type Cluster struct {
	Address   string `json:"address"`
	Namespace string `json:"namespace"`
	TaskQueue string `json:"task_queue"`
	// Workflows, followed by a session's id, is that session's page in the Temporal UI.
	Workflows string `json:"workflows"`
}

type console struct {
	Options
	mux *http.ServeMux
}

// New returns the console, which answers at / and under /console/.
func New(o Options) http.Handler {
	o.Logger = cmp.Or(o.Logger, slog.Default())
	o.Talker = cmp.Or(o.Talker, talker.New(talker.Options{Settle: -1}))
	o.Files = cmp.Or(o.Files, new(Files))
	c := &console{Options: o, mux: http.NewServeMux()}
	web, _ := fs.Sub(embedded, "web") // the name is valid
	c.mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, web, "index.html") })
	c.mux.Handle("GET /console/", http.StripPrefix("/console", http.FileServerFS(web)))
	c.route("GET /cluster", func(*http.Request) (any, error) { return c.Cluster, nil })
	c.routeTry()
	c.routeCalls()
	return c.guard(c.mux)
}
