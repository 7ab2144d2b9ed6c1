package lang

import (
	"embed"
	"fmt"
	"strings"

	"github.com/flosch/pongo2/v6"
)

// A skeleton is a template's blocks as a pongo2 template that holds nothing
// but calls to a renderer, such as {% if test(0) %}{{ run(0) }}{% endif %}.
// The numbers index the slices here. Since no author's text and no data reach
// pongo2, its escaping, its reflection and its file access never come into play.
type skeleton struct {
	blocks *pongo2.Template // nil if there is no if or for, and so at most one run
	runs   [][]*step
	tests  []*node
	loops  []*loop
}

func newSkeleton(body []statement) *skeleton {
	s := &skeleton{}
	var source strings.Builder
	s.write(&source, body)
	if len(s.tests)+len(s.loops) == 0 {
		return s
	}
	// Parsing on a shared set is a data race. pongo2 insists on a loader, which is given no files.
	var err error
	if s.blocks, err = pongo2.NewSet("skeleton", pongo2.NewFSLoader(embed.FS{})).FromString(source.String()); err != nil {
		panic(err)
	}
	return s
}

func (s *skeleton) write(out *strings.Builder, body []statement) {
	inRun := false
	for _, st := range body {
		switch st := st.(type) {
		case *step:
			if !inRun {
				fmt.Fprintf(out, "{{ run(%d) }}", len(s.runs))
				s.runs = append(s.runs, nil)
			}
			s.runs[len(s.runs)-1] = append(s.runs[len(s.runs)-1], st)
		case *condition:
			tag := "if"
			for _, b := range st.branches {
				fmt.Fprintf(out, "{%% %s test(%d) %%}", tag, len(s.tests))
				s.tests, tag = append(s.tests, b.test), "elif"
				s.write(out, b.body)
			}
			out.WriteString("{% else %}")
			s.write(out, st.otherwise)
			out.WriteString("{% endif %}")
		case *loop:
			fmt.Fprintf(out, "{%% for pass in enter(%d) %%}{%% if next() %%}", len(s.loops))
			s.loops = append(s.loops, st)
			s.write(out, st.body)
			out.WriteString("{% endif %}{% empty %}")
			s.write(out, st.otherwise)
			out.WriteString("{% endfor %}{{ leave() }}")
		}
		inRun = is[*step](st)
	}
}

// constant returns the text of a template that has no tags.
func (s *skeleton) constant() (string, bool) {
	if s.blocks != nil || len(s.runs) == 1 && (len(s.runs[0]) > 1 || s.runs[0][0].value != nil) {
		return "", false
	}
	if len(s.runs) == 0 {
		return "", true
	}
	return s.runs[0][0].text, true
}
