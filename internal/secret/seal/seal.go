// Package seal encrypts the values in a payload, so that a history's names,
// statuses and timings stay readable with no codec server.
//
// A sealed value is "os", a format byte, a 4-byte key id, and then AES-256-GCM
// with its nonce in front. The first seven bytes are authenticated too. Stored
// histories hold these, so a format is never redefined.
package seal

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hpke"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// EnvVar names the variable that holds the list of keys.
const EnvVar = "OFFSTAGE_KEY"

const (
	magic      = "os"
	formatJSON = 1
	formatZstd = 2
	// formatShowable is a line of JSON, and then a line that holds its Label.
	formatShowable = 3

	idBytes      = 4
	headerBytes  = len(magic) + 1 + idBytes
	minKeyLength = 32
	// Below this, compression costs more time than the bytes are worth.
	compressFrom = 2 << 10
)

var (
	// ErrNoKey means that the list of keys is empty.
	ErrNoKey = errors.New(EnvVar + " is not set; make a key with `offstage keygen` and give the same one to every worker")
	// ErrWrongKey means that a value was sealed under a key that is not in the list.
	ErrWrongKey = errors.New("wrong key")
	// ErrNewer means that a value has a field which this build does not know.
	ErrNewer = errors.New("a newer build wrote it; upgrade this worker")
	// ErrDamaged means that no key could open a value.
	ErrDamaged = errors.New("the sealed value is damaged")
)

// With valid options these cannot fail.
var (
	encoder, _ = zstd.NewWriter(nil, zstd.WithEncoderCRC(false))
	decoder, _ = zstd.NewReader(nil)
)

// Keys seals with its first key and opens with any.
type Keys struct{ keys []key }

type key struct {
	id      []byte
	aead    cipher.AEAD
	hashing []byte
	private hpke.PrivateKey
}

// NewKey returns a random key as text.
func NewKey() string {
	b := make([]byte, 32)
	rand.Read(b)
	return base64.RawURLEncoding.EncodeToString(b)
}

// ParseKeys reads a comma-separated list of keys.
func ParseKeys(list string) (*Keys, error) {
	var k Keys
	for text := range strings.SplitSeq(list, ",") {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		next, err := derive(text)
		if err != nil {
			return nil, fmt.Errorf("key %d of %s: %w", len(k.keys)+1, EnvVar, err)
		}
		k.keys = append(k.keys, next)
	}
	if len(k.keys) == 0 {
		return nil, ErrNoKey
	}
	return &k, nil
}

func derive(text string) (key, error) {
	if len(text) < minKeyLength {
		return key{}, fmt.Errorf("it is shorter than %d characters; make one with `offstage keygen`", minKeyLength)
	}
	material, err := hkdf.Key(sha256.New, []byte(text), nil, "offstage seal", idBytes+96)
	if err != nil {
		return key{}, err
	}
	block, err := aes.NewCipher(material[idBytes : idBytes+32])
	if err != nil {
		return key{}, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return key{}, err
	}
	private, err := kem.DeriveKeyPair(material[idBytes+64:])
	return key{id: material[:idBytes], aead: aead, hashing: material[idBytes+32 : idBytes+64], private: private}, err
}

// Box is a sealed T. The empty Box holds the zero T.
type Box[T any] []byte

// Seal encrypts v's JSON. It panics if v has none, which is a bug in the caller.
func Seal[T any](k Sealer, v T) Box[T] {
	plain := encode(v)
	if len(plain) >= compressFrom {
		return k.seal(formatZstd, encoder.EncodeAll(plain, nil))
	}
	return k.seal(formatJSON, plain)
}

// UnderOthers seals v once under each key that has sealed none of boxes.
func UnderOthers[T any](k *Keys, v T, boxes []Box[T]) (more []Box[T]) {
	for i := range k.keys {
		one := &Keys{k.keys[i : i+1]}
		if !slices.ContainsFunc(boxes, func(b Box[T]) bool { return one.SealedByFirst(b) }) {
			more = append(more, Seal(one, v))
		}
	}
	return more
}

// encode returns a line of JSON.
func encode[T any](v T) []byte {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		panic(fmt.Errorf("seal %T: %w", v, err))
	}
	return buf.Bytes()
}

func (k *Keys) seal(format byte, plain []byte) []byte {
	first := k.keys[0]
	header := newHeader(format, first.id)
	return first.aead.Seal(bytes.Clone(header), nil, plain, header)
}

func newHeader(format byte, id []byte) []byte { return append(append([]byte(magic), format), id...) }

// formatOf is a value's format, whoever sealed it.
func formatOf(box []byte) byte { return box[len(magic)] &^ formatPublic }

// Is reports whether data has the shape of a sealed value.
func Is(data []byte) bool {
	return len(data) > headerBytes && bytes.HasPrefix(data, []byte(magic)) && formatJSON <= formatOf(data) && formatOf(data) <= formatShowable
}

// SealedByFirst reports whether box needs only the key that now seals.
func (k *Keys) SealedByFirst(box []byte) bool {
	return Is(box) && bytes.Equal(keyID(box), k.keys[0].id)
}

func keyID(box []byte) []byte { return box[headerBytes-idBytes : headerBytes] }

// Open decrypts what a holder of the key has sealed, and drops any field that T lacks.
func (b Box[T]) Open(k *Keys) (T, error) { return b.open(k, false) }

// OpenExactly is Open for a value that would mean something else without such a
// field. It fails with ErrNewer.
func (b Box[T]) OpenExactly(k *Keys) (T, error) { return b.open(k, true) }

func (b Box[T]) open(k *Keys, exactly bool) (v T, _ error) {
	if isPublic(b) {
		return v, ErrPublic
	}
	return b.decode(k, exactly)
}

func (b Box[T]) decode(k *Keys, exactly bool) (v T, _ error) {
	if len(b) == 0 {
		return v, nil
	}
	plain, err := k.open(b)
	if err != nil {
		return v, err
	}
	decoder := json.NewDecoder(bytes.NewReader(plain))
	if exactly {
		decoder.DisallowUnknownFields()
	}
	switch err := decoder.Decode(&v); {
	case err == nil:
		return v, nil
	case strings.HasPrefix(err.Error(), "json: unknown field"): // the error has no type
		return v, fmt.Errorf("%w (%w)", ErrNewer, err)
	}
	return v, fmt.Errorf("%w: it does not hold a %T", ErrDamaged, v)
}

func (k *Keys) open(box []byte) ([]byte, error) {
	key, err := k.keyOf(box)
	if err != nil {
		return nil, err
	}
	plain, err := key.decrypt(box)
	if err != nil {
		return nil, ErrDamaged
	}
	if formatOf(box) == formatZstd {
		return decoder.DecodeAll(plain, nil)
	}
	return plain, nil
}

func (k *Keys) keyOf(box []byte) (key, error) {
	if len(box) < headerBytes || !bytes.HasPrefix(box, []byte(magic)) {
		return key{}, ErrDamaged
	}
	for _, key := range k.keys {
		if bytes.Equal(key.id, keyID(box)) {
			return key, nil
		}
	}
	return key{}, fmt.Errorf("%w: sealed under key %x, which is not among those given (%s); add it to %s", ErrWrongKey, keyID(box), k, EnvVar)
}

// ID is that of the key which seals.
func (k *Keys) ID() string { return fmt.Sprintf("%x", k.keys[0].id) }

// String lists the ids of the keys, which are not secret.
func (k *Keys) String() string {
	ids := make([]string, len(k.keys))
	for i, key := range k.keys {
		ids[i] = fmt.Sprintf("%x", key.id)
	}
	return strings.Join(ids, ", ")
}
