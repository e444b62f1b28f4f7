package bot_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/testharness"
)

func TestPhotoPromptIsDroppedOncePhotoArrives(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		guest := f.addUser(7)
		f.assertReply(guest, testharness.EventCode)
		f.Stop()
		f.Telegram.SetLatency(100 * time.Millisecond)
		guest.SendText("/start " + testharness.EventCode)
		guest.PressButton("agree")
		guest.SendPhoto(testharness.NewSelfie(7))
		f.Start()
		synctest.Sleep(packDelay)
		status := f.assertOneMessage(findMessages(guest, "Done"))
		if slices.ContainsFunc(findMessages(guest, "📸"), func(m fake.Message) bool { return m.ID > status.ID }) {
			t.Errorf("the chat reads %q", listTexts(guest.ReceivedMessages()))
		}
		f.assertJobCount(1)
	})
}

func TestCodeIsAcceptedInEditLinkAndCaption(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		editor := f.addUser(7)
		f.assertReply(editor, "party8", "isn't a code")
		f.assertOneMessage(f.collectReplies(editor, replyDelay, func() { editor.EditLastMessage(testharness.EventCode) }), "18 or over")
		f.pressButton(editor, "agree")
		f.assertReply(editor, "thnaks")
		f.assertEqual("answers to a corrected word", len(f.collectReplies(editor, replyDelay, func() { editor.EditLastMessage("thanks") })), 0)

		f.assertReply(f.addUser(8), "Get stickers at "+f.App.Links.GetGuestLink(f.getActiveEvent())+" before nine!", "18 or over")

		captionSender := f.addUser(9)
		f.assertOneMessage(f.collectReplies(captionSender, replyDelay, func() { captionSender.SendPhotoWithCaption(testharness.NewSelfie(9), testharness.EventCode) }), "18 or over")
		f.assertOneMessage(f.pressButton(captionSender, "agree"), "Drawing")
		f.assertOneMessage(f.collectReplies(editor, 3*time.Second, func() { editor.SendPhotoWithCaption(testharness.NewSelfie(7), "Hey there") }), "Drawing")
	})
}

func TestForwardedClaimImageIsNotSubmitted(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		f.assertReply(f.Admin, "/booth")
		f.submitBoothPhoto(testharness.NewSelfie(7))
		card, guest := findMessagesOfKind(f.Admin, fake.KindPhoto)[0], f.admitGuest(7)
		guest.SendPhotoWithCaption(card.File, card.Text)
		synctest.Sleep(packDelay)
		f.assertOneMessage(findMessages(guest, setLinkPrefix))
		f.assertJobCount(1)
	})
}

func TestNonLatinTextIsNotCountedAsWrongCode(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		user := f.Telegram.AddUser(7, "Галя", "ru")
		for range 10 {
			f.assertReply(user, "Здравствуйте, где стикеры? 🙂", "QR-код")
		}
		f.assertReply(user, "/start "+testharness.EventCode, "18 лет")
	})
}

func TestClaimAcceptsHomoglyphsDuringOwnJob(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		f.assertReply(f.Admin, "/booth")
		f.submitBoothPhoto(testharness.NewSelfie(8))
		synctest.Sleep(packDelay)
		f.queryInt("UPDATE jobs SET claim_code = 'ABE3KMXY'; SELECT 1")
		guest := f.Telegram.AddUser(7, strings.Repeat("👩‍👩‍👧", 200), "en")
		f.assertReply(guest, testharness.EventCode)
		f.pressButton(guest, "agree")
		f.sendSelfie(guest, "Drawing")
		guest.SendText(" авез кмху ")
		synctest.Sleep(packDelay)
		f.assertEqual("links", len(findMessages(guest, setLinkPrefix)), 2)
		f.assertEqual("sets", len(guest.StickerSets()), 2)
	})
}

func TestPhotoAfterDeletionRequiresCodeAgain(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		guest := f.admitGuest(7)
		guest.SendPhoto(testharness.NewSelfie(7))
		guest.SendText("/delete")
		synctest.Sleep(time.Second)
		guest.PressButton("confirm")
		guest.SendPhoto(testharness.NewSelfie(7))
		synctest.Sleep(replyDelay)
		f.assertOneMessage(findMessages(guest, "Scan the QR code"))
		f.assertReply(guest, testharness.EventCode, "18 or over")
		f.pressButton(guest, "agree")
		f.sendSelfie(guest, "Drawing")
		synctest.Sleep(packDelay)
		f.assertEqual("sets", len(guest.StickerSets()), 1)
	})
}

func TestBoothRepliesQuoteTheirAlbumPhoto(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		f.assertReply(f.Admin, "/booth")
		first := len(f.Admin.Messages()) + 1
		f.Admin.SendAlbum(slices.Repeat([][]byte{testharness.NewSelfie(7)}, 10)...)
		synctest.Sleep(time.Second / 2)
		f.Admin.DeleteMessage(first + 9)
		claim := f.assertOneMessage(slices.DeleteFunc(f.collectReplies(f.Admin, time.Second, func() { f.Admin.PressButton("consent:2") }),
			func(m fake.Message) bool { return m.Kind != fake.KindPhoto }), "Photo 2 ")
		f.assertEqual("the photo that the code quotes", claim.ReplyTo, first+1)
		synctest.Sleep(packDelay)
		f.assertEqual("the photo that the question quotes", f.assertOneMessage(findMessages(f.Admin, "Photo 7:")).ReplyTo, first+6)
		f.assertOneMessage(findMessages(f.Admin, "Photo 10:"))
	})
}

func TestServerWithoutOptionalMethodsDeliversPacks(t *testing.T) {
	optional := []string{"getWebhookInfo", "getChat", "getChatMember", "editMessageReplyMarkup", "deleteMessage", "setMyCommands", "answerCallbackQuery"}
	for _, responseBody := range []string{`{"ok":false,"error_code":404,"description":"Not Found"}`, "404 page not found"} {
		runFixture(t, func(_ *testing.T, f fixture) {
			f.interceptRequests(func(r *http.Request, network http.RoundTripper) (*http.Response, error) {
				if !slices.Contains(optional, path.Base(r.URL.Path)) {
					return network.RoundTrip(r)
				}
				if r.Body != nil {
					_, _ = io.Copy(io.Discard, r.Body)
				}
				return &http.Response{StatusCode: http.StatusNotFound, Body: io.NopCloser(strings.NewReader(responseBody))}, nil
			})
			guest := f.admitGuest(7)
			f.sendSelfie(guest, "Drawing")
			f.assertReply(f.Admin, "/booth")
			f.submitBoothPhoto(testharness.NewSelfie(8))
			f.submitBoothPhoto(testharness.NewSelfie(9))
			synctest.Sleep(packDelay)
			f.assertOneMessage(findMessages(guest, "Done"))
			f.assertEqual("log lines about a rejected token", len(f.FindLogLines("token was rejected")), 0)
		})
	}
}

// measureReplyDelay returns the time from since until the first message to u that contained substring.
func (f fixture) measureReplyDelay(u *fake.User, substring string, since time.Time) time.Duration {
	f.t.Helper()
	for _, m := range u.ReceivedMessages() {
		if strings.Contains(m.History[0].Text, substring) && !m.SentAt.Before(since) {
			return m.SentAt.Sub(since)
		}
	}
	f.t.Fatalf("user %d received no message with %q", u.ID, substring)
	return 0
}

func TestBurstOfStartCommandsIsAnsweredWithinRateLimit(t *testing.T) {
	for _, code := range []string{testharness.EventCode, "off"} {
		runFixture(t, func(t *testing.T, f fixture) {
			const guests, arrivalInterval = 500, 20 * time.Millisecond
			startedAt := time.Now()
			for i := range int64(guests) {
				f.addUser(100 + i).SendText("/start " + testharness.EventCode)
				if i%25 == 0 { // someone who found the bot by its name
					f.addUser(1000 + i).SendText("/start")
				}
				time.Sleep(arrivalInterval)
			}
			synctest.Sleep(time.Minute)
			var maxDelay time.Duration
			for i := range int64(guests) {
				maxDelay = max(maxDelay, f.measureReplyDelay(f.addUser(100+i), "18 or over", startedAt.Add(time.Duration(i)*arrivalInterval)))
				if i%25 == 0 {
					f.measureReplyDelay(f.addUser(1000+i), "Hi!", startedAt)
				}
			}
			if t.Logf("EVENT_CODE=%s: the last greeting took %v", code, maxDelay); maxDelay > 35*time.Second {
				t.Error("expected at most 35s")
			}
			f.assertEqual("flood waits", f.Telegram.CountRateLimitErrors(), 0)
		}, "EVENT_CODE="+code)
	}
}

func TestFloodAtPublicEventDoesNotDelayGuests(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		guest, textSender := f.admitGuest(7), f.admitGuest(8)
		for id := range int64(6000) {
			f.addUser(100 + id).SendText(fmt.Sprint("/start ", id))
		}
		synctest.Sleep(time.Second)
		startedAt, newUser := time.Now(), f.addUser(9)
		guest.SendPhoto(testharness.NewSelfie(7))
		textSender.SendText("hello")
		newUser.SendText("/start")
		synctest.Sleep(replyDelay)
		for name, elapsed := range map[string]time.Duration{
			"a photo": f.measureReplyDelay(guest, "to go", startedAt), "a text": f.measureReplyDelay(textSender, "only draw", startedAt),
			"a new user": f.measureReplyDelay(newUser, "18 or over", startedAt),
		} {
			if elapsed > time.Second {
				t.Errorf("%s was answered after %v", name, elapsed)
			}
		}
	}, "EVENT_CODE=off")
}

func TestCorrectCodePromotesQueuedReplies(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		editor, startedAt := f.addUser(7), time.Now()
		for i := range int64(900) { // a little faster than they can be greeted
			f.addUser(100 + i).SendText(testharness.EventCode)
			switch i {
			case 100:
				editor.SendText("/start")
				editor.SendText("party8")
			case 200:
				editor.SendText(testharness.EventCode)
				startedAt = time.Now()
			}
			time.Sleep(40 * time.Millisecond)
		}
		synctest.Sleep(replyDelay)
		if elapsed := f.measureReplyDelay(editor, "18 or over", startedAt); elapsed > 2*replyDelay || !strings.Contains(editor.ReceivedMessages()[2].Text, "18 or over") {
			t.Errorf("greeted after %v: %q", elapsed, listTexts(editor.ReceivedMessages()))
		}
	})
}

func TestPublicEventDetectsStaleNoticeWithoutStoredRow(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		quick, slow, later := f.addUser(7), f.addUser(8), f.addUser(9)
		f.assertReply(quick, "/start", "18 or over")
		f.assertReply(slow, "hello", "18 or over")
		f.assertEqual("rows", f.countGuestRows(), 0)
		f.Restart()
		f.assertOneMessage(f.pressButton(quick, "agree"), "📸")
		f.Restart("FALLBACK_AI_PROVIDER=openai")
		f.assertReply(later, "/start", "or OpenAI")
		f.Restart()
		f.assertOneMessage(f.pressButton(later, "agree"), "📸")
		f.assertOneMessage(f.pressButton(slow, "agree"), "or OpenAI")
		f.assertOneMessage(f.pressButton(slow, "agree"), "📸")
	}, "EVENT_CODE=off")
}

func TestPinnedMessageGetsNoReply(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		guest := f.admitGuest(7)
		f.assertEqual("answers", len(f.collectReplies(guest, replyDelay, func() { guest.PinMessage(guest.ReceivedMessages()[0].ID) })), 0)
	})
}

func TestStatusShowsNoProbeTimeWhileQueueIsEmpty(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		f.setModelFault(fake.FaultOutOfCredit)
		f.sendSelfie(f.admitGuest(7))
		synctest.Sleep(packDelay)
		f.assertReply(f.Admin, "/status", "Next try at")
		synctest.Sleep(time.Hour)
		f.assertReply(f.Admin, "/status", "billing problem", "with the next photo")
		panel, request := httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
		request.SetBasicAuth("admin", testharness.PanelPassword)
		if f.App.Panel.ServeHTTP(panel, request); !strings.Contains(panel.Body.String(), "with the next photo") {
			t.Error("the panel shows a probe time, expected \"with the next photo\"")
		}
	}, "FALLBACK_AI_PROVIDER=openai")
}
