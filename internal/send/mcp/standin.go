package mcp

import (
	"bufio"
	"bytes"
	"fmt"
	"io"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/offstage/offstage/internal/engine/tool"
)

// standIn is what the SDK is given for the answer to a call. The rpc has the real
// one, and of a large one the SDK would build values that take forty times its size.
func standIn(response *jsonrpc.Response) *jsonrpc.Response {
	if len(response.Result) <= tool.MaxDataBytes {
		return response
	}
	return &jsonrpc.Response{ID: response.ID, Result: []byte(`{"content":[]}`)}
}

func encodedStandIn(response *jsonrpc.Response) []byte {
	data, _ := jsonrpc.EncodeMessage(standIn(response)) // it came from JSON
	return data
}

// standInEvents passes on the server-sent events of a call, line by line.
type standInEvents struct {
	io.Closer
	lines *bufio.Reader
	line  []byte
	err   error
}

func withStandIns(events io.ReadCloser) io.ReadCloser {
	return &standInEvents{Closer: events, lines: bufio.NewReader(events)}
}

func (s *standInEvents) Read(p []byte) (int, error) {
	if len(s.line) == 0 && s.err == nil {
		s.line, s.err = s.lines.ReadBytes('\n')
		if data, ok := bytes.CutPrefix(s.line, []byte("data:")); ok && len(data) > tool.MaxDataBytes {
			if response := decodeResponse(data); response != nil {
				s.line = fmt.Appendf(nil, "data: %s\n", encodedStandIn(response))
			}
		}
	}
	if len(s.line) == 0 {
		return 0, s.err
	}
	n := copy(p, s.line)
	s.line = s.line[n:]
	return n, nil
}
