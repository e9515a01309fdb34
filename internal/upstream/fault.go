package upstream

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"time"
)

var (
	// ErrTimeout marks the end of the site's timeout. The end of the caller's context is marked by that context's error.
	ErrTimeout = errors.New("the timeout")
	// errResend stops the transport from sending a request a second time.
	errResend = errors.New("the connection closed before a reply came")
)

// Error is a request that got no whole reply.
type Error struct {
	// Sent is false only if the site cannot have seen the request.
	Sent bool
	// Lost is set if the connection failed, so that another try might do better.
	Lost  bool
	Cause error
}

func (e *Error) Error() string { return e.Cause.Error() }
func (e *Error) Unwrap() error { return e.Cause }

// timer ends a request's context after the site's timeout. Unlike a deadline, it can start again.
type timer struct {
	timeout time.Duration
	clock   *time.Timer
	abort   context.CancelCauseFunc
}

func (c *Client) startTimer(ctx context.Context) (context.Context, *timer) {
	ctx, abort := context.WithCancelCause(ctx)
	return ctx, &timer{c.timeout, time.AfterFunc(c.timeout, func() { abort(ErrTimeout) }), abort}
}

func (t *timer) restart() { t.clock.Reset(t.timeout) }
func (t *timer) pause()   { t.clock.Stop() }

func (t *timer) stop() {
	t.pause()
	t.abort(nil)
}

// fault explains why a request, made with a context from startTimer, got no reply.
func (c *Client) fault(ctx context.Context, sent bool, err error) *Error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, unknownCA := errors.AsType[x509.UnknownAuthorityError](err)
	record, _ := errors.AsType[tls.RecordHeaderError](err)
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, errResend):
		return &Error{Sent: sent, Lost: true, Cause: errResend}
	case errors.Is(cause, ErrTimeout):
		err = fmt.Errorf("no reply within %w of %v", ErrTimeout, c.timeout)
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		err = reworded{"the caller's own deadline passed", ctx.Err()}
	case ctx.Err() != nil:
		err = reworded{"the call was cancelled", ctx.Err()}
	case string(record.RecordHeader[:]) == "HTTP/" && !sent:
		err = errors.New("the server does not speak https; if it is meant not to, start its URL with http://")
	case unknownCA:
		err = reworded{"its certificate is signed by an unknown authority; if you trust that, name its PEM file in the site's tls.ca", err}
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return &Error{Sent: sent, Lost: true, Cause: errResend}
	case errors.Is(err, ErrChanged):
		err = ErrChanged
	case !untrusted && !errors.Is(err, ErrTooLarge) && !errors.Is(err, ErrEncoding) && !errors.Is(err, ErrSave):
		return &Error{Sent: sent, Lost: true, Cause: err}
	}
	return &Error{Sent: sent, Cause: err}
}

// bodyFault is fault for a reply that began, and did not end well.
func (c *Client) bodyFault(ctx context.Context, reply *Reply, err error) *Error {
	fault := c.fault(ctx, true, err)
	switch timedOut := errors.Is(fault, ErrTimeout); {
	case timedOut && reply.transfer:
		fault.Cause = fmt.Errorf("its body stalled for %w of %v", ErrTimeout, c.timeout)
	case timedOut:
		fault.Cause = fmt.Errorf("its body did not end within %w of %v", ErrTimeout, c.timeout)
	case errors.Is(fault, errResend):
		fault.Cause = errors.New("the connection closed before the end of its body")
	}
	fault.Lost = fault.Lost && !reply.Saved // what has been written cannot be taken back
	return fault
}

// reworded is an error in plainer words.
type reworded struct {
	message string
	cause   error
}

func (e reworded) Error() string { return e.message }
func (e reworded) Unwrap() error { return e.cause }
