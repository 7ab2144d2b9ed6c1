package devserver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/server/common/log/tag"
)

func TestErrorsAreLoggedOnlyWhileServing(t *testing.T) {
	var out bytes.Buffer
	l := newServerLog(slog.New(slog.NewTextHandler(&out, nil)))
	l.Error("history is not up yet")
	require.Empty(t, out.String())

	l.serving.Store(true)
	l.Error("write failed", tag.Error(errors.New("disk full")))
	require.Contains(t, out.String(), `level=ERROR msg="write failed" error="disk full"`)
}

// A port can be taken between our check and Temporal's own bind, which it treats as fatal.
func TestFatalBecomesAnError(t *testing.T) {
	db, err := openThrowaway(t.Context())
	require.NoError(t, err)
	defer func() { require.NoError(t, db.release()) }()
	p, err := choosePorts(Options{})
	require.NoError(t, err)
	taken, err := listen(p.frontend, "the test")
	require.NoError(t, err)
	defer taken.Close()

	l := newServerLog(nil)
	err = l.guard(func() error {
		_, err := newServer(db, p, false, l)
		return err
	})
	require.ErrorContains(t, err, "Failed to start gRPC listener: listen tcp "+address(p.frontend))
}

func TestACallerHangingUpIsNoError(t *testing.T) {
	var out bytes.Buffer
	l := newServerLog(slog.New(slog.NewTextHandler(&out, nil)))
	l.serving.Store(true)
	l.Error("read failed", tag.Error(fmt.Errorf("GetWorkflowExecution: %w", context.Canceled)))
	require.Empty(t, out.String())
	l.Error("read failed", tag.Error(errors.New("disk full")))
	require.Contains(t, out.String(), "disk full")
}
