package bot_test

import (
	"database/sql"
	"log/slog"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/bot"
	"sticker-bot/bot/chat"
	"sticker-bot/internal/app"
	"sticker-bot/internal/event"
	"sticker-bot/internal/fake"
	"sticker-bot/internal/job"
	"sticker-bot/internal/testharness"
)

const (
	replyDelay    = 5 * time.Second // enough for any reply, and not for a pack
	packDelay     = 30 * time.Second
	setLinkPrefix = "t.me/addstickers/"
)

// fixture adds this package's helpers to a harness.
type fixture struct {
	*testharness.Harness
	t *testing.T
}

func runFixture(t *testing.T, test func(*testing.T, fixture), settings ...string) {
	t.Helper()
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) { test(t, fixture{h, t}) }, settings...)
}

// collectReplies returns the messages that the bot sends to u during action and the following delay.
func (f fixture) collectReplies(u *fake.User, delay time.Duration, action func()) []fake.Message {
	previousCount := len(u.Messages())
	action()
	synctest.Sleep(delay)
	return slices.DeleteFunc(u.Messages()[previousCount:], func(m fake.Message) bool { return !m.FromBot || m.Deleted })
}

// assertOneMessage requires exactly one message, which contains all of substrings, and returns it.
func (f fixture) assertOneMessage(actual []fake.Message, substrings ...string) fake.Message {
	f.t.Helper()
	if len(actual) != 1 {
		f.t.Fatalf("expected one message with %q, actual %q", substrings, listTexts(actual))
	}
	for _, substring := range substrings {
		if !strings.Contains(actual[0].Text, substring) {
			f.t.Fatalf("expected %q in:\n%s", substring, actual[0].Text)
		}
	}
	return actual[0]
}

func (f fixture) assertReply(u *fake.User, text string, substrings ...string) fake.Message {
	f.t.Helper()
	return f.assertOneMessage(f.collectReplies(u, replyDelay, func() { u.SendText(text) }), substrings...)
}

// sendSelfie requires one reply, which contains all of substrings, and returns it.
func (f fixture) sendSelfie(u *fake.User, substrings ...string) fake.Message {
	f.t.Helper()
	return f.assertOneMessage(f.collectReplies(u, 3*time.Second, func() { u.SendPhoto(testharness.NewSelfie(u.ID)) }), substrings...)
}

func (f fixture) assertNoReply(u *fake.User, text string) {
	f.t.Helper()
	if actual := f.collectReplies(u, replyDelay, func() { u.SendText(text) }); len(actual) > 0 {
		f.t.Fatalf("expected no reply to %q, actual %q", text, listTexts(actual))
	}
}

// pressButton presses the newest button with that callback data, and returns the new messages.
func (f fixture) pressButton(u *fake.User, data string) []fake.Message {
	f.t.Helper()
	return f.collectReplies(u, 3*time.Second, func() {
		if !u.PressButton(data) {
			f.t.Fatalf("no button %q under %q", data, listTexts(u.ReceivedMessages()))
		}
	})
}

// admitGuest returns a user who has agreed and has received the reply to that.
func (f fixture) admitGuest(id int64) *fake.User {
	guest := f.AdmitGuest(id)
	synctest.Sleep(replyDelay)
	return guest
}

func (f fixture) addUser(id int64) *fake.User { return f.Telegram.AddUser(id, "Annabel", "en") }

func (f fixture) assertEqual(name string, actual, expected int) {
	f.t.Helper()
	if actual != expected {
		f.t.Fatalf("%s: actual %d, expected %d", name, actual, expected)
	}
}

func (f fixture) assertNoError(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) assertJobCount(expected int) {
	f.t.Helper()
	f.assertEqual("jobs", f.queryInt("SELECT count(*) FROM jobs"), expected)
}

func (f fixture) countGuestRows() int {
	return f.queryInt("SELECT (SELECT count(*) FROM guests) + (SELECT count(*) FROM admissions) + (SELECT count(*) FROM telegram_users)")
}

func (f fixture) getActiveEvent() event.Event {
	f.t.Helper()
	e, err := f.App.Store.GetActiveEvent(f.t.Context())
	f.assertNoError(err)
	return e
}

func (f fixture) setModelFault(fault fake.ModelFault) {
	f.Gemini.SetFault(func(fake.ImageRequest) fake.ModelFault { return fault })
}

// queryInt runs statements in the bot's database, and returns the integer in the last one's first row.
func (f fixture) queryInt(statements string) (result int) {
	f.t.Helper()
	db, err := sql.Open("sqlite", filepath.Join(f.DataDirectory, "bot.db"))
	f.assertNoError(err)
	defer db.Close()
	f.assertNoError(db.QueryRowContext(f.t.Context(), statements).Scan(&result))
	return result
}

// newChannel returns a Channel on the bot's store that no pipeline calls.
func (f fixture) newChannel() *bot.Channel {
	f.t.Helper()
	client, err := app.ConnectTelegram(f.t.Context(), f.LoadConfig(), f.Dependencies)
	f.assertNoError(err)
	log := slog.New(slog.DiscardHandler)
	sends := chat.NewSendQueue(client, log)
	f.t.Cleanup(sends.Close)
	return bot.NewChannel(bot.Services{Client: client, Sends: sends, Store: f.App.Store, Log: log}, f.Dependencies.RenderPreview)
}

// addFailedJob submits an invalid photo as owner, and returns the job, which the pipeline has finished with.
func (f fixture) addFailedJob(owner *fake.User) job.Job {
	f.t.Helper()
	owner.SendPhoto([]byte("a list"))
	synctest.Sleep(replyDelay)
	j, err := f.App.Store.GetJob(f.t.Context(), job.ID(f.queryInt("SELECT max(id) FROM jobs")))
	f.assertNoError(err)
	return j
}

// interceptRequests restarts the bot with intercept in front of its network.
func (f fixture) interceptRequests(intercept func(r *http.Request, network http.RoundTripper) (*http.Response, error)) {
	network := f.Dependencies.HTTP.Transport
	f.Dependencies.HTTP = &http.Client{Transport: roundTripFunc(func(r *http.Request) (*http.Response, error) { return intercept(r, network) })}
	f.Restart()
}

// replayUpdates restarts the bot before it has confirmed action's updates, so that it receives them twice.
func (f fixture) replayUpdates(action func()) {
	f.t.Helper()
	var isPollBlocked atomic.Bool
	f.interceptRequests(func(r *http.Request, network http.RoundTripper) (*http.Response, error) {
		if isPollBlocked.Load() && strings.HasSuffix(r.URL.Path, "/getUpdates") {
			<-r.Context().Done()
			return nil, r.Context().Err()
		}
		return network.RoundTrip(r)
	})
	isPollBlocked.Store(true) // the poll in flight still returns the next batch
	action()
	synctest.Sleep(replyDelay)
	if f.Telegram.CountPendingUpdates() == 0 {
		f.t.Fatal("the updates were confirmed")
	}
	f.Stop()
	isPollBlocked.Store(false)
	f.Start()
	synctest.Sleep(replyDelay)
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func listTexts(messages []fake.Message) (texts []string) {
	for _, m := range messages {
		texts = append(texts, m.Text)
	}
	return texts
}

func findMessages(u *fake.User, substring string) []fake.Message {
	return slices.DeleteFunc(u.ReceivedMessages(), func(m fake.Message) bool { return !strings.Contains(m.Text, substring) })
}

func findMessagesOfKind(u *fake.User, kind fake.MessageKind) []fake.Message {
	return slices.DeleteFunc(u.ReceivedMessages(), func(m fake.Message) bool { return m.Kind != kind })
}

var untranslatedPattern = regexp.MustCompile(`\{\w+\}|\b(guest|admin|alert|booth|health|state|reason|closed)\.\w`)

// assertTranslated fails if a message to u showed a key or a placeholder. With -v it prints the transcript.
func (f fixture) assertTranslated(u *fake.User) {
	f.t.Helper()
	var transcript strings.Builder
	for _, m := range u.Messages() {
		for _, revision := range m.History {
			if m.FromBot && untranslatedPattern.MatchString(revision.Text) {
				f.t.Errorf("untranslated: %s", revision.Text)
			}
			transcript.WriteString(revision.EditedAt.Format("\n04:05 ") + m.SenderName + " " + string(m.Kind) + ": " + revision.Text)
		}
	}
	f.t.Log(transcript.String())
}
