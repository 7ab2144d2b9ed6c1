package main

import (
	"github.com/spf13/pflag"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/model/provider"
	"github.com/offstage/offstage/client/talker"
)

// modelFlag is a flag that names a model, and perhaps its fallback. It is zero if not given.
type modelFlag struct{ text string }

func (f *modelFlag) Type() string { return "PROVIDER/NAME" }

func (f *modelFlag) String() string { return f.text }

func (f *modelFlag) Set(text string) (err error) {
	// An empty value is as good as none, so that it can come from a variable.
	if f.text = text; text != "" {
		_, err = model.ParseChoice(text)
	}
	return err
}

// open returns nil if the flag was not given.
func (f modelFlag) open() (model.Model, error) {
	if f.text == "" {
		return nil, nil
	}
	choice, _ := model.ParseChoice(f.text) // Set has checked it
	if err := choice.Check(provider.Open); err != nil {
		return nil, err
	}
	return choice.Open(provider.Open)
}

func addTalkerFlag(set *pflag.FlagSet, into *modelFlag) {
	set.Var(into, "talker-model", "the model that words replies (default --model)")
}

// talker returns a Talker with f's model, or else the playbook's.
func (f modelFlag) talker(o talker.Options) (_ *talker.Talker, err error) {
	if o.Model, err = f.open(); err != nil {
		return nil, err
	}
	o.Open = provider.Open
	return talker.New(o), nil
}
