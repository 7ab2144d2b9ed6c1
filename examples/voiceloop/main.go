// Command voiceloop is a voice loop with the audio left out: each line of
// standard input stands for a transcript, and printing for speech. A line typed
// while the agent is speaking cuts in.
//
// It needs a worker that has the playbook, such as `offstage dev booking.yaml`.
// loop.mjs is the same loop in JavaScript, through the gateway.
package main

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	temporal "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/model/provider"
	"github.com/offstage/offstage/client/talker"
	"github.com/offstage/offstage/client/wire"
)

// wordTime is how long a word takes to say.
const wordTime = 60 * time.Millisecond

func main() {
	address := flag.String("address", "", "Temporal's `HOST:PORT` (default $TEMPORAL_ADDRESS, or localhost:7233)")
	playbook := flag.String("playbook", "booking", "the playbook's `NAME`")
	options := talker.Options{Open: provider.Open}
	flag.Func("model", "the Talker's `PROVIDER/NAME` (default the playbook's)", func(name string) error {
		choice, err := model.ParseChoice(name)
		if err == nil {
			options.Model, err = choice.Open(provider.Open)
		}
		return err
	})
	flag.Parse()
	if err := run(context.Background(), *address, *playbook, talker.New(options)); err != nil {
		fmt.Fprintln(os.Stderr, "voiceloop:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, address, playbook string, talk *talker.Talker) error {
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return err
	}
	options.HostPort, options.Logger = cmp.Or(address, options.HostPort), slog.Default()
	connection, err := temporal.Dial(options)
	if err != nil {
		return err
	}
	defer connection.Close()
	sessions, err := client.New(connection, client.Options{})
	if err != nil {
		return err
	}
	call := sessions.Session("call-" + rand.Text())
	starting, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if _, err := sessions.Start(starting, call.ID(), playbook, nil); err != nil {
		return err
	}

	transcripts := listen()
	for heard, listening := "", true; listening; {
		speech, cutIn := context.WithCancel(ctx)
		var result talker.Result
		done := make(chan struct{})
		go func(heard string) {
			defer close(done)
			result, err = answer(speech, talk, call, heard)
		}(heard)

		select {
		case heard, listening = <-transcripts:
			if listening {
				cutIn() // this stops the speech, and never the words that it answers or a tool
			}
			<-done
		case <-done:
			if err == nil && !result.Ended {
				heard, listening = <-transcripts
			}
		}
		cut := speech.Err() != nil
		if cutIn(); !cut && (err != nil || result.Ended) {
			return err
		}
	}
	_, err = call.Signal(ctx, wire.Input{Kind: wire.KindEnd})
	return err
}

// answer replies to the caller's words, or with none gives the opening. Then it
// says what came of the turn, if the reply was over before the turn was.
func answer(ctx context.Context, talk *talker.Talker, call *client.Session, heard string) (result talker.Result, err error) {
	fmt.Print("agent: ")
	defer fmt.Println()
	say := func(piece talker.Piece) error {
		for word := range strings.SplitAfterSeq(piece.Text, " ") {
			fmt.Print(word)
			select {
			case <-time.After(wordTime):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	}
	if heard == "" {
		return talk.Speak(ctx, call, say)
	}
	if result, err = talk.Reply(ctx, call, wire.Input{Text: heard}, say); err != nil || result.Ended || result.Input == "" {
		return result, err
	}
	if _, err := call.Await(ctx, result.Input); err != nil {
		return result, err
	}
	view, err := call.Speech(ctx)
	if err != nil || !result.Held && !view.Owes() {
		return result, err
	}
	fmt.Print(" ")
	return talk.Speak(ctx, call, say)
}

// listen stands in for speech recognition.
func listen() <-chan string {
	transcripts := make(chan string)
	go func() {
		defer close(transcripts)
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			if text := strings.TrimSpace(lines.Text()); text != "" {
				transcripts <- text
			}
		}
	}()
	return transcripts
}
