package main

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"github.com/offstage/offstage/internal/secret/seal"
)

var long = flag.Bool("long", false, "run the tests that take minutes")

func TestWorkerRefusesToStart(t *testing.T) {
	s := newShell(t)
	good := s.write("good.yaml", greeter("Hi"))
	busy, _ := occupy(t)
	s.with(seal.EnvVar, "").refuses(exitFailed, "OFFSTAGE_KEY is not set", "worker", good)
	s.with(seal.EnvVar, "hunter2").refuses(exitFailed, "shorter than 32 characters", "worker", good)
	s.refuses(exitFailed, "broken.yaml:4:49: ", "worker", good, s.write("broken.yaml", brokenPlaybook))
	s.refuses(exitFailed, "booking.yaml: env API: ${BOOKING_URL} is not set", "worker", bookingFile)
	s.refuses(exitFailed, "cannot use "+busy+" for --metrics-listen", "worker", good, "--metrics-listen", busy)
	s.refuses(exitFailed, "cannot reach Temporal at "+busy, "worker", good, "--address", busy)
	s.refuses(exitFailed, `has no namespace "nowhere"`, "worker", good, "--namespace", "nowhere")
}

func TestWorkerNamesItsFiles(t *testing.T) {
	s := newShell(t)
	good := s.write("a=b/good.yaml", greeter("Hi"))
	w := s.worker(good, "again="+good, strings.TrimSuffix(writeAgents(s), "agents.yaml"))
	assert.Contains(t, w.stdout.String(), "ready: running again, desk, good on task queue "+s.queue)
	assert.Equal(t, exitOK, w.stop())
}

func TestWorkerWithTheWrongKey(t *testing.T) {
	s := newShell(t)
	file := s.write("greeting.yaml", greeter("Hi"))
	wrong := s.with(seal.EnvVar, seal.NewKey()).worker(file)
	s.refuses(exitFailed, "OFFSTAGE_KEY", "session", "start", "greeting", "--id", s.queue, "--task-queue", s.queue, "--slot", "pin=4711")
	wrong.stderr.await(t, `level=ERROR .*WorkflowID=`+s.queue+` .*wrong key: sealed under key`)
	assert.Equal(t, 1, strings.Count(wrong.stderr.String(), "wrong key"), "it is logged once")
	assert.NotRegexp(t, `(?i)stack|panic|\.go:`, wrong.stderr.String())
}

func TestHealthFollowsTemporal(t *testing.T) {
	s := newShell(t)
	proxy := startProxy(s, nil)
	w := s.with("TEMPORAL_ADDRESS", proxy.address).worker(s.write("greeting.yaml", greeter("Hi")), "--tls-ca-path", proxy.ca, "--metrics-listen", "127.0.0.1:0")
	url := w.stdout.await(t, `(http://\S+)/metrics`) + "/healthz"
	for _, want := range []int{http.StatusOK, http.StatusServiceUnavailable, http.StatusOK} {
		proxy.refuse(func(*http.Request) codes.Code {
			if want == http.StatusOK {
				return codes.OK
			}
			return codes.Unavailable
		})
		status, body := get(t, url)
		require.Equal(t, want, status, body)
	}
}

func TestAFatalErrorEndsTheWorker(t *testing.T) {
	if !*long {
		t.Skip("the SDK tries for two minutes before it gives up; run with -long")
	}
	s := newShell(t)
	proxy := startProxy(s, nil)
	proxy.refuse(func(r *http.Request) codes.Code {
		if strings.Contains(r.URL.Path, "/Poll") {
			return codes.InvalidArgument
		}
		return codes.OK
	})
	w := s.with("TEMPORAL_ADDRESS", proxy.address).worker(s.write("greeting.yaml", greeter("Hi")), "--tls-ca-path", proxy.ca)
	require.Equal(t, exitFailed, w.wait())
	assert.Contains(t, w.stderr.String(), "offstage: the worker cannot go on: ")
}

const slowCharge = `env: {API: "%s"}
journeys:
  j:
    checkpoints:
      - {id: wait, advance_when: [{when: agreed, to: j.paid}]}
      - {id: paid, on_enter: [charge], terminal: true, outcome: paid}
tools: [{id: charge, method: POST, url: "{{ env.API }}/charges", run_once: true}]
`

func TestSIGTERMLetsAToolFinish(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("there is no SIGTERM")
	}
	s := newShell(t)
	var requests output
	answer := make(chan struct{})
	release := sync.OnceFunc(func() { close(answer) })
	bank := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		fmt.Fprint(&requests, "charge;")
		<-answer
	}))
	t.Cleanup(bank.Close)
	t.Cleanup(release)
	file := s.write("pay.yaml", fmt.Sprintf(slowCharge, bank.URL))

	var stdout, stderr output
	process := exec.CommandContext(t.Context(), os.Args[0], "worker", file, "--task-queue", s.queue, "--metrics-listen", "127.0.0.1:0")
	process.Env, process.Stdout, process.Stderr = s.with(asCommand, "1").env.Environ(), &stdout, &stderr
	require.NoError(t, process.Start())
	url := stdout.await(t, `(?m)^ready.*(http://\S+)/metrics`)

	s.begin("pay")
	_, page := get(t, url+"/metrics")
	for _, want := range []string{`(?m)^offstage_turns_total\{.*\} 1$`, `(?m)^temporal_request_latency_seconds_bucket\{.*le="0.005"`, `(?m)^go_goroutines`} {
		assert.Regexp(t, want, page)
	}

	s.ok("session", "send", s.queue, "--verdict", `{"advance": "j.paid"}`, "--id", "pay", "--signal")
	requests.await(t, "charge;")
	require.NoError(t, process.Process.Signal(syscall.SIGTERM))
	stderr.await(t, "Stopping")
	status, body := get(t, url+"/healthz")
	assert.Equal(t, http.StatusServiceUnavailable, status)
	assert.Equal(t, "stopping\n", body)
	release()
	require.NoError(t, process.Wait(), stderr.String())

	s.worker(file)
	assert.Regexp(t, `✓ charge +200 +\d+ ms\n +· ended: paid`, s.ok("session", "show", s.queue, "--turn", "pay"))
	assert.Equal(t, "charge;", requests.String())
}
