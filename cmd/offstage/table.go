package main

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/offstage/offstage/internal/cli/printer"
)

// table is rows of cells, which may hold anyone's text.
type table [][]string

func (t *table) add(cells ...string) { *t = append(*t, cells) }

// printTable prints t in aligned columns.
func (a *app) printTable(t table) {
	var aligned strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range t {
		for _, cell := range row {
			fmt.Fprint(w, printer.Escape(cell), "\t")
		}
		fmt.Fprintln(w)
	}
	w.Flush()
	for line := range strings.Lines(aligned.String()) {
		fmt.Fprintln(a.stdout, strings.TrimRight(line, " \n"))
	}
}
