// Package paced is what every contestant meets when a caller's wait is timed: a scripted
// caller, a model and a backend that take a set time, and the record of what happened when.
package paced

import (
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// Restaurant is the built-in call, and the example of a script's format.
//
//go:embed restaurant.yaml
var Restaurant string

// Script is one call, as written under a playbook's x-script key.
type Script struct {
	Name     string `json:"name"`
	Persona  string `json:"persona"`
	Greeting string `json:"greeting"`
	Turns    []Turn `json:"turns"`
	// LastTask is what is left to do after the last step.
	LastTask string `json:"last_task" yaml:"last_task"`

	playbook string
}

// Turn is what the caller says, and what a model that makes no mistake does about it.
type Turn struct {
	Kind   string `json:"kind"`
	Caller string `json:"caller"`
	// ClearAt is the words with which the caller's intent becomes clear.
	ClearAt string `json:"-" yaml:"clear_at"`
	// Values are in the order said, and a later one replaces an earlier of its name.
	Values []Value `json:"-"`
	// Step is nil if the turn moves nothing.
	Step *Step `json:"step"`
	// Reply is the same whether it is a fixed line or the model's words. The model
	// can word it only if its request holds Given.
	Reply string `json:"reply"`
	Given string `json:"-"`
	// Speech is worked out from Caller.
	Speech []Sound `json:"speech" yaml:"-"`
}

// Value is one that the model knows once it has the words At.
type Value struct {
	Name  string
	Value any
	At    string
}

// Step is the stage of the call that a turn completes: by the rule that leads To, or by a call of Function.
type Step struct {
	Task       string      `json:"task"`
	To         string      `json:"-"`
	Function   string      `json:"function"`
	When       string      `json:"when"`
	Parameters []Parameter `json:"parameters,omitempty"`
	// Requests are made one after another.
	Requests []Request `json:"requests,omitempty"`
}

// Parameter is one of a function's.
type Parameter struct {
	Name        string `json:"name"`
	Type        string `json:"type"`
	Description string `json:"description"`
}

// Request is one that the backend expects.
type Request struct {
	Method string         `json:"method"`
	Path   string         `json:"path"`
	Answer map[string]any `json:"-"`
}

// Sound is one thing that a voice loop learns of a turn, At seconds after it began.
type Sound struct {
	At float64 `json:"at"`
	// Kind is Interim, Quiet, Predicted or Final.
	Kind string `json:"kind"`
	Text string `json:"text"`
}

// The caller's pace, and how far the recogniser is behind.
const (
	wordTime   = 300 * time.Millisecond
	interimLag = 200 * time.Millisecond
	finalLag   = 300 * time.Millisecond
)

// ParseScript reads a playbook that has an x-script.
func ParseScript(text string) (*Script, error) {
	var file struct {
		Script *Script `yaml:"x-script"`
	}
	if err := yaml.Unmarshal([]byte(text), &file); err != nil {
		return nil, err
	}
	s := file.Script
	if s == nil || len(s.Turns) == 0 {
		return nil, errors.New("the playbook has no x-script with turns")
	}
	s.playbook = text
	var openings []string
	for i := range s.Turns {
		t := &s.Turns[i]
		said := words(t.Caller)
		if len(said) == 0 || slices.Contains(openings, said[0]) {
			return nil, fmt.Errorf("turn %d must begin with a word that no other does, for the model to know it by", i+1)
		}
		if t.Reply == "" || !holds(said, t.ClearAt) || slices.ContainsFunc(t.Values, func(v Value) bool { return !holds(said, v.At) }) {
			return nil, fmt.Errorf("turn %d needs a reply, and its clear_at and each at must be among the caller's words", i+1)
		}
		openings, t.Speech = append(openings, said[0]), speech(t.Caller)
	}
	return s, nil
}

// speech gives an interim transcript for each word, with no capitals or punctuation. With the last word
// the recogniser predicts the final one, exactly: the frameworks' speculation needs that.
func speech(sentence string) []Sound {
	said := words(sentence)
	length := time.Duration(len(said)) * wordTime
	var sounds []Sound
	for i := range len(said) - 1 {
		sounds = append(sounds, Sound{(time.Duration(i+1)*wordTime + interimLag).Seconds(), Interim, strings.Join(said[:i+1], " ")})
	}
	return append(sounds,
		Sound{length.Seconds(), Quiet, ""}, Sound{(length + interimLag).Seconds(), Predicted, sentence}, Sound{(length + finalLag).Seconds(), Final, sentence})
}

var (
	fixedLine = regexp.MustCompile(`(?m)^.*# fixed\n`)
	word      = regexp.MustCompile(`[\p{L}\p{N}']+`)
)

func words(text string) []string { return word.FindAllString(strings.ToLower(text), -1) }

func holds(said []string, phrase string) bool {
	return strings.Contains(" "+strings.Join(said, " ")+" ", " "+strings.Join(words(phrase), " ")+" ")
}

// Instructions is the whole call as one prompt, for a model that has every function at once.
func (s *Script) Instructions() string {
	text := s.Persona + "\n\nYour words are spoken aloud, so use one or two short sentences. Take these steps in order:"
	for _, t := range s.Turns {
		if t.Step != nil {
			text += fmt.Sprintf("\n- %s Then call %s.", t.Step.Task, t.Step.Function)
		}
	}
	return text + "\n- " + s.LastTask
}

// Schema is the JSON Schema of the function's arguments.
func (s *Step) Schema() map[string]any {
	properties, required := map[string]any{}, []string{}
	for _, p := range s.Parameters {
		properties[p.Name], required = map[string]string{"type": p.Type, "description": p.Description}, append(required, p.Name)
	}
	return map[string]any{"type": "object", "properties": properties, "required": required}
}
