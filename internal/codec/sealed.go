// Package codec shows a session's sealed values to the Temporal UI, and puts a
// user's own payload codec on a connection.
package codec

import (
	"encoding/base64"
	"regexp"

	"github.com/offstage/offstage/internal/secret/seal"
)

// encoded matches a JSON string that begins as a sealed value does in base64.
var encoded = regexp.MustCompile(`"b3M[A-Za-z0-9+/]{40,}=*"`)

// Sealed returns the sealed values that a payload's data is, or holds as JSON.
func Sealed(data []byte) (boxes [][]byte) {
	if seal.Is(data) {
		return [][]byte{data}
	}
	for _, quoted := range encoded.FindAll(data, -1) {
		if box, ok := asSealed(string(quoted[1 : len(quoted)-1])); ok {
			boxes = append(boxes, box)
		}
	}
	return boxes
}

func asSealed(text string) ([]byte, bool) {
	box, err := base64.StdEncoding.DecodeString(text)
	return box, err == nil && seal.Is(box)
}
