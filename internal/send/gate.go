package send

import "context"

// Gate reports why a request may no longer leave. It may block briefly.
type Gate func(context.Context) error

type gateKey struct{}

// WithGate has each request that is made with ctx pass gate. A nil one passes all.
func WithGate(ctx context.Context, gate Gate) context.Context {
	return context.WithValue(ctx, gateKey{}, gate)
}

// PassGate is for a Sender to call after anything that may wait, as the last
// thing before it writes. With an error, it must write nothing.
func PassGate(ctx context.Context) error {
	if gate, _ := ctx.Value(gateKey{}).(Gate); gate != nil {
		return gate(ctx)
	}
	return nil
}
