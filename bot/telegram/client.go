// Package telegram is a Bot API client that applies Telegram's rate limits, retries transient errors
// and returns typed permanent ones. It has no knowledge of guests, jobs or languages.
//
// Unless its comment states otherwise, a method retries transient errors until its context ends and
// then returns an error that wraps ctx.Err(). A token revoked after Connect counts as transient, so
// that pending work waits for a restart with a new token. No error contains the token.
package telegram

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	tg "github.com/go-telegram/bot"
	"golang.org/x/sync/semaphore"
)

const (
	defaultServerURL = "https://api.telegram.org"

	// Telegram rejects uploads above 100 files in flight. Messages have a separate quota, so that
	// they never queue behind sets.
	maxSetFilesInFlight     = 64
	maxMessageFilesInFlight = 12
	maxSetsInMemory         = 5
)

// Options configures Connect. Only Token is required.
type Options struct {
	Token string
	// ServerURL is the base URL of the Bot API server. The default is Telegram's.
	ServerURL string
	// HTTPClient must not have a timeout under one minute. Every call sets its own deadline.
	HTTPClient *http.Client
	Logger     *slog.Logger
}

// Client is one bot's connection to Telegram. It is safe for concurrent use and has no Close.
type Client struct {
	options     Options
	api         *tg.Bot
	botID       int64
	username    string
	sendLimiter *SendLimiter
	isPolling   atomic.Bool

	loadedSets, setFiles, messageFiles, sharedSetLock *semaphore.Weighted
	lastSetCreatedAt                                  atomic.Pointer[time.Time]

	mu              sync.Mutex
	migratedChatIDs map[int64]int64 // group ID to supergroup ID
}

var tokenPattern = regexp.MustCompile(`^[\w:-]+$`)

// Connect validates the token with getMe. It returns ErrTokenRejected for an invalid token, and any
// other error after maxLimitedAttempts.
func Connect(ctx context.Context, options Options) (*Client, error) {
	options.Token = strings.TrimSpace(options.Token)
	if !tokenPattern.MatchString(options.Token) {
		return nil, fmt.Errorf("%w: expected the form 123456:ABC-def", ErrTokenRejected)
	}
	options.ServerURL = strings.TrimRight(cmp.Or(options.ServerURL, defaultServerURL), "/")
	options.HTTPClient = cmp.Or(options.HTTPClient, http.DefaultClient)
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))

	api, err := tg.New(options.Token, tg.WithSkipGetMe(), tg.WithServerURL(options.ServerURL),
		tg.WithHTTPClient(longPollTimeout, options.HTTPClient),
		tg.WithErrorsHandler(func(error) {})) // receives only errors from closing a response body
	if err != nil {
		return nil, fmt.Errorf("create Telegram client: %w", err)
	}
	c := &Client{
		options:         options,
		api:             api,
		sendLimiter:     NewSendLimiter(),
		loadedSets:      semaphore.NewWeighted(maxSetsInMemory),
		setFiles:        semaphore.NewWeighted(maxSetFilesInFlight),
		messageFiles:    semaphore.NewWeighted(maxMessageFilesInFlight),
		sharedSetLock:   semaphore.NewWeighted(1),
		migratedChatIDs: map[int64]int64{},
	}
	c.lastSetCreatedAt.Store(new(time.Time))
	err = c.callWithLimitedRetries(ctx, "getMe", func(ctx context.Context) error {
		bot, err := api.GetMe(ctx)
		if err == nil {
			c.botID, c.username = bot.ID, bot.Username
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return c, nil
}

// BotID returns the bot's user ID. It does not change when the token is revoked and reissued.
// Message IDs, file IDs and the right to edit a set are valid only for one bot ID.
func (c *Client) BotID() int64 { return c.botID }

// Username returns the bot's username, without the @.
func (c *Client) Username() string { return c.username }

// HasWebhook reports whether a webhook is set, which PollUpdates would delete. It has no side
// effects and makes at most maxLimitedAttempts.
func (c *Client) HasWebhook(ctx context.Context) (hasWebhook bool, err error) {
	err = c.callWithLimitedRetries(ctx, "getWebhookInfo", func(ctx context.Context) error {
		info, err := c.api.GetWebhookInfo(ctx)
		hasWebhook = err == nil && info.URL != ""
		return err
	})
	return hasWebhook, err
}
