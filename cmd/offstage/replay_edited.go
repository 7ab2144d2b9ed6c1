package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/offstage/offstage/internal/cli/calls"
	"github.com/offstage/offstage/internal/cli/printer"
	"github.com/offstage/offstage/internal/cli/replay"
	"github.com/offstage/offstage/internal/cli/scenario"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/playbook"
)

// editedReplay is the flags of replay --playbook.
type editedReplay struct {
	connect       *connectFlags
	dataDir, file string
	filter        calls.Filter
	asJSON        bool
}

// compared is what came of one call of many.
type compared struct {
	scenario.Comparison
	// Error says why it could not be played.
	Error string `json:"error,omitempty"`
}

func (a *app) replayEdited(ctx context.Context, o editedReplay, args []string) error {
	if len(args) > 0 && o.filter != (calls.Filter{}) {
		return usagef("give an ID or a filter, not both")
	}
	if err := checkFilter(o.filter); err != nil {
		return err
	}
	edited, err := a.loadFile(o.file, playbook.Load)
	if err != nil {
		return err
	}
	keys, err := a.replayKeys(o.dataDir)
	if err != nil {
		return err
	}
	if len(args) == 0 {
		return a.replayMany(ctx, o, keys, edited)
	}
	runs, err := a.histories(ctx, o.connect, args[0])
	if err != nil {
		return err
	}
	call, err := replay.Record(keys, runs...)
	if err != nil {
		return err
	}
	c, err := scenario.Compare(ctx, call, edited.playbook)
	if err != nil {
		return err
	}
	if !o.asJSON {
		a.printComparison(c)
	}
	return a.conclude(len(c.Changes) == 0, o.asJSON, c)
}

func (a *app) replayMany(ctx context.Context, o editedReplay, keys *seal.Keys, edited file) error {
	var all []compared
	err := a.withSessions(ctx, o.connect, func(r remote) error {
		r.keys, o.filter.Playbook = keys, edited.name
		sessions, err := r.calls().Latest(ctx, o.filter)
		if err != nil {
			return err
		}
		all = make([]compared, len(sessions))
		var group errgroup.Group
		group.SetLimit(runtime.GOMAXPROCS(0) + 1)
		for i, info := range sessions {
			group.Go(func() error {
				call, err := r.calls().Recording(ctx, info.ID)
				if err == nil {
					all[i].Comparison, err = scenario.Compare(ctx, call, edited.playbook)
				}
				if all[i].ID = info.ID; err != nil {
					all[i].Error = err.Error()
				}
				return ctx.Err()
			})
		}
		return group.Wait()
	})
	switch {
	case err != nil:
		return err
	case len(all) == 0:
		return fmt.Errorf("no call of the playbook %q matches; if its sessions know it by another name, give --playbook NAME=FILE", edited.name)
	case !o.asJSON:
		a.printComparisons(all)
	}
	return a.conclude(!slices.ContainsFunc(all, func(c compared) bool { return c.Error != "" || len(c.Changes) > 0 }), o.asJSON, all)
}

func (a *app) printComparison(c scenario.Comparison) {
	p := a.printer()
	for _, change := range c.Changes {
		p.Heading("%s", cmp.Or(change.After, "the opening"))
		for _, line := range change.Was {
			a.printf("  - %s\n", printer.Escape(line))
		}
		for _, line := range change.Now {
			a.printf("  + %s\n", printer.Escape(line))
		}
		p.Gap()
	}
	if len(c.Unanswered) > 0 {
		p.Note("the call has no answer for %s, which so counts as not sent", strings.Join(c.Unanswered, ", "))
	}
	if c.Departure != "" {
		p.Note("even its own playbook does not play it exactly: %s", c.Departure)
	}
	a.printf("%s: %s\n", printer.Escape(c.ID), printer.Escape(verdictOn(c)))
}

// verdictOn says in a few words what an edit does to a call.
func verdictOn(c scenario.Comparison) string {
	ending := func(e scenario.Ending) string {
		text := cmp.Or(string(e.Outcome), "open") + " at " + e.Checkpoint
		if e.Failed {
			text += ", failed"
		}
		return text
	}
	switch {
	case len(c.Changes) == 0:
		return "no difference"
	case c.Was == c.Now:
		return "differs on the way to " + ending(c.Was)
	}
	return "was " + ending(c.Was) + ", and would be " + ending(c.Now)
}

// printComparisons groups calls by what the edit does to them.
func (a *app) printComparisons(all []compared) {
	const examples = 3
	groups, differ := map[string][]string{}, 0
	for _, c := range all {
		verdict := verdictOn(c.Comparison)
		if c.Error != "" {
			verdict = "could not be played: " + c.Error
		} else if len(c.Changes) > 0 {
			differ++
		}
		groups[verdict] = append(groups[verdict], c.ID)
	}
	rows := table{{"CALLS", "WITH THE EDIT", "SUCH AS"}}
	for _, verdict := range slices.SortedFunc(maps.Keys(groups), func(x, y string) int { return cmp.Or(len(groups[y])-len(groups[x]), strings.Compare(x, y)) }) {
		ids := groups[verdict]
		rows.add(fmt.Sprint(len(ids)), verdict, strings.Join(ids[:min(len(ids), examples)], ", "))
	}
	a.printTable(rows)
	a.printf("\n%d of %s would differ. Give an ID to see how, or --json for all.\n", differ, count(len(all), "call"))
}
