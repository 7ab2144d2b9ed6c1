package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/google/uuid"
	"github.com/spf13/pflag"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/typed"
)

// inputFlags spell out an input.
type inputFlags struct {
	// fields are the flags that INPUT takes the place of.
	fields           *pflag.FlagSet
	in               wire.Input
	verdict, payload string
	slots            *slotFlags
}

func addInputFlags(set *pflag.FlagSet) *inputFlags {
	f := &inputFlags{fields: pflag.NewFlagSet("input", pflag.ContinueOnError)}
	f.fields.StringVar((*string)(&f.in.Kind), "kind", "", "the input's kind (default utterance with --text, and slots with --slot)")
	f.fields.StringVar(&f.in.Text, "text", "", "what was said")
	f.fields.StringVar(&f.in.Language, "language", "", "the language that it was said in")
	f.fields.StringVar(&f.verdict, "verdict", "", "the utterance's verdict as `JSON`, in place of the Director's")
	f.fields.StringVar(&f.in.Name, "name", "", "the webhook's or timer's name, or the approval's id")
	f.fields.StringVar(&f.payload, "payload", "", "the webhook's or timer's payload as `JSON`")
	f.fields.BoolVar(&f.in.Provisional, "provisional", false, "write the slots unconfirmed")
	f.slots = addSlotFlags(f.fields)
	set.AddFlagSet(f.fields)
	set.StringVar(&f.in.ID, "id", "", "the input's id (default a random one)")
	return f
}

// build returns a valid input with an id, from the argument if there is one and else from the flags.
func (f *inputFlags) build(arg []string, stdin io.Reader) (in wire.Input, err error) {
	spelled := false
	f.fields.VisitAll(func(flag *pflag.Flag) { spelled = spelled || flag.Changed })
	switch {
	case spelled == (len(arg) > 0):
		return in, errors.New("give the input either as JSON or with flags such as --text and --kind")
	case spelled:
		in, err = f.fromFlags()
	case arg[0] == "-":
		in, err = readInput(stdin)
	default:
		in, err = parseTyped([]byte(arg[0]))
	}
	if in.ID = cmp.Or(f.in.ID, in.ID, uuid.NewString()); err == nil {
		err = in.Validate()
	}
	if err == nil && in.Verdict != nil {
		err = in.Verdict.Err()
	}
	if err != nil {
		return in, fmt.Errorf("bad input: %w", err)
	}
	return in, nil
}

func readInput(r io.Reader) (wire.Input, error) {
	data, err := io.ReadAll(io.LimitReader(r, wire.MaxInputBytes+1))
	if err != nil {
		return wire.Input{}, err
	}
	if len(data) > wire.MaxInputBytes {
		return wire.Input{}, fmt.Errorf("the input is over the limit of %d KiB", wire.MaxInputBytes>>10)
	}
	return parseTyped(data)
}

// parseTyped is wire.ParseInput for what a person typed, where an unknown key is a slip.
func parseTyped(data []byte) (wire.Input, error) {
	if err := typed.CheckInput(data); err != nil {
		return wire.Input{}, err
	}
	return wire.ParseInput(data)
}

func (f *inputFlags) fromFlags() (in wire.Input, err error) {
	in = f.in
	if in.Slots, err = f.slots.values(); err != nil {
		return in, err
	}
	if f.fields.Changed("verdict") {
		if err := typed.CheckVerdict([]byte(f.verdict)); err != nil {
			return in, err
		}
		if in.Verdict, err = wire.ParseVerdict(f.verdict); err != nil {
			return in, err
		}
	}
	if f.fields.Changed("payload") {
		if err := json.Unmarshal([]byte(f.payload), &in.Payload); err != nil {
			return in, fmt.Errorf("--payload is not JSON: %w", err)
		}
	}
	spoken := f.fields.Changed("text") || in.Verdict != nil
	switch {
	case len(in.Slots) > 0 && (spoken || cmp.Or(in.Kind, wire.KindSlots) != wire.KindSlots):
		return in, errors.New("--slot and --slots make an input of their own; an utterance's slots go in its --verdict")
	case len(in.Slots) > 0:
		in.Kind = wire.KindSlots
	case spoken:
		in.Kind = cmp.Or(in.Kind, wire.KindUtterance)
	}
	return in, nil
}

// slotFlags give slots as text, one at a time, or as JSON.
type slotFlags struct {
	pairs  []string
	object string
}

func addSlotFlags(set *pflag.FlagSet) *slotFlags {
	f := new(slotFlags)
	set.StringArrayVar(&f.pairs, "slot", nil, "a slot with a text value, as `NAME=TEXT`; may be repeated")
	set.StringVar(&f.object, "slots", "", "slots of any type, as a `JSON` object")
	return f
}

func (f *slotFlags) values() (wire.Values, error) {
	slots := wire.Values{}
	if f.object != "" && json.Unmarshal([]byte(f.object), &slots) != nil {
		return nil, usagef(`--slots must be a JSON object, such as {"party": 4}`)
	}
	for _, pair := range f.pairs {
		name, text, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			return nil, usagef("--slot must be NAME=TEXT")
		}
		slots[name] = text
	}
	return slots, nil
}
