package scenario

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/offstage/offstage/internal/cli/printer"
	"github.com/offstage/offstage/internal/lang"
)

// oneLine is the most JSON that is written on one line.
const oneLine = 110

// writeYAML writes a scenario under some lines of comment.
func writeYAML(doc *lang.Dict, about []string) (string, error) {
	var out strings.Builder
	for _, text := range about {
		out.WriteString("# " + printer.Escape(text) + "\n")
	}
	for key, value := range doc.All() {
		part := yamlNode(lang.NewDict().Set(key, value))
		if part.Style = 0; slices.Contains([]string{"model", "tools", "inputs", "expect", "snapshot"}, key) {
			part.Content[1].Style = 0
			out.WriteString("\n")
		}
		if key == "snapshot" {
			part.HeadComment = `The playbook as the call ran it. To test your own copy, put "file: PATH" in its place.`
			part.Content[1].Content[3].Style = yaml.LiteralStyle
		}
		enc := yaml.NewEncoder(&out)
		enc.SetIndent(2)
		if err := enc.Encode(part); err != nil {
			return "", err
		}
		if err := enc.Close(); err != nil {
			return "", err
		}
	}
	return out.String(), nil
}

var (
	word = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)
	// Some YAML readers take these for something other than text.
	reserved = []string{"true", "false", "null", "yes", "no", "on", "off", "y", "n"}
)

func yamlNode(v lang.Value) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Value: string(lang.AppendJSON(nil, v))}
	switch v := v.(type) {
	case string:
		if n.Value = v; !word.MatchString(v) || slices.Contains(reserved, strings.ToLower(v)) {
			n.Style = yaml.DoubleQuotedStyle
		}
		return n
	case []lang.Value:
		n.Kind = yaml.SequenceNode
		for _, item := range v {
			n.Content = append(n.Content, yamlNode(item))
		}
	case *lang.Dict:
		n.Kind = yaml.MappingNode
		for key, item := range v.All() {
			n.Content = append(n.Content, yamlNode(key), yamlNode(item))
		}
	default:
		return n
	}
	if len(n.Value) <= oneLine {
		n.Style = yaml.FlowStyle
	}
	n.Value = ""
	return n
}
