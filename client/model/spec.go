package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// The providers that a Spec may name.
const (
	Anthropic = "anthropic"
	Azure     = "azure"
	Bedrock   = "bedrock"
	Cerebras  = "cerebras"
	Gemini    = "gemini"
	Groq      = "groq"
	Ollama    = "ollama"
	// OpenAI is also any server with a compatible API.
	OpenAI     = "openai"
	OpenRouter = "openrouter"
	Together   = "together"
)

// Providers lists them all.
func Providers() []string {
	return []string{Anthropic, Azure, Bedrock, Cerebras, Gemini, Groq, Ollama, OpenAI, OpenRouter, Together}
}

// liteLLMNames are how SuperDialog's files spell two of them.
var liteLLMNames = map[string]string{"together_ai": Together, "ollama_chat": Ollama}

// Spec names a hosted model.
type Spec struct {
	Provider string `json:"provider"`
	Name     string `json:"name"`
	// Region is for Bedrock. Empty leaves it to the AWS configuration.
	Region string `json:"region,omitempty"`
	// Effort, if set, replaces that of every Request.
	Effort Effort `json:"effort,omitempty"`
}

const effortOption = "effort="

// ParseSpec reads PROVIDER/NAME, or PROVIDER/NAME?effort=LEVEL. The name may hold slashes.
func ParseSpec(text string) (Spec, error) {
	text, option, hasOption := strings.Cut(strings.TrimSpace(text), "?")
	effort, isEffort := strings.CutPrefix(option, effortOption)
	if hasOption && (!isEffort || effort == "") {
		return Spec{}, fmt.Errorf("only ?%sLEVEL may follow the model %q", effortOption, text)
	}
	provider, name, _ := strings.Cut(text, "/")
	spec := Spec{Provider: cmp.Or(liteLLMNames[provider], provider), Name: name, Effort: Effort(effort)}
	if err := spec.Validate(); err != nil {
		return Spec{}, err
	}
	return spec, nil
}

// Validate reports an unknown provider or effort, or a missing name.
func (s Spec) Validate() error {
	if s.Name == "" || !slices.Contains(Providers(), s.Provider) {
		return fmt.Errorf("the model %q is not PROVIDER/NAME with one of these providers: %s",
			strings.TrimSuffix(s.String(), "/"), strings.Join(Providers(), ", "))
	}
	if s.Effort != "" && !slices.Contains(Efforts(), s.Effort) {
		return fmt.Errorf("the effort of %s is %q, and not one of %v", s, s.Effort, Efforts())
	}
	return nil
}

// String gives PROVIDER/NAME.
func (s Spec) String() string { return s.Provider + "/" + s.Name }
