package zone

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestFind(t *testing.T) {
	found, ok := Find("America/Chicago")
	require.True(t, ok)
	require.Equal(t, "07:00 CDT", time.Date(2060, 7, 1, 12, 0, 0, 0, time.UTC).In(found).Format("15:04 MST"))
	for _, name := range []string{"", ".", "Local", "localtime", "America", "america/chicago", "../UTC", "Mars/Olympus"} {
		_, ok := Find(name)
		require.False(t, ok, name)
	}
}
