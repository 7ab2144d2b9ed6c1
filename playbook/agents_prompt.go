package playbook

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// PromptStub is the text of a prompt file that has yet to be written. An agent
// file does not load while one of its prompts holds it.
const PromptStub = "<!-- STUB: fill in this prompt -->"

// maxPromptSize bounds one prompt file, which every model call of its node
// carries. maxFileSize bounds the prompts of all nodes together.
const maxPromptSize = 256 << 10

// LoadDraft is Load for an agent file whose prompt files may be missing or
// stubs. The Playbook says which files it needs, but is not fit to run.
func LoadDraft(path string) (*Playbook, Diagnostics) { return load(path, true, (*document).open) }

// PromptPath returns where to find a prompt file that the agent file at path names.
func PromptPath(path, file string) string {
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(filepath.Dir(path), file)
}

type promptFiles struct {
	system, orchestrator string
	// alone means that the built-in rules are not added to them.
	alone bool
}

// systemOr returns the first part of a node's system message.
func (p promptFiles) systemOr(description string) []Prompt {
	if p.system == "" {
		return []Prompt{{Text: description}}
	}
	return []Prompt{{File: p.system}}
}

var agentPromptsShape = object("an agent's prompts", promptFields)

var orchestratorPromptsShape = object("an orchestrator's prompts", func(f *fields, p *promptFiles) {
	promptFields(f, p)
	required(f, "orchestrator", &p.orchestrator, identifier, "The file that says how to choose among its children.")
})

func promptFields(f *fields, p *promptFiles) {
	optional(f, "system", &p.system, orBlank(identifier), "The file that holds its system prompt.")
	withDefault := true
	optional(f, "extra_default", &withDefault, boolean, "Add built-in rules that keep it to its job.")
	p.alone = !withDefault
	f.ignored("user")
	f.noEffect("among prompts: the caller's message is sent as it is", "user")
}

// readPrompts puts each file's text in its Prompt, so that a snapshot needs no file.
func (l *loader) readPrompts(nodes []*Node) {
	total := 0
	for _, n := range nodes {
		for i := range n.Prompts {
			prompt, at := &n.Prompts[i], l.origin[n].find("description")
			if prompt.File != "" {
				at = l.origin[n].find("prompts", []string{"system", "orchestrator"}[i])
				prompt.Text = l.readPrompt(prompt.File, at)
			}
			if total += len(prompt.Text); total > maxFileSize {
				l.errorf(at, "too-large", "the prompts are larger than %d MiB in all", maxFileSize>>20)
				return
			}
			l.checkVariables(n, prompt.Text, at)
		}
	}
}

func (l *loader) readPrompt(file string, at position) string {
	data, err := readFile(PromptPath(l.file, file))
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	missing := errors.Is(err, fs.ErrNotExist)
	switch {
	case missing && l.draft:
	case missing:
		l.errorf(at, "missing-prompt", "there is no file %s; `offstage generate` makes a stub for it", quote(file))
	case err != nil:
		l.errorf(at, "unreadable", "cannot read %s: %v", quote(file), err)
	case len(data) > maxPromptSize:
		l.errorf(at, "too-large", "%s is larger than %d KiB", quote(file), maxPromptSize>>10)
	case firstNonText(data) >= 0:
		l.errorf(at, "encoding", "%s is not UTF-8 text; save it as UTF-8", quote(file))
	case strings.Contains(string(data), PromptStub) && !l.draft:
		l.errorf(at, "stub", "%s is still a stub; write the prompt in place of its STUB line", quote(file))
	default:
		return strings.TrimSpace(string(data))
	}
	return ""
}

func (l *loader) checkVariables(n *Node, text string, at position) {
	for _, m := range promptVariable.FindAllStringSubmatch(text, -1) {
		if !slices.ContainsFunc(n.Resolvers, func(r Resolver) bool { return r.ID == m[1] }) {
			l.warnf(at, "never-written", `this prompt has the variable %s, which is not under the "resolvers" of %s, so the model sees it as typed`, quote(m[1]), quote(n.ID))
		}
	}
}
