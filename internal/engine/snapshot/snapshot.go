// Package snapshot is the form in which a session keeps its playbook: the
// model's JSON, compressed and sealed, with a format version.
package snapshot

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/playbook"
)

const (
	format = 1
	// maxBytes leaves room in Temporal's 2 MB payload for a session's state.
	maxBytes  = 1280 << 10
	cacheSize = 128
)

// Snapshot is a playbook as a history stores it.
type Snapshot struct {
	Format int                          `json:"format"`
	Hash   string                       `json:"hash"`
	Sealed seal.Box[*playbook.Playbook] `json:"sealed,omitempty"`
}

// Book is a playbook with its Snapshot under the current key.
type Book struct {
	Playbook *playbook.Playbook
	Snapshot Snapshot
}

// Cache lets all of a worker's sessions of one playbook share one compiled copy.
type Cache struct {
	keys  *seal.Keys
	books *lru.Cache[string, *Book]
}

// NewCache returns an empty Cache.
func NewCache(keys *seal.Keys) *Cache {
	books, _ := lru.New[string, *Book](cacheSize) // fails only for a size below 1
	return &Cache{keys: keys, books: books}
}

// Take makes a Snapshot of p.
func (c *Cache) Take(p *playbook.Playbook) (Snapshot, error) {
	data, err := json.Marshal(p)
	if err != nil {
		return Snapshot{}, fmt.Errorf("encode the playbook: %w", err)
	}
	sum := sha256.Sum256(data)
	s := Snapshot{Format: format, Hash: hex.EncodeToString(sum[:16]), Sealed: seal.Seal(c.keys, p)}
	if len(s.Sealed) > maxBytes {
		return Snapshot{}, fmt.Errorf("the playbook is %d KiB compressed, and a session can hold %d KiB", len(s.Sealed)>>10, maxBytes>>10)
	}
	return s, nil
}

// Check returns the error that Take would, under any key.
func Check(p *playbook.Playbook) error {
	keys, err := seal.ParseKeys(seal.NewKey())
	if err == nil {
		_, err = NewCache(keys).Take(p)
	}
	return err
}

// Open returns the playbook in s. Sessions only ever run a playbook that has
// been through its JSON, so a replay cannot differ from the first run.
func (c *Cache) Open(s Snapshot) (*Book, error) {
	if s.Format > format {
		return nil, fmt.Errorf("the session's playbook is in snapshot format %d, and this build reads up to %d; upgrade this worker", s.Format, format)
	}
	if book, ok := c.books.Get(s.Hash); ok {
		return book, nil
	}
	p, err := s.Sealed.OpenExactly(c.keys)
	if err != nil {
		return nil, fmt.Errorf("open the session's playbook: %w", err)
	}
	// Sealed afresh, so that a session's next run no longer needs a retired key.
	book := &Book{Playbook: p, Snapshot: Snapshot{Format: format, Hash: s.Hash, Sealed: seal.Seal(c.keys, p)}}
	if earlier, ok, _ := c.books.PeekOrAdd(s.Hash, book); ok {
		return earlier, nil
	}
	return book, nil
}
