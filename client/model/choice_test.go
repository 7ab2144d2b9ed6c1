package model_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/model"
)

func TestParseChoice(t *testing.T) {
	choice, err := model.ParseChoice("groq/a/b?effort=low, together_ai/c")
	require.NoError(t, err)
	require.Equal(t, model.Choice{{Provider: "groq", Name: "a/b", Effort: "low"}, {Provider: "together", Name: "c"}}, choice)
	require.Equal(t, "groq/a/b?effort=low,together/c", choice.String())
	for text, want := range map[string]string{
		"groq/a?effort=lots": "not one of [none", "groq/a?low": "?effort=LEVEL", "groq/a,acme/b": "acme/b", "groq/a,groq/b,groq/c": "one fallback",
	} {
		_, err := model.ParseChoice(text)
		require.ErrorContains(t, err, want)
	}
}

func says(words string, err error) model.Func {
	return func(_ context.Context, _ model.Request, onText func(string)) (model.Response, error) {
		onText(words)
		return model.Response{Text: words}, err
	}
}

func TestFallback(t *testing.T) {
	down := errors.New("down")
	silent := model.Func(func(ctx context.Context, _ model.Request, onText func(string)) (model.Response, error) {
		<-ctx.Done()
		onText("late")
		return model.Response{}, ctx.Err()
	})
	panics := model.Func(func(context.Context, model.Request, func(string)) (model.Response, error) { panic("oh") })
	for name, test := range map[string]struct {
		first, second model.Model
		effort        model.Effort
		heard, err    string
	}{
		"first answers":      {says("one", nil), says("two", nil), "", "one", ""},
		"first fails":        {says("", down), says("two", nil), "", "two", ""},
		"first panics":       {panics, says("two", nil), "", "two", ""},
		"first is silent":    {silent, says("two", nil), model.EffortNone, "two", ""},
		"first fails midway": {says("one", down), says("two", nil), "", "one", "down"},
		"both fail":          {says("", down), says("", down), "", "", "down; then its fallback: down"},
	} {
		heard := ""
		resp, err := model.WithFallback(test.first, test.second, time.Millisecond).Generate(t.Context(), model.Request{Effort: test.effort}, func(delta string) { heard += delta })
		require.Equal(t, test.heard, heard, name)
		if test.err != "" {
			require.EqualError(t, err, test.err, name)
		} else {
			require.NoError(t, err, name)
			require.Equal(t, heard, resp.Text, name)
		}
	}
}

func TestAFallbackThatCannotBeOpenedCostsOnlyItself(t *testing.T) {
	choice := model.Choice{{Name: "one"}, {Name: "keyless"}}
	open := func(spec model.Spec) (model.Model, error) {
		if spec.Name == "keyless" {
			return nil, errors.New("no key")
		}
		return says(spec.Name, nil), nil
	}
	require.EqualError(t, choice.Check(open), "no key")
	m, err := choice.Open(open)
	require.NoError(t, err)
	resp, err := m.Generate(t.Context(), model.Request{}, func(string) {})
	require.NoError(t, err)
	require.Equal(t, "one", resp.Text)
}
