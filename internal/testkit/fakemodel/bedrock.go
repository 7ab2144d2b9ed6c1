package fakemodel

import (
	"encoding/json"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream"
)

// bedrockStream ends the path of a streamed request to Bedrock.
const bedrockStream = "invoke-with-response-stream"

// bedrockEvents sends Anthropic's events in AWS's binary frames.
func bedrockEvents(w http.ResponseWriter) func(event string, data any) {
	w.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
	return func(_ string, data any) {
		var frame eventstream.Message
		frame.Headers.Set(":message-type", eventstream.StringValue("event"))
		frame.Headers.Set(":event-type", eventstream.StringValue("chunk"))
		event, _ := json.Marshal(data)
		frame.Payload, _ = json.Marshal(object{"bytes": event})
		_ = eventstream.NewEncoder().Encode(w, frame)
		_ = http.NewResponseController(w).Flush()
	}
}
