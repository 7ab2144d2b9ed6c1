package worker_test

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/claim"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/testkit/testserver"
	"github.com/offstage/offstage/worker"
)

const sharedBook = `
env: {API: "${API}", TOKEN: sample-expired, REFRESH: sample-refresh-0}
middleware: {refresh_with: renew, shared: true}
journeys:
  j:
    checkpoints:
      - {id: look, pipeline: look, on_failure: j.sorry, advance_when: [{when: pipeline.ok, judge: expr, to: j.found}]}
      - {id: found, terminal: true, outcome: found}
      - {id: sorry, terminal: true, outcome: sorry}
tools:
  - {id: renew, method: POST, url: "{{ env.API }}/token", form: {refresh_token: "{{ env.REFRESH }}"}, env_updates: {TOKEN: access_token, REFRESH: refresh_token}}
  - {id: order, url: "{{ env.API }}/order", headers: {Authorization: "Bearer {{ env.TOKEN }}"}}
pipelines: [{id: look, steps: [{tool: order}]}]
`

// issuer takes each refresh token once, unless the Idempotency-Key says that it is the same request.
type issuer struct {
	*rig
	// refusing, if set, is called before a stale access token is refused.
	refusing atomic.Pointer[func()]

	mu                sync.Mutex
	issued, refreshes int
	expired, drop     bool
	lastKey           string
}

func newIssuer(t *testing.T) *issuer {
	t.Parallel()
	i := &issuer{}
	server := httptest.NewServer(i)
	t.Cleanup(server.Close)
	i.rig = newRig(t, map[string]string{"API": server.URL})
	return i
}

func (i *issuer) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if req.URL.Path == "/token" {
		i.change(func() { i.issue(w, req) })
		return
	}
	var valid bool
	i.change(func() {
		valid = !i.expired && req.Header.Get("Authorization") == fmt.Sprint("Bearer sample-access-", i.issued)
	})
	if !valid {
		if wait := i.refusing.Load(); wait != nil {
			(*wait)()
		}
		w.WriteHeader(http.StatusUnauthorized)
	}
}

func (i *issuer) issue(w http.ResponseWriter, req *http.Request) {
	switch i.refreshes++; {
	case req.Header.Get("Idempotency-Key") == i.lastKey:
	case req.PostFormValue("refresh_token") == fmt.Sprint("sample-refresh-", i.issued):
		i.issued, i.expired, i.lastKey = i.issued+1, false, req.Header.Get("Idempotency-Key")
	default:
		http.Error(w, "invalid_grant", http.StatusBadRequest)
		return
	}
	if i.drop {
		i.drop = false
		panic(http.ErrAbortHandler)
	}
	fmt.Fprintf(w, `{"access_token": "sample-access-%d", "refresh_token": "sample-refresh-%[1]d"}`, i.issued)
}

func (i *issuer) change(f func()) {
	i.mu.Lock()
	defer i.mu.Unlock()
	f()
}

func (i *issuer) expect(outcome wire.Outcome, refreshes int) {
	i.Helper()
	assert.Equal(i, outcome, i.start(nil).opening.Outcome)
	i.change(func() { assert.Equal(i, refreshes, i.refreshes) })
}

// stored returns the claims, and the name that sharedBook's tokens have among them.
func (i *issuer) stored() (claim.Store, string) {
	book := i.parse(sharedBook)
	digest, _, err := tool.Share(book, book.Tool("renew"), 0).Credential(i.options.LookupEnv)
	require.NoError(i, err)
	return claim.Store{Service: testserver.Client(i).WorkflowService(), Namespace: "default"}, digest
}

func TestSessionsShareOneRefresh(t *testing.T) {
	i := newIssuer(t)
	stopFast := i.run(i.worker(sharedBook))
	i.options.Dispatch = worker.Plain
	stopPlain := i.run(i.worker(sharedBook))

	const sessions = 5
	var refused atomic.Int32
	together := make(chan struct{})
	i.refusing.Store(new(func() {
		if refused.Add(1) == sessions {
			close(together)
		}
		select {
		case <-together:
		case <-i.ctx.Done():
		}
	}))
	var all sync.WaitGroup
	for range sessions {
		all.Go(func() { i.expect("found", 1) })
	}
	all.Wait()

	stopFast()
	stopPlain()
	i.options.Key = worker.NewKey() + "," + i.options.Key
	i.run(i.worker(sharedBook))
	i.expect("found", 1)
	assert.EqualValues(t, sessions, refused.Load(), "a later session begins with the stored token")
	i.change(func() { i.expired = true })
	i.expect("found", 2)

	store, digest := i.stored()
	kept, err := store.Kept(i.ctx, digest)
	require.NoError(t, err)
	assert.Equal(t, 2, kept.Next)
	assert.NotContains(t, string(kept.Sealed), "sample-")
}

func TestARefreshWhoseAnswerWasLostIsSentWithTheSameKey(t *testing.T) {
	i := newIssuer(t)
	i.drop = true
	i.run(i.worker(sharedBook))
	i.expect("sorry", 1)
	i.expect("found", 2)
}

func TestARefreshWaitsOutAHolderThatDied(t *testing.T) {
	i := newIssuer(t)
	store, digest := i.stored()
	deadline := time.Now().Add(time.Second)
	_, err := store.Take(i.ctx, claim.Refresh(digest, 0), claim.Holder{Deadline: deadline}, i.options.TaskQueue, "dead")
	require.NoError(t, err)
	i.run(i.worker(sharedBook))
	i.expect("found", 1)
	assert.True(t, time.Now().After(deadline))
}

func TestARefreshTokenThatWasLostIsNamedAndCanBeReplaced(t *testing.T) {
	i := newIssuer(t)
	book := strings.Replace(sharedBook, "REFRESH: sample-refresh-0", `REFRESH: "${SEED}"`, 1)
	seed, lookup := atomic.Value{}, i.options.LookupEnv
	seed.Store("sample-refresh-0")
	i.options.LookupEnv = func(name string) (string, bool) {
		if name == "SEED" {
			return seed.Load().(string), true
		}
		return lookup(name)
	}
	i.drop = true
	i.run(i.worker(book))
	i.expect("sorry", 1)
	i.change(func() { i.lastKey = "" }) // it will not repeat its answer

	s := i.start(nil)
	_, err := s.Result(i.ctx)
	require.ErrorContains(t, err, "if the refresh token is spent or revoked, give the workers a new one")

	seed.Store("sample-refresh-1")
	turn, err := s.Reset(i.ctx, client.ResetOptions{})
	require.NoError(t, err)
	require.Equal(t, wire.Outcome("found"), turn.Outcome, turn.ToolsUsed())
	i.expect("found", 3)
}

func TestAPasswordIsSlowToGuessFromItsCredential(t *testing.T) {
	t.Parallel()
	r := newRig(t, map[string]string{"API": "http://api.test"})
	book := r.parse(strings.NewReplacer(`{refresh_token: "{{ env.REFRESH }}"}`, "{password: hunter2}", ", REFRESH: refresh_token", "").Replace(sharedBook))
	digest, seeded, err := tool.Share(book, book.Tool("renew"), 0).Credential(r.options.LookupEnv)
	require.NoError(t, err)
	require.False(t, seeded)
	want, err := pbkdf2.Key(sha256.New, tool.Digest("http://api.test/token", `{"password":"hunter2"}`), []byte("offstage credential"), 600_000, 16)
	require.NoError(t, err)
	require.Equal(t, hex.EncodeToString(want), digest)
}
