// Package provider implements model.Model on the official OpenAI and Anthropic
// SDKs. The first also serves Gemini and any compatible server, and the second
// Amazon Bedrock.
package provider

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"sync"
	"time"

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
	key := openKey{spec, Endpoint{os.Getenv(p.baseURL), cmp.Or(os.Getenv(p.key), os.Getenv(p.otherKey))}}
	if m, ok := opened.Load(key); ok {
		return m.(model.Model), nil
	}
	m, err := New(spec, key.endpoint)
	if err != nil {
		return nil, err
	}
	first, _ := opened.LoadOrStore(key, m)
	return first.(model.Model), nil
}

type openKey struct {
	spec     model.Spec
	endpoint Endpoint
}

var opened sync.Map

// providers has each one's API, and the variables that give its Endpoint.
var providers = map[string]struct {
	newAPI                 func(model.Spec, Endpoint) (api, error)
	baseURL, key, otherKey string
}{
	model.OpenAI:    {newOpenAI, "OPENAI_BASE_URL", "OPENAI_API_KEY", ""},
	model.Gemini:    {newGemini, "GEMINI_BASE_URL", "GEMINI_API_KEY", "GOOGLE_API_KEY"},
	model.Anthropic: {newAnthropic, "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", ""},
	model.Bedrock:   {newBedrock, "ANTHROPIC_BEDROCK_BASE_URL", "AWS_BEARER_TOKEN_BEDROCK", ""},
}

// New returns the model that spec names, at the given endpoint. Keep it, since
// it remembers what its server refuses.
func New(spec model.Spec, at Endpoint) (model.Model, error) {
	if err := spec.Validate(); err != nil {
		return nil, err
	}
	speaks, err := providers[spec.Provider].newAPI(spec, at)
	if err != nil {
		return nil, fmt.Errorf("model %s: %w", spec, err)
	}
	return &hosted{spec: spec, api: speaks}, nil
}

// api is one wire protocol. It makes a single attempt, leaves out the refused
// features, and reports an answer with an error status as an *Error.
type api interface {
	generate(ctx context.Context, req model.Request, refused features, onText func(string)) (model.Response, error)
}

// pool is shared by all models. Go's default keeps two idle connections to a
// host, which would put a handshake in front of most replies on a busy gateway.
var pool = &http.Client{Transport: &http.Transport{
	Proxy:               http.ProxyFromEnvironment,
	ForceAttemptHTTP2:   true,
	MaxIdleConnsPerHost: 256,
	IdleConnTimeout:     90 * time.Second,
	TLSHandshakeTimeout: 10 * time.Second,
}}
