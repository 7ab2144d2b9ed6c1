package plugin

import (
	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/playbook"
)

// Question is a request for a node's model.
type Question struct {
	Node    string          `json:"node"`
	Model   *playbook.Model `json:"model,omitempty"`
	Request model.Request   `json:"request"`
	// Root means that the caller waits for this answer, so an empty one is a failure.
	Root bool `json:"root,omitempty"`
	// Stream, if set, names the question, and asks for the answer's Words as they settle.
	Stream string `json:"stream,omitempty"`
}

// Answer is a model's response, and which model gave it, if that has a String method.
type Answer struct {
	Model    string         `json:"model,omitempty"`
	Response model.Response `json:"response"`
	// Misfits says, by the index of a call, why its arguments do not fit its tool's
	// schema. It is recorded with the answer, so a replay needs no validator.
	Misfits map[int]string `json:"misfits,omitempty"`
	// Released is what the caller was given of the answer before it was whole. The
	// session fills it in, also if there is no answer, or a second try gave another.
	Released string `json:"-"`
}
