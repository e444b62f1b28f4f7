package telegram_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/bot/telegram"
	"sticker-bot/internal/fake"
)

const (
	tokenSecret = "AAE-s3cret_part"
	token       = "4242:" + tokenSecret
	username    = "Party_bot"
)

var (
	badGateway        = fake.TelegramFault{Kind: fake.TelegramBadGateway}
	serverError       = fake.TelegramFault{Kind: fake.TelegramServerError}
	droppedConnection = fake.TelegramFault{Kind: fake.TelegramConnectionDropped}
	truncatedResponse = fake.TelegramFault{Kind: fake.TelegramTruncatedResponse}
	hungCall          = fake.TelegramFault{Delay: time.Hour}
	helloText         = telegram.Text{Body: "hello"}
)

const allCalls = 1 << 30

func newFloodWait(duration time.Duration) fake.TelegramFault {
	return fake.TelegramFault{Kind: fake.TelegramFloodWait, RetryAfter: duration}
}

// environment is a connected client, its server and one user who has started the bot.
type environment struct {
	*telegram.Client
	server    *fake.Telegram
	network   *fake.Network
	user      *fake.User
	startedAt time.Time
}

// runInEnvironment runs test in a synctest bubble and asserts that the log contains no token or user name.
func runInEnvironment(t *testing.T, test func(*testing.T, *environment)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		env := &environment{server: fake.NewTelegram(token, username), network: fake.NewNetwork(), startedAt: time.Now()}
		env.network.Handle(fake.TelegramHost, env.server)
		env.server.AcceptAnyStickerBytes()
		env.user = env.server.AddUser(1, "Annabel", "en").MarkStarted()
		var err error
		env.Client, err = telegram.Connect(t.Context(), telegram.Options{
			Token: token, HTTPClient: env.network.Client(), Logger: slog.New(slog.NewTextHandler(&log, nil)),
		})
		requireNoError(t, err)
		t.Cleanup(func() {
			synctest.Wait()
			if text := log.String(); strings.Contains(text, tokenSecret) || strings.Contains(text, "Annabel") {
				t.Errorf("the log contains the token or a user name:\n%s", text)
			}
		})
		test(t, env)
	})
}

func (env *environment) assertElapsed(t *testing.T, minElapsed, maxElapsed time.Duration) {
	t.Helper()
	if elapsed := time.Since(env.startedAt); elapsed < minElapsed || elapsed > maxElapsed {
		t.Errorf("elapsed %v, expected %v to %v", elapsed, minElapsed, maxElapsed)
	}
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertErrorIs(t *testing.T, err, expected error) {
	t.Helper()
	if !errors.Is(err, expected) || err != nil && strings.Contains(err.Error(), tokenSecret) {
		t.Errorf("actual error %v, expected %v, without the token", err, expected)
	}
}

func assertEqual[T comparable](t *testing.T, label string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s: actual %v, expected %v", label, actual, expected)
	}
}

func withTimeout(t *testing.T, duration time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), duration)
	t.Cleanup(cancel)
	return ctx
}

// downloadFile also asserts that a failed download leaves no file.
func downloadFile(ctx context.Context, t *testing.T, client *telegram.Client, fileID string) ([]byte, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "download")
	err := client.DownloadFile(ctx, fileID, path)
	data, readErr := os.ReadFile(path)
	assertEqual(t, "file exists", readErr == nil, err == nil)
	return data, err
}

func TestConnectValidatesTokenAndLimitsRetries(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, env *environment) {
		connect := func(token string) error {
			_, err := telegram.Connect(t.Context(), telegram.Options{Token: token, HTTPClient: env.network.Client()})
			return err
		}
		assertEqual(t, "username", env.Username(), username)
		requireNoError(t, connect(token+" \n"))
		for _, invalidToken := range []string{"", "4242:other", tokenSecret, "4242: " + tokenSecret, token + "/x", token + "%"} {
			assertErrorIs(t, connect(invalidToken), telegram.ErrTokenRejected)
		}
		env.assertElapsed(t, 0, 0)

		env.server.FailNext("getMe", 2, badGateway)
		requireNoError(t, connect(token))
		env.server.FailNext("getMe", allCalls, hungCall)
		if err := connect(token); err == nil || errors.Is(err, telegram.ErrTokenRejected) {
			t.Errorf("Connect during an outage returned %v", err)
		}
		env.assertElapsed(t, 0, 40*time.Second)
	})
}

func TestHasWebhookAndCheckChatHaveNoSideEffects(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, env *environment) {
		env.user.SendText("hi")
		for _, url := range []string{"", "https://example.org/hook"} {
			env.server.SetWebhook(url)
			set, err := env.HasWebhook(t.Context())
			requireNoError(t, err)
			assertEqual(t, "webhook", set, url != "")
		}
		assertEqual(t, "pending updates", env.server.CountPendingUpdates(), 1)

		env.server.AddUser(2, "Never started", "en")
		env.server.AddGroup(-1, "Writable")
		env.server.AddGroup(-2, "Left").RemoveBot(env.user)
		env.server.AddGroup(-3, "Muted").MuteBot()
		env.server.AddGroup(-4, "Upgraded").MigrateToSupergroup(-1004)
		for chatID, expected := range map[int64]int64{1: 1, -1: -1, -4: -1004} {
			id, err := env.CheckChat(t.Context(), chatID)
			requireNoError(t, err)
			assertEqual(t, "id", id, expected)
		}
		for _, chatID := range []int64{2, 3, -2, -3} {
			_, err := env.CheckChat(t.Context(), chatID)
			assertErrorIs(t, err, telegram.ErrChatUnreachable)
		}
		assertEqual(t, "messages sent", env.server.CountCalls("sendMessage"), 0)
	})
}

func TestErrorsDoNotContainToken(t *testing.T) {
	for _, proxy := range []http.HandlerFunc{
		func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		func(env http.ResponseWriter, r *http.Request) {
			fmt.Fprintf(env, "<html>cannot fetch %s</html>", r.URL)
		},
		func(env http.ResponseWriter, r *http.Request) {
			if !strings.HasSuffix(r.URL.Path, "getFile") {
				panic(http.ErrAbortHandler)
			}
			_, _ = io.WriteString(env, `{"ok":true,"result":{"file_path":"a"}}`)
		},
	} {
		runInEnvironment(t, func(t *testing.T, env *environment) {
			env.network.Handle(fake.TelegramHost, proxy)
			_, err := env.SendText(withTimeout(t, 5*time.Second), telegram.ToChat(1), telegram.PriorityReply, helloText)
			assertErrorIs(t, err, context.DeadlineExceeded)
			_, err = downloadFile(withTimeout(t, 5*time.Second), t, env.Client, "file")
			assertErrorIs(t, err, context.DeadlineExceeded)
			env.PollUpdates(withTimeout(t, 5*time.Second), nil, nil)
		})
	}
}

func TestClientWorksOverTCP(t *testing.T) {
	server := fake.NewTelegram(token, username)
	listener := httptest.NewServer(server)
	defer listener.Close()
	client, err := telegram.Connect(t.Context(), telegram.Options{Token: token, ServerURL: listener.URL + "/", HTTPClient: listener.Client()})
	requireNoError(t, err)
	user := server.AddUser(1, "Annabel", "en")
	user.SendDocument("a.jpg", "image/jpeg", []byte("an image"))
	server.FailNext("download", 1, truncatedResponse)

	data, err := downloadFile(t.Context(), t, client, pollLastUpdate(t, client).Message.Document.FileID)
	requireNoError(t, err)
	_, err = client.SendDocument(t.Context(), telegram.ToChat(1), telegram.PriorityReply, telegram.File{Data: data}, telegram.Text{})
	requireNoError(t, err)
	assertEqual(t, "file", string(user.ReceivedMessages()[0].File), "an image")
	assertEqual(t, "downloads", server.CountCalls("download"), 2)
}
