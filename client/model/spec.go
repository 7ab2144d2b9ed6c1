package model

import (
	"fmt"
	"slices"
	"strings"
)

// The providers that a Spec may name.
const (
	Anthropic = "anthropic"
	Bedrock   = "bedrock"
	Gemini    = "gemini"
	// OpenAI is also any server with a compatible API.
	OpenAI = "openai"
)

var providers = []string{Anthropic, Bedrock, Gemini, OpenAI}

// Spec names a hosted model.
type Spec struct {
	Provider string `json:"provider"`
	Name     string `json:"name"`
	// Region is for Bedrock. Empty leaves it to the AWS configuration.
	Region string `json:"region,omitempty"`
}

// ParseSpec reads PROVIDER/NAME. The name may hold slashes.
func ParseSpec(text string) (Spec, error) {
	provider, name, _ := strings.Cut(text, "/")
	spec := Spec{Provider: provider, Name: name}
	if err := spec.Validate(); err != nil {
		return Spec{}, err
	}
	return spec, nil
}

// Validate reports an unknown provider or a missing name.
func (s Spec) Validate() error {
	if s.Name == "" || !slices.Contains(providers, s.Provider) {
		return fmt.Errorf("the model %q is not PROVIDER/NAME with one of these providers: %s",
			strings.TrimSuffix(s.String(), "/"), strings.Join(providers, ", "))
	}
	return nil
}

// String gives PROVIDER/NAME.
func (s Spec) String() string { return s.Provider + "/" + s.Name }
