package telegram

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"sticker-bot/internal/shutdown"
)

const (
	callTimeout        = 15 * time.Second
	limitedCallTimeout = 8 * time.Second
	transferTimeout    = time.Minute // for an upload or a download

	minRetryDelay      = 500 * time.Millisecond
	maxRetryDelay      = 10 * time.Second
	maxLimitedAttempts = 4
)

// requestFunc makes one attempt at an SDK call.
type requestFunc func(context.Context) error

// callOnce runs request with timeout. A non-nil result is always an *apiError.
func (c *Client) callOnce(ctx context.Context, method string, timeout time.Duration, request requestFunc) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if err := request(ctx); err != nil {
		return c.classifyError(method, err)
	}
	return nil
}

// callWithRetry repeats request until it succeeds, it fails permanently, or ctx ends.
func (c *Client) callWithRetry(ctx context.Context, method string, request requestFunc) error {
	return c.retryWhile(ctx, (*apiError).isRetryable, func() error { return c.callOnce(ctx, method, callTimeout, request) })
}

// callWithLimitedRetries makes at most maxLimitedAttempts, for calls whose late result is useless.
func (c *Client) callWithLimitedRetries(ctx context.Context, method string, request requestFunc) error {
	attemptCount := 0
	shouldRetry := func(callErr *apiError) bool {
		attemptCount++
		return callErr.kind == nil && attemptCount < maxLimitedAttempts && callErr.retryAfter <= maxRetryDelay
	}
	return c.retryWhile(ctx, shouldRetry, func() error { return c.callOnce(ctx, method, limitedCallTimeout, request) })
}

// retryWhile repeats attempt, with backoff, while it returns an *apiError that shouldRetry accepts.
func (c *Client) retryWhile(ctx context.Context, shouldRetry func(*apiError) bool, attempt func() error) error {
	var retries backoff
	for {
		err := attempt()
		callErr, ok := errors.AsType[*apiError](err)
		if !ok || ctx.Err() == nil && !shouldRetry(callErr) {
			return err
		}
		if ctx.Err() != nil || shutdown.Sleep(ctx, c.recordFailure(callErr, &retries)) != nil {
			return newInterruptedError(ctx, callErr)
		}
	}
}

// newInterruptedError wraps ctx.Err(). It includes lastErr only as text, because the call was
// interrupted and not rejected.
func newInterruptedError(ctx context.Context, lastErr *apiError) error {
	return fmt.Errorf("%w, after %s", ctx.Err(), lastErr.Error())
}

// recordFailure advances retries and returns the delay before the next attempt. It logs every HTTP
// 429, and any other error when the failure count is a power of two.
func (c *Client) recordFailure(callErr *apiError, retries *backoff) time.Duration {
	delay := retries.getNextDelay()
	if callErr.retryAfter > 0 {
		delay = callErr.retryAfter
	}
	if count := retries.failureCount; count&(count-1) == 0 || callErr.retryAfter > 0 {
		c.options.Logger.Warn("Telegram call failed; trying again", "error", callErr.Error(), "failures", count, "wait", delay.Round(time.Millisecond))
	}
	return delay
}

// backoff doubles a delay from minRetryDelay to maxRetryDelay and adds up to 20% of jitter.
type backoff struct {
	failureCount int
	delay        time.Duration
}

func (b *backoff) getNextDelay() time.Duration {
	b.failureCount++
	b.delay = min(max(2*b.delay, minRetryDelay), maxRetryDelay)
	return b.delay + rand.N(b.delay/5)
}
