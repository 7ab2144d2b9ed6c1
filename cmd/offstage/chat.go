package main

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/offstage/offstage/client/talker"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/devserver"
	"github.com/offstage/offstage/internal/cli/scenario"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/worker"
)

// hangUpTimeout bounds the end input, which waits behind any running tool.
const hangUpTimeout = 2 * time.Second

type chatFlags struct {
	connect   *connectFlags
	worker    *workerFlags
	talker    modelFlag
	id, uiURL string
	stay      bool
	noWorker  bool
}

func (a *app) chatCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "chat FILE",
		Short: "Talk to a playbook or an agent file in the terminal",
		Long: `Talk to a playbook or an agent file, and see the tools, slots and moves of each turn.

Each line is the caller's words. A line that starts with { is an input as JSON,
which can be a webhook, a silence, or words with a verdict that need no model.
Ctrl-D hangs up.

Temporal runs in this process unless --address or --profile names a cluster.

A file that needs Go functions, as most agent files do, runs on your own worker:
start that, and give --no-worker.`,
		Example: "  offstage chat booking.yaml --model openai/NAME",
		Args:    takes(1, 1),
	}
	set := cmd.Flags()
	f := chatFlags{connect: addConnectFlags(set), worker: addWorkerFlags(set)}
	f.worker.callLog = slog.New(slog.DiscardHandler)
	addTalkerFlag(set, &f.talker)
	set.Lookup("task-queue").DefValue = "one of its own"
	set.StringVar(&f.id, "id", "", "the session's id (default a new one)")
	set.StringVar(&f.uiURL, "ui-url", "http://localhost:8233", "the Web UI of the cluster that --address names, for the link")
	addDataFlag(set, &f.connect.dataDir)
	set.BoolVar(&f.stay, "stay", false, "leave the Temporal UI up after the call")
	set.BoolVar(&f.noWorker, "no-worker", false, "leave the session to the cluster's workers, on --task-queue (default \"offstage\")")
	cmd.RunE = untilStopped(func(ctx context.Context, args []string) error { return a.runChat(ctx, args[0], f) })
	return cmd
}

func (a *app) runChat(ctx context.Context, arg string, f chatFlags) error {
	files, err := a.loadFiles([]string{arg})
	if err != nil {
		return err
	}
	// Typed words are final, so there is no revision to wait for.
	talk, err := cmp.Or(f.talker, f.worker.model).talker(talker.Options{Settle: -1})
	if err != nil {
		return err
	}
	id := cmp.Or(f.id, "chat-"+strings.ToLower(rand.Text()[:10]))
	if !f.connect.set.Changed("task-queue") && !f.noWorker {
		f.connect.taskQueue = id // or this worker would be handed a shared cluster's real calls
	}
	var c *cluster
	if f.connect.given() || f.noWorker {
		c, err = a.connect(ctx, f.connect)
	} else if c, err = a.embed(ctx, devserver.Options{UI: true}, f.connect.taskQueue); err == nil {
		f.uiURL = c.server.UIURL()
	}
	if err != nil {
		return err
	}
	defer a.disconnect(c)
	if c.taskQueue == id && c.server == nil {
		defer func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), hangUpTimeout)
			defer cancel()
			_ = scenario.Server{Client: c.temporal, Namespace: c.namespace}.DiscardQueue(ctx, id) // if it stays, it only holds a public key
		}()
	}
	key, err := a.keyFor(ctx, c, c.taskQueue, f.connect.dataDir)
	if err != nil {
		return err
	}
	var w *worker.Worker
	if !f.noWorker {
		if key == "" && c.server == nil && files[0].playbook.HasOncePer() {
			return fmt.Errorf("once_per needs a key that outlasts this call, to tell what has been paid on that cluster: set %s to its workers'", seal.EnvVar)
		}
		key = cmp.Or(key, seal.NewKey())
		if w, err = a.startWorker(c, f.worker, key, files, a.env.LookupEnv); err != nil {
			return err
		}
		defer w.Stop()
	}
	r, err := c.withKey(key)
	if err != nil {
		return err
	}
	if c.server != nil {
		c.server.ServeCodec(r.viewer())
	}
	sessions := r.client

	link := c.link(f.uiURL, id)
	a.printf("ready: this call is at %s\n\n", link)
	opening, err := sessions.Start(ctx, id, files[0].name, nil)
	if err != nil {
		return err
	}
	call := chatCall{Printer: a.printer(), session: sessions.Session(id), talker: talk}
	stdin, isFile := a.stdin.(*os.File)
	err = a.converse(ctx, &call, opening, isFile && term.IsTerminal(int(stdin.Fd())))

	ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), hangUpTimeout)
	defer cancel()
	_, _ = call.session.Send(ending, wire.Input{Kind: wire.KindEnd}) // it may well have ended
	if err == nil && f.stay && w != nil {
		a.printf("\nThe call is still at %s (Ctrl-C stops)\n", link)
		return w.Wait(ctx)
	}
	return err
}

// converse plays a turn for each line of standard input, until it or the call ends.
// typed means that the input is a terminal.
func (a *app) converse(ctx context.Context, call *chatCall, opening wire.Turn, typed bool) error {
	lines, failure := readLines(ctx, a.stdin)
	ended, err := call.finish(ctx, opening, true)
	for !ended && err == nil {
		if typed {
			a.printf("caller  ")
		}
		var line string
		ahead := false
		select {
		case line, ahead = <-lines: // it had been read already
		default:
			select {
			case <-ctx.Done():
				return ctx.Err()
			case err := <-failure:
				return err
			case line = <-lines:
			}
		}
		in := wire.Input{Kind: wire.KindUtterance, Text: line}
		if strings.HasPrefix(line, "{") {
			if in, err = parseTyped([]byte(line)); err != nil && typed {
				a.complain(err)
				err = nil
				continue
			}
		}
		if err != nil || line == "" {
			continue
		}
		if !typed {
			call.Input(in)
		}
		// What was typed before a reply is no answer to it. A piped line waits its turn.
		in.Cut = in.Cut || typed && ahead && in.Kind == wire.KindUtterance
		ended, err = call.play(ctx, in)
	}
	return err
}

// readLines reads in the background, so that a signal need not wait for a line.
// The second channel gives nil at the end of the input.
func readLines(ctx context.Context, r io.Reader) (<-chan string, <-chan error) {
	lines, end := make(chan string), make(chan error, 1)
	go func() {
		scanner := bufio.NewScanner(r)
		scanner.Buffer(nil, wire.MaxInputBytes)
		for scanner.Scan() {
			select {
			case lines <- strings.TrimSpace(scanner.Text()):
			case <-ctx.Done():
				return
			}
		}
		if err := scanner.Err(); err != nil {
			end <- fmt.Errorf("read a line of at most %d KiB: %w", wire.MaxInputBytes>>10, err)
		}
		close(end)
	}()
	return lines, end
}
