package seal

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
)

// Hashes returns a hash of text under each key, in their order. No one without the key can test a guess against one.
func (k *Keys) Hashes(text string) []string {
	hashes := make([]string, len(k.keys))
	for i, key := range k.keys {
		hashes[i] = key.hash(text)
	}
	return hashes
}

// Hash is the one of Hashes whose key sealed b, so it stays the same while keys are rotated.
func (b Box[T]) Hash(k *Keys, text string) (string, error) {
	key, err := k.keyOf(b)
	if err != nil {
		return "", err
	}
	return key.hash(text), nil
}

func (k key) hash(text string) string {
	mac := hmac.New(sha256.New, k.hashing)
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}
