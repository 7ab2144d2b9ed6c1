package playbook

import (
	"bytes"
	"regexp"
	"sort"
	"strconv"
	"strings"
)

// maxSearched is the largest file that is parsed again to place a syntax error.
const maxSearched = 256 << 10

var (
	yamlMessage      = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	noBreakColon     = []byte(":\u00a0")
	unquotedTemplate = regexp.MustCompile(`^[\s-]*(?:[^\s"']+:\s+)?(\{[{%])`)
)

// yamlError reports a syntax error. The parser gives no column, and its line
// is often where the enclosing block began, so this looks for the fewest lines
// that fail in the same way.
func (d *document) yamlError(text []byte, err error) {
	parts := yamlMessage.FindStringSubmatch(err.Error())
	problem := parts[2]
	lines := bytes.SplitAfter(text, []byte("\n"))
	reported, _ := strconv.Atoi(parts[1])
	index := min(max(reported, 1), len(lines)) - 1
	if strings.Contains(problem, "exceeded max depth") {
		d.tooDeep(position{index + 1, 1})
		return
	}
	if len(text) <= maxSearched {
		index = sort.Search(len(lines)-1, func(i int) bool {
			_, _, again := parseYAML(bytes.Join(lines[:i+1], nil))
			return again != nil && again.Error() == err.Error()
		})
	}

	line := lines[index]
	start := len(line) - len(bytes.TrimLeft(line, " "))
	switch template := unquotedTemplate.FindSubmatchIndex(line); {
	case strings.HasPrefix(problem, "unknown anchor"): // its name may be a password
		problem = `a value that starts with "*" is an alias, and this one has no anchor; if it is text, put quotes around it`
	case template != nil:
		start, problem = template[2], quoteTemplate
	case bytes.HasPrefix(line[start:], []byte("\t")):
		problem = "this line is indented with a tab; use spaces"
	case bytes.HasPrefix(line[start:], []byte("\u00a0")):
		problem = "this line is indented with no-break spaces; use ordinary ones"
	case bytes.HasPrefix(line, []byte("```")):
		problem = "this is a Markdown code fence; remove it and the one that closes it"
	case bytes.Contains(line, noBreakColon):
		start, problem = bytes.Index(line, noBreakColon)+1, "a no-break space follows this colon; use an ordinary one"
	case index > 0 && bytes.Contains(lines[index-1], noBreakColon):
		problem = "a no-break space follows a colon on the line above; use an ordinary one"
	case strings.HasPrefix(problem, "mapping values are not allowed"):
		problem += `; check the indentation, and put quotes around text that holds ": "`
	case strings.HasPrefix(problem, "did not find expected ','"):
		problem += `; close each bracket, and inside brackets put quotes around text that holds "?", ": " or braces`
	case strings.HasPrefix(problem, "found unexpected end of stream"):
		problem = "a quote on this line is never closed"
	case strings.HasPrefix(problem, "did not find expected key"), strings.HasPrefix(problem, "did not find expected '-'"):
		problem += "; check this line's indentation and quotes"
	}
	d.errorf(position{index + 1, 1}.after(line[:start]), "syntax", "invalid YAML: %s", problem)
}
