package attempt

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/internal/engine/tool"
)

func TestLeaseGoesByWhenItsTaskBegan(t *testing.T) {
	for name, c := range map[string]struct {
		began, timeout time.Duration
		holds          bool
	}{
		"just now":                    {0, time.Hour, true},
		"before a pause":              {-briefLease, time.Hour, false},
		"with half its timeout gone":  {-time.Second / 2, time.Second, false},
		"by a clock that is far from": {time.Minute, CallTimeout, false},
	} {
		var l Lease
		l.InTask(tool.Task{Started: time.Now().Add(c.began).Round(0), Timeout: c.timeout})
		require.Equal(t, c.holds, l.Holds(), name)
	}
}

func TestOnlyAHeartbeatRenewsALease(t *testing.T) {
	var l Lease
	require.ErrorIs(t, l.Check(t.Context()), ErrLapsed)
	l.renew = func(context.Context) error { return errors.New("another attempt has it") }
	require.ErrorIs(t, l.Check(t.Context()), ErrLapsed)
	l.renew = func(context.Context) error { return nil }
	require.NoError(t, l.Check(t.Context()))
}

func TestALeaseEndsBeforeAWatch(t *testing.T) {
	require.Less(t, briefLease, WatchTime)
	require.Less(t, LeaseTime, CallTimeout+WatchTime)
	require.Less(t, WatchTime, CallTimeout)
}
