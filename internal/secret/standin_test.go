package secret

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAStandInHasItsSecretsShape(t *testing.T) {
	var s StandIns
	for secret, shape := range map[string]string{
		"7391": `^[1-9]{4}$`, "1112": `^[1-9]{4}$`, "AB-12 cd": `^[A-F]{2}-\d\d [a-f]{2}$`, "1984-07-23": `^19\d\d-\d\d-\d\d$`, "1970-01-01": `^19\d\d-\d\d-\d\d$`,
		"4242 4242 4242 4242": `^4242 \d{4} \d{4} 4242$`, "sk_live_0a1B2c3D4e5F6g7H8i9J": `^st_andi_n\d+x+$`,
	} {
		made := s.For(secret)
		require.Regexp(t, shape, made)
		require.NotEqual(t, secret, made)
		require.Equal(t, made, s.For(secret))
	}
	require.True(t, isCard(s.For("4242424242424242"), false))
	require.Equal(t, signsOf(s.For("4242 4242 4242 4242")), s.For("4242424242424242"))
	require.NotEqual(t, s.For("7391"), s.For("1112"))
	require.IsType(t, int64(0), s.Like(int64(7391)))
	require.True(t, s.Has("23 July 1984"))
	require.False(t, s.Has("73.91"))
}
