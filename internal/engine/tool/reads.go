package tool

import (
	"slices"

	"github.com/offstage/offstage/playbook"
)

// Reads lists the paths that building a request for t may read. The server is
// t's, or nil.
func Reads(t *playbook.Tool, server *playbook.MCPServer) [][]string {
	served := *t
	served.Headers = headers(t, server)
	return served.Reads()
}

func headers(t *playbook.Tool, server *playbook.MCPServer) []playbook.Header {
	if server == nil {
		return t.Headers
	}
	return slices.Concat(server.Headers, t.Headers)
}
