package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"github.com/offstage/offstage/internal/testkit/testserver"
)

// certificate is self-signed, and so is its own CA.
type certificate struct {
	tls.Certificate
	certPath, keyPath string
}

func newCertificate(s shell, name string) *certificate {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(s.t, err)
	template := &x509.Certificate{DNSNames: []string{name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(s.t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(s.t, err)
	c := &certificate{
		certPath: s.write(name+".pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))),
		keyPath:  s.write(name+".key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))),
	}
	c.Certificate, err = tls.LoadX509KeyPair(c.certPath, c.keyPath)
	require.NoError(s.t, err)
	return c
}

// proxy ends TLS in front of the shared server.
type proxy struct {
	address, ca string
	judge       atomic.Pointer[func(*http.Request) codes.Code]
}

// refuse makes the proxy itself answer the calls for which judge gives an error's code.
func (p *proxy) refuse(judge func(*http.Request) codes.Code) { p.judge.Store(&judge) }

// startProxy starts a proxy that requires the client certificate, unless that is nil.
func startProxy(s shell, client *certificate) *proxy {
	own, quiet := newCertificate(s, "temporal.test"), log.New(io.Discard, "", 0)
	p := &proxy{ca: own.certPath}
	p.refuse(func(*http.Request) codes.Code { return codes.OK })

	cleartext := &http.Transport{Protocols: new(http.Protocols)}
	cleartext.Protocols.SetUnencryptedHTTP2(true)
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: testserver.Address(s.t)})
	forward.Transport, forward.ErrorLog = cleartext, quiet
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if code := (*p.judge.Load())(r); code != codes.OK {
			w.Header().Set("Content-Type", "application/grpc")
			w.Header().Set("Grpc-Status", fmt.Sprint(int(code)))
			w.Header().Set("Grpc-Message", "the proxy says no")
			return
		}
		forward.ServeHTTP(w, r)
	}))
	server.EnableHTTP2, server.Config.ErrorLog = true, quiet
	server.TLS = &tls.Config{Certificates: []tls.Certificate{own.Certificate}}
	if client != nil {
		server.TLS.ClientAuth, server.TLS.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
		server.TLS.ClientCAs.AddCert(client.Leaf)
	}
	server.StartTLS()
	s.t.Cleanup(func() {
		server.Close()
		cleartext.CloseIdleConnections()
	})
	p.address = server.Listener.Addr().String()
	return p
}

// works checks that a worker and a client can hold a call with the shell's settings and these flags.
func (s shell) works(flags ...string) {
	s.t.Helper()
	s.worker(append(flags, s.write("greeting.yaml", greeter("Connected")))...)
	assert.Contains(s.t, s.begin("greeting", flags...), "agent   Connected")
}

func TestTLS(t *testing.T) {
	s := newShell(t)
	p := startProxy(s, nil)
	s = s.with("TEMPORAL_ADDRESS", p.address)
	s.refuses(exitFailed, "cannot reach Temporal", "session", "list")
	s.refuses(exitFailed, "unknown authority", "session", "list", "--tls-ca-path", newCertificate(s, "other.test").certPath)
	s.refuses(exitFailed, "not other.test", "session", "list", "--tls-ca-path", p.ca, "--tls-server-name", "other.test")
	s.refuses(exitFailed, "no such file", "session", "list", "--tls-ca-path", "missing.pem")
	s.works("--tls-ca-path", p.ca, "--tls-server-name", "temporal.test")
}

func TestMutualTLSFromAProfile(t *testing.T) {
	s := newShell(t).with("TEMPORAL_ADDRESS", "")
	client := newCertificate(s, "worker.test")
	p := startProxy(s, client)
	s.write("temporal.toml", fmt.Sprintf("[profile.prod]\naddress = %q\n[profile.prod.tls]\nserver_ca_cert_path = %q\nclient_cert_path = %q\nclient_key_path = %q\n",
		p.address, p.ca, client.certPath, client.keyPath))

	stranger := newCertificate(s, "stranger.test")
	s.refuses(exitFailed, "cannot reach Temporal", "session", "list", "--address", p.address, "--tls-ca-path", p.ca)
	s.refuses(exitFailed, "cannot reach Temporal", "session", "list", "--profile", "prod", "--tls-cert-path", stranger.certPath, "--tls-key-path", stranger.keyPath)
	s.refuses(exitFailed, "unable to find profile staging", "session", "list", "--profile", "staging")
	s.works("--profile", "prod")
}

func TestAPIKey(t *testing.T) {
	s := newShell(t)
	p := startProxy(s, nil)
	p.refuse(func(r *http.Request) codes.Code {
		if r.Header.Get("Authorization") != "Bearer the-right-key" {
			return codes.Unauthenticated
		}
		return codes.OK
	})
	s = s.with("TEMPORAL_ADDRESS", p.address).with("TEMPORAL_TLS_SERVER_CA_CERT_PATH", p.ca)
	s.refuses(exitFailed, "refused these credentials", "session", "list")

	s = s.with("TEMPORAL_API_KEY", "the-right-key")
	_, stderr := s.exits(exitFailed, "session", "list", "--api-key", "the-wrong-key")
	assert.Contains(t, stderr, "refused these credentials")
	assert.NotContains(t, stderr, "the-wrong-key")
	s.works()
}
