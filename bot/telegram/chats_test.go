package telegram_test

import (
	"bytes"
	"errors"
	"fmt"
	"image/color"
	"strings"
	"testing"

	"sticker-bot/bot/telegram"
	"sticker-bot/internal/fake"
)

func TestEverySendReachesTopicOfIncomingMessage(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, env *environment) {
		forum := env.server.AddForum(-1001, "Staff")
		topicID := forum.AddTopic()
		forum.CloseTopic(0)
		member := env.user.InTopic(forum, topicID)
		member.SendText("/status")
		to := telegram.GetDestination(pollLastUpdate(t, env.Client).Message)
		assertEqual(t, "destination", to, telegram.Destination{ChatID: -1001, TopicID: topicID})

		ctx, file := t.Context(), telegram.File{Data: fake.NewSelfie(color.RGBA{A: 255})}
		_, textErr := env.SendText(ctx, to, telegram.PriorityReply, helloText)
		_, photoErr := env.SendPhoto(ctx, to, telegram.PriorityReply, file, helloText)
		_, documentErr := env.SendDocument(ctx, to, telegram.PriorityReply, file, helloText)
		_, stickerErr := env.SendSticker(ctx, to, telegram.PriorityReply, file)
		requireNoError(t, errors.Join(textErr, photoErr, documentErr, stickerErr))
		assertEqual(t, "messages in the topic", len(member.ReceivedMessages()), 4)

		for _, unavailableTopicID := range []int{0, 99} {
			_, err := env.SendText(ctx, telegram.Destination{ChatID: -1001, TopicID: unavailableTopicID}, telegram.PriorityReply, helloText)
			assertErrorIs(t, err, telegram.ErrTopicClosed)
			assertErrorIs(t, err, telegram.ErrChatUnreachable)
		}
	})
}

func TestGetDestinationIgnoresReplyThreadInGeneral(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, env *environment) {
		member := env.user.InGroup(env.server.AddForum(-1001, "Staff"))
		member.SendText("hello")
		member.SendReply(1, "/status")
		message := pollLastUpdate(t, env.Client).Message
		assertEqual(t, "message_thread_id", message.MessageThreadID, 1)
		assertEqual(t, "destination", telegram.GetDestination(message), telegram.ToChat(-1001))
	})
}

func TestEditsReplaceKeyboard(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, env *environment) {
		ctx, photo := t.Context(), fake.NewSelfie(color.RGBA{A: 255})
		buttons := [][]telegram.Button{
			{{Label: "Add", URL: "https://t.me/a", Style: telegram.ButtonPrimary}, {Label: "Show", Data: "show", Style: telegram.ButtonSuccess}},
			{{Label: "🗑 Delete", Data: "delete", Style: telegram.ButtonDanger}},
		}
		preview, err := env.SendPhoto(ctx, telegram.ToChat(1), telegram.PriorityReply, telegram.File{Data: photo}, telegram.Text{Body: "Pack", Buttons: buttons})
		requireNoError(t, err)
		assertEqual(t, "keyboard", fmt.Sprint(env.user.ReceivedMessages()[0].Buttons), fmt.Sprint(buttons))
		assertEqual(t, "pressed", env.user.PressLabel("Delete"), true)
		assertEqual(t, "callback data", pollLastUpdate(t, env.Client).CallbackQuery.Data, "delete")

		env.server.FailNext("editMessageReplyMarkup", 1, serverError)
		for range 2 {
			requireNoError(t, env.EditButtons(ctx, preview, telegram.PriorityReply, buttons[1:]))
		}
		edited := env.user.ReceivedMessages()[0]
		assertEqual(t, "edited keyboard", fmt.Sprint(edited.Buttons), fmt.Sprint(buttons[1:]))
		assertEqual(t, "content is unchanged", edited.Text == "Pack" && bytes.Equal(edited.File, photo), true)

		menu, err := env.SendText(ctx, telegram.ToChat(1), telegram.PriorityReply, helloText)
		requireNoError(t, err)
		requireNoError(t, env.EditText(ctx, menu, telegram.PriorityReply, telegram.Text{Body: "Style", Buttons: buttons}))
		edited = env.user.ReceivedMessages()[1]
		assertEqual(t, "edited menu", fmt.Sprint(edited.Text, edited.Buttons), fmt.Sprint("Style", buttons))
	})
}

func TestSetDescriptionTruncatesAndAppliesLanguage(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, env *environment) {
		longText := strings.Repeat("я", 600)
		requireNoError(t, env.SetDescription(t.Context(), telegram.Description{Full: "Full", Short: "Short"}))
		requireNoError(t, env.SetDescription(t.Context(), telegram.Description{Language: "ru", Full: longText, Short: longText}))
		assertEqual(t, "de", fmt.Sprint(env.server.GetDescription("de")), "FullShort")
		full, short := env.server.GetDescription("ru")
		assertEqual(t, "full", full, strings.Repeat("я", 511)+"…")
		assertEqual(t, "short", short, strings.Repeat("я", 119)+"…")

		requireNoError(t, env.SetDescription(t.Context(), telegram.Description{Language: "ru"}))
		assertEqual(t, "ru after removal", fmt.Sprint(env.server.GetDescription("ru")), "FullShort")
	})
}

func TestSecondBotCannotUseFirstBotsState(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, env *environment) {
		ctx, set := t.Context(), newSet(1)
		requireNoError(t, env.deliverPack(ctx, set))
		stickers, err := env.GetSet(ctx, set.Name)
		requireNoError(t, err)

		env.server.AddBot("77:other", "other_bot").AddUser(1, "Annabel", "en").MarkStarted()
		otherClient, err := telegram.Connect(ctx, telegram.Options{Token: "77:other", HTTPClient: env.network.Client()})
		requireNoError(t, err)
		assertEqual(t, "bot IDs", [2]int64{env.BotID(), otherClient.BotID()}, [2]int64{4242, 77})
		message, err := otherClient.SendText(ctx, telegram.ToChat(1), telegram.PriorityReply, helloText)
		requireNoError(t, err)
		assertEqual(t, "message ID", message.ID, 1)

		_, err = downloadFile(ctx, t, otherClient, stickers[0].FileID)
		assertErrorIs(t, err, telegram.ErrFileUnavailable)
		assertErrorIs(t, otherClient.DeleteSet(ctx, set.Name), telegram.ErrBadRequest)
		assertErrorIs(t, otherClient.RemoveFromSet(ctx, set.Name, stickers[0].UniqueID), telegram.ErrBadRequest)
		assertPackDelivered(t, env.user)
	})
}
