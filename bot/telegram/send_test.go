package telegram_test

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-telegram/bot/models"

	"sticker-bot/bot/telegram"
	"sticker-bot/internal/fake"
)

func TestSendTextIsLiteralAndTruncated(t *testing.T) {
	for body, expected := range map[string]string{
		"<b>*_Аня &amp;":          "<b>*_Аня &amp;",
		"bad \xff byte":           "bad \ufffd byte",
		strings.Repeat("😀", 3000): strings.Repeat("😀", 2047) + "…",
	} {
		runInEnvironment(t, func(t *testing.T, env *environment) {
			_, err := env.SendText(t.Context(), telegram.ToChat(1), telegram.PriorityReply, telegram.Text{Body: body, Buttons: [][]telegram.Button{nil, {}}})
			requireNoError(t, err)
			assertEqual(t, "text", env.user.ReceivedMessages()[0].Text, expected)
		})
	}
}

func TestMessageLifecycleIsIdempotent(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, env *environment) {
		ctx := t.Context()
		message, err := env.SendText(ctx, telegram.ToChat(1), telegram.PriorityReply, telegram.Text{Body: "Agree?", Buttons: [][]telegram.Button{{{Label: "Yes", Data: "agree"}}}})
		requireNoError(t, err)
		assertEqual(t, "no preview", env.user.ReceivedMessages()[0].NoPreview, true)
		assertEqual(t, "pressed", env.user.PressButton("agree"), true)
		query := pollLastUpdate(t, env.Client).CallbackQuery
		requireNoError(t, env.AnswerCallback(ctx, query.ID, "Thanks"))
		requireNoError(t, env.AnswerCallback(ctx, query.ID, "Too late"))
		assertEqual(t, "toasts", fmt.Sprint(env.user.ReceivedMessages()[0].Toasts), "[Thanks]")

		requireNoError(t, env.RemoveButtons(ctx, message, telegram.PriorityReply))
		assertEqual(t, "pressed again", env.user.PressButton("agree"), false)
		requireNoError(t, env.EditText(ctx, message, telegram.PriorityReply, helloText))
		requireNoError(t, env.EditText(ctx, message, telegram.PriorityReply, helloText))
		assertEqual(t, "revisions", len(env.user.ReceivedMessages()[0].History), 2)

		requireNoError(t, env.DeleteMessage(ctx, message))
		requireNoError(t, env.DeleteMessage(ctx, message))
		assertEqual(t, "messages left", len(env.user.ReceivedMessages()), 0)
		assertErrorIs(t, env.EditText(ctx, message, telegram.PriorityReply, helloText), telegram.ErrMessageNotFound)
	})
}

func TestSendRetriesTransientErrors(t *testing.T) {
	var encodedImage bytes.Buffer
	requireNoError(t, png.Encode(&encodedImage, image.NewGray(image.Rect(0, 0, 8, 8))))
	for _, fault := range []fake.TelegramFault{badGateway, serverError, droppedConnection} {
		runInEnvironment(t, func(t *testing.T, env *environment) {
			env.server.FailNext("sendPhoto", 2, fault)
			_, err := env.SendPhoto(t.Context(), telegram.ToChat(1), telegram.PriorityReply, telegram.File{Data: encodedImage.Bytes()}, helloText)
			requireNoError(t, err)
			env.assertElapsed(t, time.Second, 2*time.Second)
			actual := env.user.ReceivedMessages()[0]
			assertEqual(t, "photo", string(actual.File), encodedImage.String())
			assertEqual(t, "caption", actual.Text, "hello")
		})
	}
}

func TestSendRetriesHungCallAndRevokedToken(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, env *environment) {
		env.server.FailNext("sendMessage", 1, hungCall)
		_, err := env.SendText(t.Context(), telegram.ToChat(1), telegram.PriorityReply, helloText)
		requireNoError(t, err)
		env.assertElapsed(t, 15*time.Second, 16*time.Second)

		env.server.SetTokenRevoked(true)
		_, err = env.SendText(withTimeout(t, time.Hour), telegram.ToChat(1), telegram.PriorityReply, helloText)
		assertErrorIs(t, err, context.DeadlineExceeded)
	})
}

func TestFloodWaitSuspendsOnlyItsChat(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, env *environment) {
		env.server.AddUser(2, "Bo", "en").MarkStarted()
		env.server.FailNext("sendMessage", 1, newFloodWait(40*time.Second))
		_, err := env.SendText(withTimeout(t, time.Second), telegram.ToChat(1), telegram.PriorityReply, helloText)
		assertErrorIs(t, err, context.DeadlineExceeded)
		_, err = env.SendText(t.Context(), telegram.ToChat(2), telegram.PriorityReply, helloText)
		requireNoError(t, err)
		env.assertElapsed(t, time.Second, time.Second)
		_, err = env.SendText(t.Context(), telegram.ToChat(1), telegram.PriorityReply, helloText)
		requireNoError(t, err)
		env.assertElapsed(t, 40*time.Second, 40*time.Second)
		assertEqual(t, "429s", env.server.CountRateLimitErrors(), 1)
	})
}

func TestPermanentErrorsAreTypedAndNotRetried(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, env *environment) {
		env.server.AddUser(2, "Never started", "en")
		env.server.AddUser(3, "Blocker", "en").MarkStarted().BlockBot()
		env.server.AddUser(4, "Deactivated", "en").Deactivate()
		env.server.AddGroup(-1, "Muted").MuteBot()
		env.server.AddGroup(-2, "Left").RemoveBot(env.user)
		for _, chatID := range []int64{2, 3, 4, 5, -1, -2} {
			_, err := env.SendText(t.Context(), telegram.ToChat(chatID), telegram.PriorityReply, helloText)
			assertErrorIs(t, err, telegram.ErrChatUnreachable)
		}
		_, err := env.SendText(t.Context(), telegram.ToChat(1), telegram.PriorityReply, telegram.Text{})
		assertErrorIs(t, err, telegram.ErrBadRequest)
		assertEqual(t, "error", err.Error(), "telegram sendMessage: request rejected: Bad Request: message text is empty")
		assertEqual(t, "calls", env.server.CountCalls("sendMessage"), 7)

		_, err = env.SendDocument(withTimeout(t, time.Second/4), telegram.ToChat(1), telegram.PriorityReply, telegram.File{Data: make([]byte, 50<<20+1)}, helloText)
		assertErrorIs(t, err, telegram.ErrFileTooBig)
	})
}

func TestSendWithUndecodableResultIsNotRepeated(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, env *environment) {
		callCount := 0
		env.network.Handle(fake.TelegramHost, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			callCount++
			fmt.Fprint(w, `{"ok":true,"result":{"message_id":1,"date":"unexpected type"}}`)
		}))
		_, err := env.SendText(withTimeout(t, time.Minute), telegram.ToChat(1), telegram.PriorityReply, helloText)
		assertErrorIs(t, err, telegram.ErrBadRequest)
		assertEqual(t, "calls", callCount, 1)
	})
}

func TestSendToMigratedGroupUsesNewID(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, env *environment) {
		const supergroup = -1001234567890
		group := env.server.AddGroup(-5, "Admins")
		before, err := env.SendText(t.Context(), telegram.ToChat(-5), telegram.PriorityReply, helloText)
		requireNoError(t, err)
		group.MigrateToSupergroup(supergroup)
		for range 2 {
			after, err := env.SendText(t.Context(), telegram.ToChat(-5), telegram.PriorityReply, helloText)
			requireNoError(t, err)
			assertEqual(t, "chat", after.ChatID, supergroup)
		}
		assertEqual(t, "calls", env.server.CountCalls("sendMessage"), 4)
		assertErrorIs(t, env.EditText(t.Context(), before, telegram.PriorityReply, telegram.Text{Body: "meant for the old one"}), telegram.ErrMessageNotFound)
		assertEqual(t, "the supergroup's first message", group.Messages()[0].Text, "hello")
		pollLastUpdate(t, env.Client)
	})
}

func TestEditTextFuncBuildsTextAfterPermit(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, env *environment) {
		var message telegram.Message
		for range 4 {
			message, _ = env.SendText(t.Context(), telegram.ToChat(1), telegram.PriorityReply, helloText)
		}
		buildElapsedText := func() telegram.Text {
			return telegram.Text{Body: time.Since(env.startedAt).Round(time.Second).String()}
		}
		assertErrorIs(t, env.EditTextFunc(withTimeout(t, time.Second), message, telegram.PriorityStatus, buildElapsedText), context.DeadlineExceeded)
		requireNoError(t, env.EditTextFunc(t.Context(), message, telegram.PriorityStatus, buildElapsedText))
		assertEqual(t, "text", env.user.ReceivedMessages()[3].Text, "3s")
		assertEqual(t, "edits", env.server.CountCalls("editMessageText"), 1)
	})
}

func TestUnknownUserSendIsNotRetriedAndDelaysNoReply(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, env *environment) {
		env.server.FailNext("sendMessage", 1, serverError)
		if _, err := env.SendText(t.Context(), telegram.ToChat(1), telegram.PriorityUnknownUser, helloText); err == nil {
			t.Error("a PriorityUnknownUser send was retried")
		}
		var wg sync.WaitGroup
		for id := range int64(500) {
			wg.Go(func() {
				if _, err := env.SendText(t.Context(), telegram.ToChat(env.server.AddUser(id+2, "Unknown", "en").MarkStarted().ID), telegram.PriorityUnknownUser, helloText); err != nil {
					assertErrorIs(t, err, telegram.ErrQueueFull)
				}
			})
		}
		synctest.Wait()
		_, err := env.SendText(t.Context(), telegram.ToChat(1), telegram.PriorityReply, helloText)
		requireNoError(t, err)
		env.assertElapsed(t, 0, 0)
		wg.Wait()
	})
}

func TestSetMenuAppliesScopeAndLanguage(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, env *environment) {
		set := func(chatID int64, language, command string) error {
			return env.SetMenu(t.Context(), telegram.Menu{ChatID: chatID, Language: language, Commands: []models.BotCommand{{Command: command, Description: "Does it"}}})
		}
		env.server.AddGroup(-1, "Admins").MigrateToSupergroup(-1001)
		requireNoError(t, set(0, "", "help"))
		requireNoError(t, set(0, "ru", "start"))
		requireNoError(t, set(-1, "", "pause"))
		assertErrorIs(t, set(7, "", "pause"), telegram.ErrChatUnreachable)
		assertEqual(t, "menus", fmt.Sprint(env.server.ListCommands(1, "de"), env.server.ListCommands(1, "ru"), env.server.ListCommands(-1001, "ru")), "[help] [start] [pause]")
	})
}
