// Package local tells what comes from this machine, for servers that have no login.
package local

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// Request reports whether r came over loopback, asked for this machine by name, and
// was made by no page from elsewhere. A page that points its own name at loopback fails it.
func Request(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" {
		if u, err := url.Parse(origin); err != nil || !Host(u.Host) {
			return false
		}
	}
	return Host(r.Host) && Host(r.RemoteAddr)
}

// Host reports whether a host, with or without a port, is this machine.
func Host(hostport string) bool {
	host := (&url.URL{Host: hostport}).Hostname()
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && addr.IsLoopback()
}
