package telegram_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-telegram/bot/models"

	"sticker-bot/bot/telegram"
	"sticker-bot/internal/fake"
)

// pollLastUpdate polls for one batch and returns its last update.
func pollLastUpdate(t *testing.T, client *telegram.Client) (update *models.Update) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	client.PollUpdates(ctx, func(_ context.Context, updates []*models.Update) {
		update = updates[len(updates)-1]
		cancel()
	}, nil)
	if update == nil {
		t.Fatal("no update was received")
	}
	return update
}

// pollRecorder records what PollUpdates passes to its callbacks.
type pollRecorder struct {
	mu         sync.Mutex
	texts      []string
	errorKinds []telegram.PollErrorKind
}

func (env *environment) startPolling(t *testing.T) *pollRecorder {
	recorder := &pollRecorder{}
	go env.PollUpdates(t.Context(), func(_ context.Context, updates []*models.Update) {
		recorder.mu.Lock()
		defer recorder.mu.Unlock()
		for _, update := range updates {
			if update.MyChatMember != nil {
				recorder.texts = append(recorder.texts, string(update.MyChatMember.NewChatMember.Type))
			} else {
				recorder.texts = append(recorder.texts, update.Message.Text)
			}
		}
	}, func(kind telegram.PollErrorKind) {
		recorder.mu.Lock()
		defer recorder.mu.Unlock()
		recorder.errorKinds = append(recorder.errorKinds, kind)
	})
	synctest.Wait()
	return recorder
}

func (recorder *pollRecorder) sleepAndAssert(t *testing.T, duration time.Duration, texts string, errorKinds ...telegram.PollErrorKind) {
	t.Helper()
	synctest.Sleep(duration)
	recorder.mu.Lock()
	defer recorder.mu.Unlock()
	assertEqual(t, "updates", strings.Join(recorder.texts, " "), texts)
	assertEqual(t, "error kinds", fmt.Sprint(recorder.errorKinds), fmt.Sprint(errorKinds))
}

func TestPollDeliversUpdatesInOrderWithoutDelay(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, env *environment) {
		assertEqual(t, "polling before", env.IsPolling(), false)
		recorder := env.startPolling(t)
		assertEqual(t, "polling", env.IsPolling(), true)
		var expected []string
		for i := range 250 {
			expected = append(expected, strconv.Itoa(i))
			env.user.SendText(expected[i])
		}
		env.user.BlockBot()
		env.user.UnblockBot()
		recorder.sleepAndAssert(t, 0, strings.Join(expected, " ")+" kicked member")
		assertEqual(t, "unconfirmed", env.server.CountPendingUpdates(), 0)
	})
}

func TestPollConfirmsOnlyHandledUpdates(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, env *environment) {
		env.user.SendText("a")
		env.PollUpdates(withTimeout(t, 2*time.Minute), func(context.Context, []*models.Update) {
			time.Sleep(time.Minute)
			assertEqual(t, "unconfirmed meanwhile", env.server.CountPendingUpdates(), 1)
		}, nil)
		assertEqual(t, "unconfirmed", env.server.CountPendingUpdates(), 0)
	})
}

func TestPollRecoversFromErrorsWithoutDuplicates(t *testing.T) {
	for _, fault := range []fake.TelegramFault{badGateway, serverError, droppedConnection, truncatedResponse, hungCall, newFloodWait(9 * time.Second)} {
		runInEnvironment(t, func(t *testing.T, env *environment) {
			recorder := env.startPolling(t)
			env.server.FailNext("getUpdates", 2, fault)
			env.user.SendText("a")
			synctest.Wait()
			env.user.SendText("b")
			recorder.sleepAndAssert(t, time.Minute, "a b")
			assertEqual(t, "polling", env.IsPolling(), true)
			if env.server.CountRateLimitErrors() > 2 {
				t.Error("a flood wait was not obeyed")
			}
		})
	}
}

func TestPollReportsEachErrorPeriodOnce(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, env *environment) {
		env.server.SetWebhook("https://example.org/hook")
		env.user.SendText("a")
		recorder := env.startPolling(t)
		recorder.sleepAndAssert(t, time.Second, "a", telegram.PollErrorWebhookRemoved)

		env.server.SetSecondPoller(true)
		env.user.SendText("b")
		recorder.sleepAndAssert(t, time.Hour, "a b", telegram.PollErrorWebhookRemoved, telegram.PollErrorConflict)
		env.server.SetSecondPoller(false)

		env.server.SetTokenRevoked(true)
		recorder.sleepAndAssert(t, time.Hour, "a b", telegram.PollErrorWebhookRemoved, telegram.PollErrorConflict, telegram.PollErrorTokenRevoked)
		assertEqual(t, "polling", env.IsPolling(), false)
		env.server.SetTokenRevoked(false)

		env.server.SetSecondPoller(true)
		env.user.SendText("c")
		recorder.sleepAndAssert(t, time.Minute, "a b c", telegram.PollErrorWebhookRemoved, telegram.PollErrorConflict, telegram.PollErrorTokenRevoked, telegram.PollErrorConflict)
	})
}

func TestPollAcceptsLowerIDsAfterIdleWeek(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, env *environment) {
		recorder := env.startPolling(t)
		env.user.SendText("a")
		recorder.sleepAndAssert(t, 0, "a")
		env.server.FailNext("getUpdates", 1, newFloodWait(8*24*time.Hour)) // skips the week without polling
		time.Sleep(8 * 24 * time.Hour)
		env.user.SendText("b")
		recorder.sleepAndAssert(t, time.Minute, "a b")
	})
}

func TestPollSkipsUndecodableUpdate(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, env *environment) {
		env.network.Handle(fake.TelegramHost, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			if r.FormValue("offset") == "10" {
				<-r.Context().Done()
				return
			}
			_, _ = io.WriteString(rw, `{"ok":true,"result":[{"update_id":8,"message":{"text":"a"}},{"update_id":9,"message":{"from":"Annabel"}}]}`)
		}))
		env.startPolling(t).sleepAndAssert(t, time.Second, "a")
	})
}

func TestPollWithoutLongPollingIsRateLimited(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, env *environment) {
		pollCount := 0
		env.network.Handle(fake.TelegramHost, http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) {
			pollCount++
			time.Sleep(time.Millisecond)
			_, _ = io.WriteString(rw, `{"ok":true,"result":[]}`)
		}))
		env.PollUpdates(withTimeout(t, time.Second-50*time.Millisecond), nil, nil)
		assertEqual(t, "polls in a second", pollCount, 11)
	})
}
