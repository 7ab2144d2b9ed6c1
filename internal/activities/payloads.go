// Package activities holds what a session asks of a worker: its playbook, a tool's
// call with its run_once claim, a verdict, and the steps of an agent.
//
// Each payload has names and statuses in the clear, and seals its values. Histories
// keep these payloads and the activities' names, so both are permanent.
package activities

import (
	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/snapshot"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/playbook"
)

// The names of the activities. A tool's activity has the tool's id.
const (
	NameLoad          = "offstage.LoadPlaybook"
	NameDirector      = "offstage.Director"
	NameAudit         = "offstage.AuditClaims"
	NameSessionExists = "offstage.SessionExists"
)

// ErrorNotStarted is the type of the error from a first attempt that did
// nothing, because its worker has the wrong key. The activity may be dispatched
// afresh, however unsafe the call.
const ErrorNotStarted = "NotStarted"

// Loaded is the result of NameLoad.
type Loaded struct {
	// Error says why no session can start, and Absent that it is because this worker
	// lacks the playbook. Nothing else is set with them.
	Error    string            `json:"error,omitempty"`
	Absent   bool              `json:"absent,omitempty"`
	Snapshot snapshot.Snapshot `json:"snapshot"`
	// Env is the playbook's, with ${VAR} expanded.
	Env seal.Box[[]playbook.EnvVar] `json:"env,omitempty"`
	// Attributes lists the search attributes that the namespace has.
	Attributes []string `json:"attributes,omitempty"`
	// Plain makes each of the session's calls one ordinary activity.
	Plain bool `json:"plain,omitempty"`
	// Quick lists the tools that have been answering this worker quickly.
	Quick []string `json:"quick,omitempty"`
}

// DirectorInput is the argument of NameDirector.
type DirectorInput struct {
	// Model is the playbook's choice, or empty.
	Model  string                  `json:"model,omitempty"`
	Sealed seal.Box[model.Request] `json:"sealed"`
}

// DirectorOutput is the result of NameDirector: a verdict, or why there is none.
type DirectorOutput struct {
	Fault
	Sealed seal.Box[*wire.Verdict] `json:"sealed,omitempty"`
}

// AuditInput is the argument of NameAudit, which answers with a wire.Failure
// for each of Tools that another history of the session has sent.
type AuditInput struct {
	FirstRun string   `json:"first_run"`
	Tools    []string `json:"tools"`
}
