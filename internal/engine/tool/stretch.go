package tool

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"sync"
)

// stretchRounds is OWASP's figure for a stored password.
const stretchRounds = 600_000

// stretched remembers, since a worker has few credentials and reads one for each call.
var stretched sync.Map

// stretch makes each guess at what a digest sums up as slow as one at a stored password.
func stretch(digest string) string {
	once, _ := stretched.LoadOrStore(digest, sync.OnceValue(func() string {
		sum, _ := pbkdf2.Key(sha256.New, digest, []byte("offstage credential"), stretchRounds, 16) // the sizes are valid
		return hex.EncodeToString(sum)
	}))
	return once.(func() string)()
}
