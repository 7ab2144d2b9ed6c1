package gateway_test

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/stretchr/testify/require"
)

// call is a voice platform's side of a call: its history, and OpenAI's own client.
type call struct {
	*rig
	history []openai.ChatCompletionMessageParamUnion
	replica int
	// options say which call this is.
	options []option.RequestOption
}

func (r *rig) call() call {
	return call{rig: r, options: []option.RequestOption{option.WithHeader("X-Session-Id", r.id)}}
}

// atConfirm returns a call that has reached the hard checkpoint before the booking.
func (r *rig) atConfirm() call {
	c := r.call()
	c = c.played(c.must()).turn("I need a repair")
	require.Equal(r.t, "shop.confirm", r.untilIdle().Checkpoint)
	return c
}

// says and played return the call with one more message in its history.
func (c call) says(text string) call {
	c.history = append(slices.Clip(c.history), openai.UserMessage(text))
	return c
}

func (c call) played(text string) call {
	c.history = append(slices.Clip(c.history), openai.AssistantMessage(text))
	return c
}

// turn plays one whole turn, on the other replica from the last.
func (c call) turn(text string) call {
	c = c.says(text)
	c.replica = 1 - c.replica
	return c.played(c.must())
}

func (c call) service() (*openai.ChatCompletionService, openai.ChatCompletionNewParams) {
	service := openai.NewChatCompletionService(append(slices.Clip(c.options), option.WithBaseURL(c.replicas[c.replica]+"/v1"), option.WithMaxRetries(0))...)
	system := []openai.ChatCompletionMessageParamUnion{openai.DeveloperMessage("The platform's own prompt.")}
	return &service, openai.ChatCompletionNewParams{Model: "shop", Messages: append(system, c.history...)}
}

// request is a streamed request in flight.
type request struct {
	pieces chan string
	err    error
	hangUp context.CancelFunc
}

func (c call) send() *request {
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	req := &request{pieces: make(chan string, 1000), hangUp: cancel}
	go func() {
		defer close(req.pieces)
		service, params := c.service()
		stream := service.NewStreaming(ctx, params)
		defer stream.Close()
		for stream.Next() {
			if choices := stream.Current().Choices; len(choices) > 0 && choices[0].Delta.Content != "" {
				req.pieces <- choices[0].Delta.Content
			}
		}
		req.err = stream.Err()
	}()
	return req
}

// rest returns the text yet to be read, without fillers, which depend on timing.
func (req *request) rest() (string, error) {
	defer req.hangUp()
	var text string
	for piece := range req.pieces {
		if piece = strings.TrimSuffix(piece, "<flush />"); !slices.Contains([]string{filler, "One moment."}, strings.TrimSpace(piece)) {
			text += piece
		} else {
			text += " "
		}
	}
	return strings.Join(strings.Fields(text), " "), req.err
}

func (c call) finish(req *request) string {
	c.t.Helper()
	text, err := req.rest()
	require.NoError(c.t, err)
	return text
}

func (c call) must() string {
	c.t.Helper()
	return c.finish(c.send())
}

// whole returns the reply to a request that is not streamed.
func (c call) whole() string {
	c.t.Helper()
	service, params := c.service()
	completion, err := service.New(c.t.Context(), params)
	require.NoError(c.t, err)
	require.Equal(c.t, "stop", completion.Choices[0].FinishReason)
	return completion.Choices[0].Message.Content
}

// refused returns the error that the request is answered with.
func (c call) refused() *openai.Error {
	c.t.Helper()
	service, params := c.service()
	_, err := service.New(c.t.Context(), params)
	refusal, ok := errors.AsType[*openai.Error](err)
	require.True(c.t, ok, "the request was not refused: %v", err)
	return refusal
}
