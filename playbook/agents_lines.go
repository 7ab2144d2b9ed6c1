package playbook

// AgentLines are what an agent file says without a model, beside the lines in Policies.
// One that is nil is the built-in line of the call's language.
type AgentLines struct {
	// Language is the call's until its host gives another.
	Language string    `json:"language,omitempty"`
	Greeting *Template `json:"greeting,omitempty"`
	Approval *Template `json:"approval,omitempty"`
	Failure  *Template `json:"failure,omitempty"`
	Refusal  *Template `json:"refusal,omitempty"`
}

// agentSpeech is the block "speech".
type agentSpeech struct {
	AgentLines
	policies Policies
}

var (
	agentLine    = lineIn(&scope{noun: "an agent's line", roots: []string{"slots", "session"}})
	approvalLine = lineIn(&scope{noun: "an approval question", roots: []string{"slots", "session", "tool", "args"}})
)

var agentSpeechShape = object(`"speech"`, func(f *fields, s *agentSpeech) {
	s.policies = defaultPolicies()
	optional(f, "language", &s.Language, languageShape, "The language of the built-in lines, unless the call has its own.")
	optional(f, "greeting", &s.Greeting, agentLine, "Opens a call.")
	optional(f, "approval", &s.Approval, approvalLine, "Asks the caller to approve a call of tool with args.")
	optional(f, "failure", &s.Failure, agentLine, "Said when a run gives no answer.")
	optional(f, "refusal", &s.Refusal, agentLine, "Said to a caller whom the access check turns away.")
	waitLines(f, &s.policies, agentLine)
})

// waitLines are the lines that the speech loop says, in either kind of file.
func waitLines(f *fields, p *Policies, line shape[*Template]) {
	optional(f, "filler", &p.Filler, line, "Said while the caller waits for a turn.")
	optional(f, "hold_line", &p.HoldLine, line, "Said when the wait outlasts hold_timeout.")
	optional(f, "apology", &p.Apology, line, "Said when a model fails, to have the caller repeat.")
	optional(f, "goodbye", &p.Goodbye, line, "Said when a call ends with no last words of its own.")
}
