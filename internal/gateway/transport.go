package gateway

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// writeTimeout frees the handler of a peer that has stopped reading.
const writeTimeout = 15 * time.Second

func readBody(r *http.Request, limit int64) ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, limit))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, refuse(http.StatusRequestEntityTooLarge, "too_large", "the body is over the limit of %d KiB", limit>>10)
	}
	if err != nil {
		return nil, badRequest("read the body: %v", err)
	}
	return body, nil
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout))
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // the peer has gone
}

// eventStream writes server-sent events. Until the first write, the response
// can still be an error.
type eventStream struct {
	w     http.ResponseWriter
	begun bool
}

// send writes value as one event, after the given field lines.
func (s *eventStream) send(fields string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return s.write(fmt.Sprintf("%sdata: %s", fields, data))
}

func (s *eventStream) write(event string) error {
	if !s.begun {
		s.begun = true
		s.w.Header().Set("Content-Type", "text/event-stream")
		s.w.Header().Set("Cache-Control", "no-store")
		s.w.Header().Set("X-Accel-Buffering", "no") // or nginx holds the filler back
	}
	control := http.NewResponseController(s.w)
	_ = control.SetWriteDeadline(time.Now().Add(writeTimeout))
	// Over HTTP/2 a deadline ends the stream even while nothing is being written.
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	if _, err := io.WriteString(s.w, event+"\n\n"); err != nil {
		return err
	}
	return control.Flush()
}
