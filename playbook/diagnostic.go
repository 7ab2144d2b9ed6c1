package playbook

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Severity says whether a Diagnostic stops a file from loading.
type Severity string

// The severities.
const (
	SeverityError   Severity = "error"
	SeverityWarning Severity = "warning"
)

// Diagnostic is one mistake in a file. Line and Column count from 1, and
// Column counts characters. Message never quotes an env or header value.
type Diagnostic struct {
	File     string   `json:"file"`
	Line     int      `json:"line"`
	Column   int      `json:"column"`
	Severity Severity `json:"severity"`
	Code     string   `json:"code"`
	Message  string   `json:"message"`
}

// String formats d as "file:line:col: message [code]".
func (d Diagnostic) String() string {
	label := ""
	if d.Severity == SeverityWarning {
		label = "warning: "
	}
	return fmt.Sprintf("%s:%d:%d: %s%s [%s]", d.File, d.Line, d.Column, label, d.Message, d.Code)
}

// Diagnostics is everything found in a file, sorted by position.
type Diagnostics []Diagnostic

// Err returns the errors, one to a line, or nil if there are only warnings.
func (ds Diagnostics) Err() error {
	errs := slices.DeleteFunc(slices.Clone(ds), func(d Diagnostic) bool { return d.Severity != SeverityError })
	if len(errs) > 0 {
		return errors.New(errs.String())
	}
	return nil
}

// String formats the diagnostics one to a line, with no final newline.
func (ds Diagnostics) String() string {
	lines := make([]string, len(ds))
	for i, d := range ds {
		lines[i] = d.String()
	}
	return strings.Join(lines, "\n")
}

// report gathers the diagnostics of one file.
type report struct {
	file   string
	found  Diagnostics
	failed bool
}

func (r *report) errorf(at position, code, format string, args ...any) {
	r.add(SeverityError, at, code, fmt.Sprintf(format, args...))
}

func (r *report) warnf(at position, code, format string, args ...any) {
	r.add(SeverityWarning, at, code, fmt.Sprintf(format, args...))
}

func (r *report) add(severity Severity, at position, code, message string) {
	r.failed = r.failed || severity == SeverityError
	r.found = append(r.found, Diagnostic{r.file, at.line, at.column, severity, code, message})
}

// sorted drops repeats, which arise when aliases share a faulty node.
func (r *report) sorted() Diagnostics {
	slices.SortFunc(r.found, func(a, b Diagnostic) int {
		return cmp.Or(a.Line-b.Line, a.Column-b.Column, cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(r.found)
}

// quote shows the author's text in a message: on one line, and cut if long.
func quote[S ~string](s S) string {
	if start := fmt.Sprintf("%.80s", string(s)); len(start) < len(s) {
		return strconv.Quote(start + "…")
	}
	return strconv.Quote(string(s))
}

// either joins choices as "a, b or c".
func either(choices []string) string {
	last := len(choices) - 1
	if last < 1 {
		return strings.Join(choices, "")
	}
	return strings.Join(choices[:last], ", ") + " or " + choices[last]
}
