package fakemodel

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash"
)

// signer binds a thinking block to all that comes before it: the system prompt,
// the tools, and every block of every message, in order.
type signer struct{ hash.Hash }

func (s signer) add(part any) {
	var plain any // so that neither spacing nor the order of keys counts
	data, _ := json.Marshal(part)
	_ = json.Unmarshal(data, &plain)
	_ = json.NewEncoder(s).Encode(plain)
}

func (s signer) sign() string { return hex.EncodeToString(s.Sum(nil)[:8]) }

// walkThinking checks and counts a request's thinking blocks, and returns the signer of its answer's.
func walkThinking(req *Request) (signer, error) {
	var body struct {
		System, Tools any
		Messages      []struct{ Content []object }
	}
	_ = json.Unmarshal(req.Body, &body) // read has checked it
	s := signer{sha256.New()}
	s.add(body.System)
	s.add(body.Tools)
	for i, m := range body.Messages {
		for j, block := range m.Content {
			if block["type"] == "thinking" {
				if req.Reasoning++; rulesOf(req.Model).reasons && block["signature"] != s.sign() {
					return s, fmt.Errorf("messages.%d.content.%d: the signature of this thinking block is for another conversation", i, j)
				}
			}
			s.add(block)
		}
	}
	return s, nil
}
