package main

import (
	"strings"

	"github.com/spf13/pflag"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/model/provider"
	"github.com/offstage/offstage/client/talker"
)

// modelFlag is a flag that names a model. It is zero if not given.
type modelFlag struct{ spec model.Spec }

func (f *modelFlag) Type() string { return "PROVIDER/NAME" }

func (f *modelFlag) String() string { return strings.TrimPrefix(f.spec.String(), "/") }

func (f *modelFlag) Set(text string) (err error) {
	// An empty value is as good as none, so that it can come from a variable.
	if f.spec = (model.Spec{}); text != "" {
		f.spec, err = model.ParseSpec(text)
	}
	return err
}

// open returns nil if the flag was not given.
func (f modelFlag) open() (model.Model, error) {
	if f == (modelFlag{}) {
		return nil, nil
	}
	return provider.Open(f.spec)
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
