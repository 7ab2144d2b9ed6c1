// Package provider implements model.Model on the official OpenAI and Anthropic
// SDKs. The first also serves every compatible server, and the second Amazon Bedrock.
package provider

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"

	"github.com/offstage/offstage/client/model"
)

// Endpoint says where a model is served. An empty field leaves it to the provider.
type Endpoint struct {
	BaseURL string
	APIKey  string
}

// Open returns the model that spec names, at the endpoint that its provider's
// usual variables give. It calls no one, and is cheap enough to use for every
// request: the same spec gets the same Model.
func Open(spec model.Spec) (model.Model, error) {
	p := providers[spec.Provider]
	key := openKey{spec, Endpoint{firstSet(p.urlVars), firstSet(p.keyVars)}}
	if m, ok := opened.Load(key); ok {
		return m.(model.Model), nil
	}
	m, err := newHosted(spec, key.endpoint)
	if err != nil {
		return nil, err
	}
	m.choice = model.Choice{spec}
	first, _ := opened.LoadOrStore(key, m)
	return first.(model.Model), nil
}

type openKey struct {
	spec     model.Spec
	endpoint Endpoint
}

var opened sync.Map

func firstSet(variables []string) (value string) {
	for _, name := range variables {
		value = cmp.Or(value, os.Getenv(name))
	}
	return value
}

// service is how one provider is reached.
type service struct {
	newAPI func(service, model.Spec, Endpoint) (api, error)
	// urlVars and keyVars give its Endpoint. The first that is set counts.
	urlVars, keyVars []string
	// url is the default base URL, and path is added to one that is only a host.
	url, path string
	// keyless means that it needs no key, even at url.
	keyless bool
}

var providers = map[string]service{
	model.Anthropic: {newAPI: newAnthropic, urlVars: []string{"ANTHROPIC_BASE_URL"}, keyVars: []string{"ANTHROPIC_API_KEY"}},
	model.Bedrock:   {newAPI: newBedrock, urlVars: []string{"ANTHROPIC_BEDROCK_BASE_URL"}, keyVars: []string{"AWS_BEARER_TOKEN_BEDROCK"}},
	model.OpenAI:    {newAPI: newOpenAI, urlVars: []string{"OPENAI_BASE_URL"}, keyVars: []string{"OPENAI_API_KEY"}, url: openAIURL},
	model.Azure: {
		newAPI: newOpenAI, urlVars: []string{"AZURE_OPENAI_ENDPOINT", "AZURE_API_BASE"}, keyVars: []string{"AZURE_OPENAI_API_KEY", "AZURE_API_KEY"},
		path: "/openai/v1",
	},
	model.Cerebras: {
		newAPI: newOpenAI, urlVars: []string{"CEREBRAS_BASE_URL"}, keyVars: []string{"CEREBRAS_API_KEY"},
		url: "https://api.cerebras.ai", path: "/v1",
	},
	model.Gemini: {
		newAPI: newOpenAI, urlVars: []string{"GEMINI_BASE_URL"}, keyVars: []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"},
		url: "https://generativelanguage.googleapis.com/v1beta/openai/",
	},
	model.Groq: {
		newAPI: newOpenAI, urlVars: []string{"GROQ_BASE_URL"}, keyVars: []string{"GROQ_API_KEY"},
		url: "https://api.groq.com", path: "/openai/v1",
	},
	model.Ollama: {
		newAPI: newOpenAI, urlVars: []string{"OLLAMA_BASE_URL", "OLLAMA_API_BASE", "OLLAMA_HOST"}, keyVars: []string{"OLLAMA_API_KEY"},
		url: "http://localhost:11434", path: "/v1", keyless: true,
	},
	model.OpenRouter: {
		newAPI: newOpenAI, urlVars: []string{"OPENROUTER_BASE_URL"}, keyVars: []string{"OPENROUTER_API_KEY"},
		url: "https://openrouter.ai", path: "/api/v1",
	},
	model.Together: {
		newAPI: newOpenAI, urlVars: []string{"TOGETHER_BASE_URL"}, keyVars: []string{"TOGETHER_API_KEY", "TOGETHERAI_API_KEY"},
		url: "https://api.together.xyz", path: "/v1",
	},
}

// baseURL returns where a compatible service is, or says which variable is wanting.
func (s service) baseURL(at Endpoint) (string, error) {
	switch {
	case at.BaseURL == "" && s.url == "":
		return "", fmt.Errorf("set %s and %s", s.urlVars[0], s.keyVars[0])
	case at == (Endpoint{}) && !s.keyless:
		return "", fmt.Errorf("set %s, or %s for a compatible server", s.keyVars[0], s.urlVars[0])
	}
	address := cmp.Or(at.BaseURL, s.url)
	hostOnly := s.keyless && !strings.Contains(address, "://") // as OLLAMA_HOST usually is
	if hostOnly {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return "", fmt.Errorf("%s does not start with http:// or https:// and a host", s.urlVars[0])
	}
	if hostOnly && u.Port() == "" {
		u.Host += s.url[strings.LastIndexByte(s.url, ':'):]
	}
	if strings.Trim(u.Path, "/") == "" {
		u.Path = s.path
	}
	return u.String(), nil
}

// New returns the model that spec names, at the given endpoint. Keep it, since
// it remembers what its server refuses.
func New(spec model.Spec, at Endpoint) (model.Model, error) {
	m, err := newHosted(spec, at)
	if err != nil {
		return nil, err
	}
	return m, nil
}

func newHosted(spec model.Spec, at Endpoint) (*hosted, error) {
	if err := spec.Validate(); err != nil {
		return nil, err
	}
	p := providers[spec.Provider]
	speaks, err := p.newAPI(p, spec, at)
	if err != nil {
		return nil, fmt.Errorf("model %s: %w", spec, err)
	}
	return &hosted{spec: spec, api: speaks}, nil
}

// api is one wire protocol. It makes a single attempt, leaves out the refused
// features, and reports an answer with an error status as an *Error.
type api interface {
	generate(ctx context.Context, req model.Request, refused features, onText func(string)) (model.Response, error)
	warm()
}
