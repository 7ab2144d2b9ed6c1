package provider

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"time"

	"github.com/offstage/offstage/client/model"
)

var (
	errCutOff   = errors.New("the answer was cut off")
	errDeclined = errors.New("the model, or its provider's filter, refused to answer")
	// errNoStream stands for an answer that had no events in it.
	errNoStream error = &Error{Status: http.StatusBadRequest, Param: "stream"}
)

// ending is how an answer came to stop.
type ending int

const (
	finished ending = iota
	cutOff
	declined
)

// checked keeps a refused answer, half a call or half a JSON object from being acted on.
// Words that were only cut short are still worth saying.
func (e ending) checked(req model.Request, resp model.Response) (model.Response, error) {
	switch {
	case e == declined:
		return model.Response{}, errDeclined
	case e == cutOff && (len(resp.Calls) > 0 || len(req.Schema) > 0 || thoughtFilter{}.whole(resp.Text) == ""):
		return model.Response{}, errCutOff
	}
	return resp, nil
}

// Error is a provider's refusal.
type Error struct {
	// Status is the HTTP status. It is 200 for an error inside a stream.
	Status int
	// Code is the provider's name for the error, and Param the field at fault.
	Code, Param string
	// Detail is the provider's own message. It can quote the key or the request,
	// so the Error method leaves it out.
	Detail string

	retryAfter time.Duration
}

// identifier matches the codes and field paths that are safe to print.
var identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.\[\]]{0,47}$`)

// Error implements error.
func (e *Error) Error() string {
	text := fmt.Sprintf("the provider answered with status %d", e.Status)
	if e.Status == http.StatusOK {
		text = "the provider broke off its answer"
	}
	for _, name := range []string{e.Code, e.Param} {
		if identifier.MatchString(name) {
			text += " (" + name + ")"
		}
	}
	switch {
	case e.aboutKey():
		text += "; check the API key"
	case e.Status == http.StatusNotFound:
		text += "; check the model's name and the base URL"
	}
	return text
}

func (e *Error) aboutKey() bool {
	return e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden
}

// Temporary reports whether the same request might succeed in a moment.
func (e *Error) Temporary() bool {
	return e.Status == http.StatusOK || e.Status == http.StatusRequestTimeout ||
		e.Status == http.StatusTooManyRequests || e.Status >= http.StatusInternalServerError
}
