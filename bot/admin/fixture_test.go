package admin_test

import (
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/alert"
	"sticker-bot/internal/event"
	"sticker-bot/internal/fake"
	"sticker-bot/internal/testharness"
)

const (
	replyDelay    = 4 * time.Second // enough for any reply, and not for a pack
	packDelay     = 30 * time.Second
	setLinkPrefix = "t.me/addstickers/"
)

// fixture is a started bot with assertions about its chats.
type fixture struct {
	*testharness.Harness
	t *testing.T
}

func runFixture(t *testing.T, test func(*testing.T, fixture), settings ...string) {
	t.Helper()
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) { test(t, fixture{h, t}) }, settings...)
}

// collectReplies returns the messages that the bot sends to user within delay of action.
func collectReplies(user *fake.User, delay time.Duration, action func()) []fake.Message {
	previousCount := len(user.Messages())
	action()
	synctest.Sleep(delay)
	return slices.DeleteFunc(user.Messages()[previousCount:], func(m fake.Message) bool { return !m.FromBot || m.Deleted })
}

func listTexts(messages []fake.Message) (texts []string) {
	for _, message := range messages {
		texts = append(texts, message.Text)
	}
	return texts
}

// findMessages returns the bot's messages to user that contain substring.
func findMessages(user *fake.User, substring string) []fake.Message {
	return slices.DeleteFunc(user.ReceivedMessages(), func(m fake.Message) bool { return !strings.Contains(m.Text, substring) })
}

func getLastMessage(user *fake.User) fake.Message {
	messages := user.ReceivedMessages()
	return messages[len(messages)-1]
}

// findButton returns the message's button whose label contains label, or the zero value.
func findButton(message fake.Message, label string) fake.Button {
	for _, button := range slices.Concat(message.Buttons...) {
		if strings.Contains(button.Label, label) {
			return button
		}
	}
	return fake.Button{}
}

func assertEqual[T comparable](t *testing.T, name string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Fatalf("%s is %v, expected %v", name, actual, expected)
	}
}

func (f fixture) assertContains(text string, substrings ...string) {
	f.t.Helper()
	for _, substring := range substrings {
		if !strings.Contains(text, substring) {
			f.t.Fatalf("expected %q in:\n%s", substring, text)
		}
	}
}

// assertOneMessage returns the only one of messages, which must contain substrings.
func (f fixture) assertOneMessage(messages []fake.Message, substrings ...string) fake.Message {
	f.t.Helper()
	if len(messages) != 1 {
		f.t.Fatalf("expected one message with %q, actual %q", substrings, listTexts(messages))
	}
	f.assertContains(messages[0].Text, substrings...)
	return messages[0]
}

// assertReplies checks that messages together contain substrings.
func (f fixture) assertReplies(messages []fake.Message, substrings ...string) []fake.Message {
	f.t.Helper()
	f.assertContains(strings.Join(listTexts(messages), "\n---\n"), substrings...)
	return messages
}

func (f fixture) sendText(user *fake.User, text string, expected ...string) []fake.Message {
	f.t.Helper()
	return f.assertReplies(collectReplies(user, replyDelay, func() { user.SendText(text) }), expected...)
}

// assertReply sends text and returns the only reply.
func (f fixture) assertReply(user *fake.User, text string, expected ...string) fake.Message {
	f.t.Helper()
	return f.assertOneMessage(f.sendText(user, text), expected...)
}

func (f fixture) assertIgnored(user *fake.User, text string) {
	f.t.Helper()
	if replies := f.sendText(user, text); len(replies) > 0 {
		f.t.Fatalf("%s was answered with %q", text, listTexts(replies))
	}
}

func (f fixture) sendSelfie(user *fake.User, expected ...string) {
	f.t.Helper()
	f.assertReplies(collectReplies(user, replyDelay, func() { user.SendPhoto(testharness.NewSelfie(user.ID)) }), expected...)
}

// makePack sends a selfie and returns the set that results.
func (f fixture) makePack(user *fake.User) fake.StickerSet {
	f.t.Helper()
	previousCount := len(user.StickerSets())
	user.SendPhoto(testharness.NewSelfie(user.ID))
	synctest.Sleep(packDelay)
	sets := user.StickerSets()
	if len(sets) != previousCount+1 {
		f.t.Fatalf("user %d got no pack; the last message is %q", user.ID, getLastMessage(user).Text)
	}
	return sets[previousCount]
}

// pressLabel presses the newest button whose label contains label, and returns the new messages.
func (f fixture) pressLabel(user *fake.User, label string, expected ...string) []fake.Message {
	f.t.Helper()
	return f.assertReplies(collectReplies(user, replyDelay, func() {
		if !user.PressLabel(label) {
			f.t.Fatalf("no button %q under %q", label, listTexts(user.ReceivedMessages()))
		}
	}), expected...)
}

// pressButtonOn presses a button as message showed it, and returns the toast.
func (f fixture) pressButtonOn(user *fake.User, message fake.Message, label string) (toast string) {
	f.t.Helper()
	user.PressButtonOn(message.ID, findButton(message, label).Data)
	synctest.Sleep(replyDelay)
	messages := user.Messages()
	toasts := messages[slices.IndexFunc(messages, func(m fake.Message) bool { return m.ID == message.ID })].Toasts
	return toasts[len(toasts)-1]
}

func (f fixture) getActiveEvent() event.Event {
	f.t.Helper()
	e, err := f.App.Store.GetActiveEvent(f.t.Context())
	if err != nil {
		f.t.Fatal(err)
	}
	return e
}

func (f fixture) addUser(userID int64) *fake.User { return f.Telegram.AddUser(userID, "Annabel", "en") }

// admitGuest returns a user who has sent the active event's code and agreed.
func (f fixture) admitGuest(userID int64) *fake.User {
	f.t.Helper()
	guest := f.addUser(userID)
	f.sendText(guest, "/start "+f.getActiveEvent().Code)
	guest.PressButton("agree")
	synctest.Sleep(replyDelay)
	return guest
}

func (f fixture) setModelFault(fault fake.ModelFault) {
	f.Gemini.SetFault(func(fake.ImageRequest) fake.ModelFault { return fault })
}

// stopFor lets a long duration pass without the cost of the bot's periodic work.
func (f fixture) stopFor(duration time.Duration) {
	f.Stop()
	synctest.Sleep(duration)
	f.Start()
}

// raiseAlerts stores alerts in the outbox, and restarts the bot to send them.
func (f fixture) raiseAlerts(alerts ...alert.Alert) {
	f.t.Helper()
	outbox, err := f.App.Store.OpenOutbox(f.t.Context(), slog.New(slog.DiscardHandler))
	if err != nil {
		f.t.Fatal(err)
	}
	for _, raised := range alerts {
		outbox.Raise(raised)
	}
	f.Restart()
	synctest.Sleep(time.Minute)
}

var (
	// untranslatedPattern matches a catalog key or a placeholder, except those of a pack's title template.
	untranslatedPattern = regexp.MustCompile(`\{\w+\}|\b(guest|admin|alert|health|state|reason|closed|event)\.\w`)
	packTitlePattern    = regexp.MustCompile(`(?s).*(Pack title|Название набора).*|^\{(name|event)\}$`)
	startPayloadPattern = regexp.MustCompile(`\?start=(\w+)`)
)

// assertTranslated fails if a message or button shows a catalog key or a placeholder. With -v it prints the chat.
func (f fixture) assertTranslated(user *fake.User) {
	f.t.Helper()
	var transcript strings.Builder
	for _, message := range user.Messages() {
		transcript.WriteString("\n--- " + message.SenderName + ": " + message.Text + "\n")
		texts := []string{message.Text}
		for _, button := range slices.Concat(message.Buttons...) {
			transcript.WriteString("[" + button.Label + "]")
			texts = append(texts, button.Label)
		}
		for _, text := range append(texts, message.Toasts...) {
			if message.FromBot && untranslatedPattern.MatchString(packTitlePattern.ReplaceAllString(text, "")) {
				f.t.Errorf("untranslated: %s", text)
			}
		}
	}
	if testing.Verbose() {
		f.t.Log(transcript.String())
	}
}

// buildStartCommand returns what Telegram sends when a user opens the start link in text.
func buildStartCommand(text string) string {
	return "/start " + startPayloadPattern.FindStringSubmatch(text)[1]
}
