package provider

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"unicode/utf8"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/packages/param"

	"github.com/offstage/offstage/client/model"
)

// systemParts cuts the system prompt after what is to be cached. Neither part is only white space, which Claude refuses.
func systemParts(req model.Request) (stable, rest string) {
	n := min(max(req.Stable, 0), len(req.System))
	for n > 0 && n < len(req.System) && !utf8.RuneStart(req.System[n]) {
		n--
	}
	stable = strings.TrimSpace(req.System[:n])
	return stable, systemPrompt(req)[len(stable):]
}

// openAICache is what OpenAI's two APIs are told about caching a request.
type openAICache struct {
	// key sends requests with one prefix to the servers that have it.
	key param.Opt[string]
	// parts are those of the system prompt, if a breakpoint is to follow the first.
	parts []string
	// mode is explicit if what follows the breakpoint changes, since a write to the cache is charged for.
	mode string
}

func openAICacheOf(req model.Request, refused features) (cache openAICache) {
	stable, rest := systemParts(req)
	if stable != "" && refused&cacheKey == 0 {
		sum := sha256.Sum256([]byte(stable))
		cache.key = openai.String(hex.EncodeToString(sum[:16]))
	}
	if stable != "" && refused&cacheMarks == 0 {
		if cache.parts = []string{stable}; rest != "" {
			cache.parts, cache.mode = append(cache.parts, rest), "explicit"
		}
	}
	return cache
}
