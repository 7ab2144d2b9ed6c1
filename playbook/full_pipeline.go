package playbook

import (
	"regexp"
	"slices"
	"strings"
)

// announcement is a line that may also read the event that its handler was given.
var announcement = orBlank(lineIn(&scope{noun: speechScope.noun, roots: append(slices.Clone(speechScope.roots), "event")}))

var pipelineShape = object("a pipeline", func(f *fields, p *Pipeline) {
	required(f, "id", &p.ID, declaration(pipelineNames, SeverityError), "The name that checkpoints and handlers run it by.")
	required(f, "steps", &p.Steps, listOf(byValue(stepShape)), "The tools to call, in order.")
	optional(f, "background", &p.Background, boolean, "The call goes on while it runs. Its results and updates arrive when it ends.")
	optional(f, "say", &p.Say, announcement, "Said at the next pause once it has succeeded in the background or for a handler.")
	optional(f, "say_failed", &p.SayFailed, announcement, "Said at the next pause once it has failed in the background or for a handler.")
})

var stepShape = object("a pipeline step", func(f *fields, s *Step) {
	required(f, "tool", &s.Tool, toolID, "The id of the tool to call.")
	optional(f, "on", &s.On, branchesShape, "What follows each kind of result: ok, failed, unknown, repeat or http_NNN.")
})

var (
	branchKey  = regexp.MustCompile(`^(ok|failed|unknown|repeat|http_[1-5][0-9][0-9])$`)
	statusCode = regexp.MustCompile(`[1-5][0-9][0-9]`)
)

var branchesShape = shape[map[string]Branch]{
	describe: func(c *catalog) schema {
		return schema{
			"type":                 "object",
			"patternProperties":    schema{branchKey.String(): branchShape.describe(c), "^x-": schema{}},
			"additionalProperties": false,
		}
	},
	read: func(l *loader, n *node) (map[string]Branch, bool) {
		if !l.expect(n.kind == mapNode, n, "a mapping (failed: journey.checkpoint)") {
			return nil, false
		}
		branches := map[string]Branch{}
		for _, child := range n.children {
			if strings.HasPrefix(child.key, "x-") {
				continue
			}
			if !branchKey.MatchString(child.key) {
				advice := "expected ok, failed, unknown, repeat or http_NNN"
				if code := statusCode.FindString(child.key); code != "" {
					advice = "did you mean " + quote("http_"+code) + "?"
				}
				l.errorf(child.keyAt, "unknown-key", `unknown key %s in "on"; %s`, quote(child.key), advice)
			}
			branches[child.key], _ = branchShape.read(l, child)
			if child.key == "repeat" && branches[child.key].Retry != nil {
				l.errorf(child.position, "value", `"repeat" must be continue or journey.checkpoint: a retry would get the same answer`)
			}
		}
		return branches, len(branches) > 0
	},
}

var branchShape = byKind(mapNode,
	convert(retryShape, func(r *Retry) Branch { return Branch{Retry: r} }),
	refine(identifier, func(l *loader, n *node, target string) (Branch, bool) {
		switch {
		case strings.EqualFold(target, "continue"):
			return Branch{}, true
		case !strings.Contains(target, ".") && l.suggest(target, l.declared(checkpointNames)) == "":
			l.errorf(n.position, "value", "%s must be continue, journey.checkpoint or {retry: N}, not %s", n.label(), quote(target))
		default:
			l.mention(checkpointNames, target, n.position)
		}
		return Branch{To: Ref(target)}, true
	}))

var retryShape = object("a retry branch", func(f *fields, r *Retry) {
	optional(f, "retry", &r.Times, integer(0, 10), "How many more times to call the tool.")
	optional(f, "on_exhaust", &r.OnExhaust, optionalRef, "Where to go when the retries are spent.")
})

var handlerShape = object("a handler", func(f *fields, h *Handler) {
	required(f, "id", &h.ID, declaration(handlerNames, SeverityWarning), `The name that a tool's "on_expire" knows it by.`)
	required(f, "on", &h.On, matching(`^((webhook|timer)\..+|session\.end)$`, "webhook.NAME, timer.NAME or session.end"), "The event, as webhook.NAME, timer.NAME or session.end.")
	required(f, "pipeline", &h.Pipeline, pipelineID, "The pipeline to run.")
})

const defaultRefreshStatus = 401

var middlewareShape = object(`"middleware"`, func(f *fields, m *Middleware) {
	m.OnStatus = defaultRefreshStatus
	then := "replay"
	optional(f, "on_status", &m.OnStatus, integer(100, 599), "The status that means the credentials are stale.")
	required(f, "refresh_with", &m.RefreshWith, toolID, "The tool that renews the credentials.")
	optional(f, "shared", &m.Shared, boolean, "One refresh serves every session and worker, and its tokens outlive them.")
	optional(f, "then", &then, choice("replay"), "What follows a refresh.")
})
