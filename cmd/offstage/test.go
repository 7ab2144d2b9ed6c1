package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/replay"
	"github.com/offstage/offstage/internal/cli/scenario"
	"github.com/offstage/offstage/playbook"
	"github.com/offstage/offstage/worker"
)

// testRun plays scenarios, and is what test --json prints.
type testRun struct {
	Passed    int          `json:"passed"`
	Failed    int          `json:"failed"`
	Scenarios []testResult `json:"scenarios"`
	Playbooks []*coverage  `json:"playbooks"`
	// Director is set with --model.
	Director *agreement `json:"director,omitempty"`

	// server is nil for a run in memory.
	server  *scenario.Server
	timeout time.Duration
	verbose bool
}

// agreement counts the verdicts that a model was compared on, and those that it matched.
type agreement struct {
	Judged int `json:"judged"`
	Agreed int `json:"agreed"`

	model model.Model
}

type testResult struct {
	Path        string   `json:"path"`
	Passed      bool     `json:"passed"`
	Differences []string `json:"differences"`
	// Causes lists what may explain the differences.
	Causes []string `json:"causes,omitempty"`
	// Error says why the scenario could not be played.
	Error   string `json:"error,omitempty"`
	Session string `json:"session,omitempty"`
	// Turns is the call, with --verbose.
	Turns []replay.Turn `json:"turns,omitempty"`
}

// coverage is what the scenarios of one playbook file left untried.
type coverage struct {
	Path      string   `json:"path"`
	Unreached []string `json:"unreached"`

	playbook *playbook.Playbook
	events   []wire.Event
}

func (a *app) testCommand() *cobra.Command {
	run := &testRun{Scenarios: []testResult{}, Playbooks: []*coverage{}}
	cmd := &cobra.Command{
		Use:   "test PATH...",
		Short: "Run scenarios: scripted calls against a mock backend",
		Long: `Run scenarios: scripted calls, with no model and a mock backend.

A PATH is a scenario, or a folder to search for them. They run in memory, or with
--temporal through a throwaway server. --address or --profile picks a real one.

With --model, that model also judges each utterance as the Director, and a scenario
fails where the two verdicts would do different things.`,
		Example: "  offstage test examples/booking\n  offstage test --temporal examples/booking",
		Args:    takes(1, -1),
	}
	onTemporal := cmd.Flags().Bool("temporal", false, "run through a Temporal server")
	cmd.Flags().DurationVar(&run.timeout, "timeout", 2*time.Minute, "how long one scenario may take")
	cmd.Flags().BoolVarP(&run.verbose, "verbose", "v", false, "print each call, and all that no scenario reached")
	var director modelFlag
	cmd.Flags().Var(&director, "model", "a Director whose verdicts are compared with each scenario's")
	var dispatch worker.Dispatch
	addDispatchFlag(cmd.Flags(), &dispatch)
	connect, asJSON := addConnectFlags(cmd.Flags()), jsonFlag(cmd)
	cmd.Flags().Lookup("task-queue").Hidden = true // each scenario has one of its own
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		paths, err := scenario.Find(args...)
		if err != nil {
			return fmt.Errorf("find scenarios: %w", err)
		}
		if len(paths) == 0 {
			return fmt.Errorf(`no scenario in %s; one is a YAML or JSON file with "inputs" or "expect"`, strings.Join(args, ", "))
		}
		if m, err := director.open(); err != nil {
			return err
		} else if m != nil {
			run.Director = &agreement{model: m}
		}
		if *onTemporal || connect.given() {
			if run.Director != nil {
				return errors.New("--model compares verdicts in memory; leave out --temporal, --address and --profile")
			}
			c, err := a.connectOrEmbed(ctx, connect)
			if err != nil {
				return err
			}
			defer a.disconnect(c)
			run.server = &scenario.Server{Client: c.temporal, Namespace: c.namespace, Key: a.key(), Plain: dispatch == worker.Plain}
		}
		for _, path := range paths {
			result := run.play(ctx, path)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if !*asJSON {
				a.printTestResult(result, connect.given())
				a.printTurns(result.Turns)
			}
		}
		for _, c := range run.Playbooks {
			c.Unreached = append([]string{}, scenario.Unreached(c.playbook, c.events)...)
		}
		if !*asJSON {
			a.printTestSummary(run)
		}
		return a.conclude(run.Failed == 0, *asJSON, run)
	}
	return cmd
}

func (r *testRun) play(ctx context.Context, path string) testResult {
	result := testResult{Path: path, Differences: []string{}}
	if report, err := r.report(ctx, path); err != nil {
		result.Error = err.Error()
	} else {
		result.Differences = append(result.Differences, report.Differences...)
		result.Passed, result.Session = len(report.Differences) == 0, report.Session
		result.Causes = report.Causes
		if d := r.Director; d != nil {
			d.Judged, d.Agreed = d.Judged+report.Judged, d.Agreed+report.Agreed
		}
		if r.verbose {
			result.Turns = report.Turns
		}
	}
	if result.Passed {
		r.Passed++
	} else {
		r.Failed++
	}
	r.Scenarios = append(r.Scenarios, result)
	return result
}

func (r *testRun) report(ctx context.Context, path string) (report *scenario.Report, err error) {
	s, err := scenario.Load(path)
	if err != nil {
		return nil, err
	}
	if r.Director != nil {
		s.Director = r.Director.model
	}
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	if r.server != nil {
		report, err = s.RunOn(ctx, *r.server)
	} else {
		report, err = s.Run(ctx)
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil, fmt.Errorf("it did not finish within --timeout %v", r.timeout)
	}
	if err == nil && s.Source != s.Path {
		r.cover(s, report.Events)
	}
	return report, err
}

func (r *testRun) cover(s *scenario.Scenario, events []wire.Event) {
	path := filepath.Clean(s.Source)
	i := slices.IndexFunc(r.Playbooks, func(c *coverage) bool { return c.Path == path })
	if i < 0 {
		i, r.Playbooks = len(r.Playbooks), append(r.Playbooks, &coverage{Path: path, playbook: s.Playbook})
	}
	r.Playbooks[i].events = append(r.Playbooks[i].events, events...)
}

// printTestResult names a failed scenario's session if that will outlast the command.
func (a *app) printTestResult(result testResult, kept bool) {
	if result.Passed {
		a.printf("ok    %s\n", result.Path)
		return
	}
	a.printf("FAIL  %s\n", result.Path)
	details := append(slices.Clone(result.Differences), result.Error)
	if len(result.Causes) > 0 {
		details = append(details, "likely causes:\n  "+strings.Join(result.Causes, "\n  "))
	}
	if kept && result.Session != "" {
		details = append(details, "session: "+result.Session)
	}
	for line := range strings.SplitSeq(strings.Join(details, "\n"), "\n") {
		if line != "" {
			a.printf("      %s\n", line)
		}
	}
}

// maxUnreached keeps a large playbook's list from pushing the failures off the screen.
const maxUnreached = 20

func (a *app) printTestSummary(run *testRun) {
	for _, c := range run.Playbooks {
		if len(c.Unreached) == 0 {
			a.printf("\n%s: every checkpoint and branch was reached\n", c.Path)
			continue
		}
		lines := c.Unreached
		if more := len(lines) - maxUnreached; more > 1 && !run.verbose {
			lines = append(slices.Clone(lines[:maxUnreached]), fmt.Sprintf("and %d more, which --verbose lists", more))
		}
		a.printf("\n%s: no scenario reached\n      %s\n", c.Path, strings.Join(lines, "\n      "))
	}
	if d := run.Director; d != nil {
		a.printf("\nthe Director agreed on %d of %d verdicts\n", d.Agreed, d.Judged)
	}
	a.printf("\n%d passed, %d failed\n", run.Passed, run.Failed)
}
