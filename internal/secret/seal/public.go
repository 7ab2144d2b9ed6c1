package seal

import (
	"crypto/ecdh"
	"crypto/hpke"
	"errors"
	"fmt"
	"slices"
)

// formatPublic is added to the format of a value that a Public sealed. HPKE then takes the place of AES-256-GCM.
const formatPublic = 4

// ErrPublic means that anyone could have sealed a value which only a holder of the key may make.
var ErrPublic = errors.New("the value was sealed without " + EnvVar)

var kem = hpke.DHKEM(ecdh.X25519())

// Sealer is Keys or a Public.
type Sealer interface {
	seal(format byte, plain []byte) []byte
}

// Public seals for the holders of a key, and opens nothing. It is no secret.
type Public struct {
	id  []byte
	key hpke.PublicKey
}

// Public returns what ParsePublic needs to seal under the first key.
func (k *Keys) Public() []byte {
	return slices.Concat(k.keys[0].id, k.keys[0].private.PublicKey().Bytes())
}

// ParsePublic reads what Keys.Public gave.
func ParsePublic(data []byte) (Public, error) {
	id := data[:min(idBytes, len(data))]
	key, err := kem.NewPublicKey(data[len(id):])
	if err == nil {
		_, _, err = hpke.NewSender(key, hpke.HKDFSHA256(), hpke.AES256GCM(), nil) // not every point is usable
	}
	if err != nil {
		return Public{}, fmt.Errorf("read a public key: %w", err)
	}
	return Public{id, key}, nil
}

func (p Public) seal(format byte, plain []byte) []byte {
	header := newHeader(format|formatPublic, p.id)
	sealed, err := hpke.Seal(p.key, hpke.HKDFSHA256(), hpke.AES256GCM(), header, plain)
	if err != nil {
		panic(fmt.Errorf("seal under a public key that ParsePublic took: %w", err))
	}
	return append(header, sealed...)
}

// OpenFromClient is Open for what a client sent, which a Public may have sealed. It proves nothing of the sender.
func (b Box[T]) OpenFromClient(k *Keys) (T, error) { return b.decode(k, false) }

func isPublic(box []byte) bool { return Is(box) && box[len(magic)]&formatPublic != 0 }

func (k key) decrypt(box []byte) ([]byte, error) {
	header, sealed := box[:headerBytes], box[headerBytes:]
	if isPublic(box) {
		return hpke.Open(k.private, hpke.HKDFSHA256(), hpke.AES256GCM(), header, sealed)
	}
	return k.aead.Open(nil, nil, sealed, header)
}
