package playbook

import (
	"cmp"
	"strings"

	"github.com/offstage/offstage/client/model"
)

// models holds the Talker's model and the Director's, as model.ParseChoice reads them.
type models struct{ talker, director string }

// modelFields reads the llm block, which wins over the models in guidelines.
func modelFields(f *fields, g *Guidelines) {
	var m *models
	optional(f, "llm", &m, llmShape, "The models to use unless the command line names others.")
	if m != nil {
		g.TalkerModel, g.DirectorModel = m.talker, cmp.Or(m.director, m.talker)
	}
}

var llmShape = object(`"llm"`, func(f *fields, m *models) {
	modelAndFallback(f, &m.talker)
	optional(f, "director", &m.director, byValue(object(`"director"`, modelAndFallback)), "A different model for the Director.")
})

func modelAndFallback(f *fields, name *string) {
	var fallback string
	modelName(f, name)
	optional(f, "fallback", &fallback, byValue(object(`"fallback"`, modelName)), "The model to ask if this one fails or is slow to begin.")
	if fallback != "" {
		*name += "," + fallback
	}
}

func modelName(f *fields, name *string) {
	var spec model.Spec
	required(f, "provider", &spec.Provider, providerShape, "Who serves the model, such as openai or anthropic.")
	required(f, "model", &spec.Name, identifier, "The provider's name for the model.")
	optional(f, "reasoning_effort", &spec.Effort, choice(model.Efforts()...), "How hard it reasons. The default is the least that it takes.")
	*name = model.Choice{spec}.String()
}

var (
	providerShape = refine(identifier, func(l *loader, n *node, name string) (string, bool) {
		spec, err := model.ParseSpec(strings.ToLower(name) + "/any")
		if err != nil {
			l.errorf(n.position, "value", "unknown provider %s; write one of %s, or openai with OPENAI_BASE_URL for any compatible server",
				quote(name), strings.Join(model.Providers(), ", "))
		}
		return spec.Provider, err == nil
	})

	modelChoice = inspect(text, func(l *loader, n *node, text string) {
		if _, err := model.ParseChoice(text); err != nil && text != "" {
			l.errorf(n.position, "value", "%v", err)
		}
	})
)
