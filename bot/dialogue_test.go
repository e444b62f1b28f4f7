package bot_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/job"
	"sticker-bot/internal/testharness"
)

func TestGuestGetsPackAfterCodeConsentAndPhoto(t *testing.T) {
	for language, expected := range map[string][]string{
		"en": {"18 or over", "selfie", "Drawing", "one more pack", "Done"},
		"ru": {"18 лет", "селфи", "Рисую", "ещё 1 набор ", "Готово"},
	} {
		t.Run(language, func(t *testing.T) {
			runFixture(t, func(t *testing.T, f fixture) {
				guest := f.Telegram.AddUser(7, "<b>*_Аня", language)
				f.assertReply(guest, "/start "+testharness.EventCode, testharness.EventName, "Google Gemini", expected[0])
				agreed := time.Now()
				f.assertOneMessage(f.pressButton(guest, "agree"), expected[1])
				record, _ := f.App.Store.GetGuest(t.Context(), f.App.Store.DeriveGuestID(job.ChannelTelegram, "7"))
				if record.NoticeVersion == 0 || !record.ConsentedAt.Equal(agreed) {
					t.Errorf("consent recorded as %+v", record)
				}

				sent := time.Now()
				status := f.sendSelfie(guest, expected[2])
				synctest.Sleep(packDelay)
				link := f.assertOneMessage(findMessages(guest, setLinkPrefix), expected[3])
				if !status.SentAt.Equal(sent) || link.SentAt.Sub(sent) > testharness.DefaultModelLatency+100*time.Millisecond {
					t.Errorf("answered after %v, delivered after %v", status.SentAt.Sub(sent), link.SentAt.Sub(sent))
				}
				set := f.Telegram.ListStickerSets()[0]
				if sticker := f.assertOneMessage(findMessagesOfKind(guest, fake.KindSticker)); sticker.SetName != set.Name || !strings.Contains(link.Text, set.Name) {
					t.Errorf("the sticker and the link are not of %s", set.Name)
				}
				if set.Title != "<b>*_Аня · "+testharness.EventName || !testharness.IsSetFromGuest(set, 7) {
					t.Errorf("set %q is not the guest's", set.Title)
				}
				f.assertEqual("closed status", f.assertOneMessage(findMessages(guest, expected[4])).ID, status.ID)
				f.assertEqual("buttons left on the notice", len(guest.ReceivedMessages()[0].Buttons), 0)
				f.assertReply(guest, "/help", "/delete", expected[0])
				f.assertTranslated(guest)
			})
		})
	}
}

func TestEventCodeIsNormalized(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		for i, typed := range []string{"PARTY7", " Party 7 ", "party-7.", "/start PARTY7", "РАRТУ7", "https://t.me/party_bot?start=party7"} {
			f.assertReply(f.addUser(int64(10+i)), typed, "18 or over")
		}
	})
}

func TestUnknownUserCausesNoDownloadOrWrite(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		unknownUser := f.addUser(7)
		f.assertReply(unknownUser, "/start", "QR code")
		f.assertReply(unknownUser, "party8", "isn't a code")
		f.sendSelfie(unknownUser, "QR code")
		f.assertOneMessage(f.collectReplies(unknownUser, replyDelay, func() { unknownUser.SendAlbum(testharness.NewSelfie(7), testharness.NewSelfie(7)) }), "QR code")
		f.assertReply(unknownUser, "/delete", "nothing")
		f.assertReply(unknownUser, "/help", "QR code")
		f.assertReply(unknownUser, "/id", "7", "ADMIN_IDS")
		f.assertNoReply(unknownUser, "/pause")
		f.assertEqual("downloads", f.Telegram.CountCalls("getFile"), 0)
		f.assertEqual("rows", f.queryInt("SELECT (SELECT count(*) FROM jobs) + (SELECT count(*) FROM telegram_updates)")+f.countGuestRows(), 0)
	})
}

func TestWrongCodesAreLimited(t *testing.T) {
	for _, wrong := range []string{"guess", "/start ABCD2345"} {
		runFixture(t, func(_ *testing.T, f fixture) {
			unknownUser := f.addUser(7)
			for range 8 {
				f.assertReply(unknownUser, wrong, "isn't a code")
			}
			f.assertReply(unknownUser, testharness.EventCode, "Too many tries", "about 9 minutes")
			f.assertReply(f.addUser(8), testharness.EventCode, "18 or over")
			synctest.Sleep(10 * time.Minute)
			f.assertReply(unknownUser, testharness.EventCode, "18 or over")
		})
	}
}

func TestPublicEventAdmitsEveryoneUntilCodeIsSet(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		guest := f.addUser(7)
		f.assertReply(guest, "/start", "18 or over")
		f.assertOneMessage(f.pressButton(guest, "agree"), "selfie")
		f.assertReply(f.Admin, "/qr new", "code")
		f.Restart("EVENT_CODE=")
		f.sendSelfie(guest, "QR code")
	}, "EVENT_CODE=off")
}

func TestPhotoIsNotDownloadedBeforeConsent(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		guest := f.addUser(7)
		f.assertReply(guest, testharness.EventCode)
		f.sendSelfie(guest, "as soon as you tap Agree")
		f.Restart()
		synctest.Sleep(time.Hour)
		f.assertEqual("downloads before Agree", f.Telegram.CountCalls("getFile"), 0)
		guest.PressButton("agree")
		f.assertOneMessage(f.pressButton(guest, "agree"), "Drawing")
		synctest.Sleep(packDelay)
		f.assertOneMessage(findMessages(guest, setLinkPrefix))
		f.assertJobCount(1)
	})
}

func TestPhotoWithoutConsentExpires(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		guest := f.addUser(7)
		f.assertReply(guest, testharness.EventCode)
		f.sendSelfie(guest)
		f.Stop()
		time.Sleep(49 * time.Hour)
		f.Start()
		f.assertOneMessage(f.pressButton(guest, "agree"), "Send me a selfie")
	})
}

func TestNewProviderRequiresNewConsent(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		agreed, undecided := f.admitGuest(7), f.addUser(8)
		f.assertReply(undecided, testharness.EventCode)
		f.Restart("FALLBACK_AI_PROVIDER=openai")
		f.assertReply(agreed, "/start", "have changed", "Google Gemini or OpenAI")
		f.sendSelfie(agreed, "tap Agree")
		f.assertJobCount(0)
		f.assertOneMessage(f.pressButton(agreed, "agree"), "Drawing")
		f.assertOneMessage(f.pressButton(undecided, "agree"), "Google Gemini or OpenAI") // the old button belongs to the previous notice
		f.assertOneMessage(f.pressButton(undecided, "agree"), "Send me a selfie")
	})
}

func TestEveryMessageKindGetsOneReply(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		guest := f.admitGuest(7)
		for _, send := range []func(){guest.SendVideo, guest.SendVoice, guest.SendSticker, guest.SendGIF, func() { guest.SendText("thank you") }} {
			f.assertOneMessage(f.collectReplies(guest, replyDelay, send), "only draw from photos")
		}
		f.assertOneMessage(f.collectReplies(guest, replyDelay, func() { guest.SendDocument("a.jpg", "image/jpeg", make([]byte, 20<<20+1)) }), "20 MB")
		f.assertEqual("downloads", f.Telegram.CountCalls("getFile"), 0)
		f.assertOneMessage(f.collectReplies(guest, replyDelay, func() { guest.SendDocument("a.jpg", "image/jpeg", []byte("a list")) }), "doesn't look like a picture")
		f.assertOneMessage(f.collectReplies(guest, 3*time.Second, func() { guest.SendDocument("a.bin", "application/octet-stream", testharness.NewSelfie(7)) }), "Drawing")
		f.sendSelfie(guest, "still working")
		synctest.Sleep(packDelay)

		album := func() { guest.SendAlbum(testharness.NewSelfie(7), testharness.NewSelfie(8), testharness.NewSelfie(9)) }
		f.assertOneMessage(f.collectReplies(guest, 3*time.Second, album), "Drawing")
		synctest.Sleep(packDelay)
		f.assertOneMessage(f.collectReplies(guest, replyDelay, album), "all your packs")
		f.assertReply(guest, "thanks!", "all your packs")
		f.assertEqual("sets", len(f.Telegram.ListStickerSets()), 2)
		f.assertEqual("offers of another pack", len(findMessages(guest, "Fancy another")), 1)
		f.assertTranslated(guest)
	})
}

func TestEveryFailureReasonHasGuestMessage(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		channel, guest := f.newChannel(), f.admitGuest(7)
		j := f.addFailedJob(guest)
		for _, reason := range []job.FailureReason{
			job.FailureNotImage, job.FailureCorruptPhoto, job.FailurePhotoTooSmall, job.FailureBlankPhoto, job.FailurePhotoTooLarge,
			job.FailureUnsupportedPhoto, job.FailurePhotoTooComplex, job.FailurePhotoRefused, job.FailureDownload, job.FailureBadRequest,
			job.FailureNoImage, job.FailureBadSheets, job.FailureTimeout, job.FailureQueueStalled, job.FailurePublish, job.FailureInternal,
		} {
			j.FailureReason = reason
			f.assertOneMessage(f.collectReplies(guest, replyDelay, func() { f.assertNoError(channel.NotifyFailure(t.Context(), j)) }), " ")
		}
		f.assertTranslated(guest)
	})
}

func TestClosedEventIsReportedBeforePhotoPrompt(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		f.sendSelfie(f.admitGuest(7), "Drawing")
		late := f.admitGuest(8)
		f.assertOneMessage(findMessages(late, "given out"))
		f.sendSelfie(late, "given out")
		f.Restart("EVENT_MAX_PACKS=9", "EVENT_ENDS="+time.Now().Add(time.Hour).Format(time.RFC3339))
		synctest.Sleep(time.Hour)
		f.sendSelfie(late, "has ended")
	}, "EVENT_MAX_PACKS=1")
}

func TestDeleteCommandRemovesSetsAndDataButNotAllowance(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		guest := f.admitGuest(7)
		f.sendSelfie(guest)
		synctest.Sleep(packDelay)
		f.assertReply(guest, "/delete", "can't be undone")
		f.pressButton(guest, "keep")
		f.assertEqual("sets kept", len(f.Telegram.ListStickerSets()), 1)

		f.sendSelfie(guest)
		f.assertReply(guest, "/delete")
		f.pressButton(guest, "confirm")
		synctest.Sleep(packDelay)
		f.assertOneMessage(findMessages(guest, "are deleted"))
		f.assertOneMessage(findMessages(guest, "was canceled"))
		f.assertEqual("sets", len(f.Telegram.ListStickerSets()), 0)
		f.assertEqual("rows that identify the guest", f.queryInt("SELECT (SELECT count(*) FROM telegram_jobs) + (SELECT count(*) FROM jobs WHERE guest_id != 0 OR idempotency_key != '')")+f.countGuestRows(), 0)
		f.assertReply(guest, testharness.EventCode, "18 or over")
		f.assertOneMessage(f.pressButton(guest, "agree"), "all your packs")
	})
}

func TestGuestsRejectedByPauseAreInvitedOnce(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		served, rejected, blocker, idle := f.admitGuest(7), f.admitGuest(8), f.admitGuest(9), f.admitGuest(10)
		f.sendSelfie(served)
		f.assertReply(f.Admin, "/pause", "Paused")
		f.sendSelfie(rejected, "pause")
		f.sendSelfie(blocker, "pause")
		blocker.BlockBot()
		newUser := f.admitGuest(11)
		f.Restart()
		synctest.Sleep(time.Hour)
		f.assertOneMessage(findMessages(served, setLinkPrefix))
		f.sendSelfie(rejected, "pause")

		f.assertReply(f.Admin, "/resume", "Resumed")
		f.assertReply(f.Admin, "/resume", "wasn't paused")
		f.Restart()
		synctest.Sleep(time.Hour)
		f.assertOneMessage(findMessages(rejected, "We're back"))
		f.assertOneMessage(findMessages(newUser, "We're back"))
		f.assertEqual("invitations to other guests", len(findMessages(served, "We're back"))+len(findMessages(idle, "We're back")), 0)
		f.assertEqual("pending invitations", f.queryInt("SELECT count(*) FROM telegram_users WHERE notify_on_resume"), 0)
	})
}

func TestInvitationIsSentAfterRestart(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		f.assertReply(f.Admin, "/pause")
		guest := f.admitGuest(7)
		f.Telegram.FailNext("sendMessage", 1000, fake.TelegramFault{Kind: fake.TelegramBadGateway})
		f.assertNoReply(f.Admin, "/resume")
		f.Stop()
		f.Telegram.SetHook("sendMessage", nil)
		f.assertOneMessage(f.collectReplies(guest, replyDelay, f.Start), "We're back")
	})
}

func TestCommandMenusMatchRole(t *testing.T) {
	const adminCommandCount = 20
	runFixture(t, func(t *testing.T, f fixture) {
		for _, language := range []string{"en", "ru", "de"} {
			if actual := f.Telegram.ListCommands(7, language); !slices.Equal(actual, []string{"start", "help", "language", "delete", "id"}) {
				t.Errorf("a guest's menu in %s is %v", language, actual)
			}
		}
		f.assertEqual("an admin's commands", len(f.Telegram.ListCommands(testharness.AdminID, "ru")), adminCommandCount)
		f.addUser(2).SendText("/start")
		synctest.Sleep(replyDelay)
		f.assertEqual("commands of an admin who came later", len(f.Telegram.ListCommands(2, "en")), adminCommandCount)
	}, "ADMIN_IDS=1,2")
}

// endEvent sets the event's end and sleeps until it.
func (f fixture) endEvent() {
	f.Restart("EVENT_ENDS=" + time.Now().Add(time.Hour).Format(time.RFC3339))
	synctest.Sleep(time.Hour)
}

func TestUserAfterEventEndIsAskedForNothing(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		guest, user := f.admitGuest(7), f.addUser(8)
		f.endEvent()
		for _, text := range []string{"/start", "hello", "/start " + testharness.EventCode} {
			f.assertReply(user, text, "has ended")
			f.assertReply(guest, text, "has ended")
		}
		f.sendSelfie(user, "has ended")
		f.assertOneMessage(f.collectReplies(guest, replyDelay, func() { guest.SendDocument("a.jpg", "image/jpeg", make([]byte, 20<<20+1)) }), "has ended")
	})
}

func TestPhraseWithClaimCodeFormIsNotWrongCode(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		guest := f.admitGuest(7)
		for range 10 {
			f.assertReply(guest, "Hey there", "only draw from photos")
		}
		f.assertReply(f.Admin, "/booth")
		guest.SendText(f.submitBoothPhoto(testharness.NewSelfie(7)))
		synctest.Sleep(packDelay)
		f.assertOneMessage(findMessages(guest, setLinkPrefix))
	})
}

func TestReturningGuestsPhotoWithCodeCaptionIsSubmitted(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		guest := f.admitGuest(7)
		f.Restart("EVENT_NAME=Wedding", "EVENT_CODE=rings9")
		f.assertOneMessage(f.collectReplies(guest, 3*time.Second, func() { guest.SendPhotoWithCaption(testharness.NewSelfie(7), "Rings9") }), "Drawing")
	})
}

func TestBlockedGuestCanDeleteButNotSubmitOrClaim(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		guest := f.admitGuest(7)
		f.receivePack(guest)
		f.assertNoError(f.App.Guests.SetBlocked(t.Context(), 1, true))
		f.sendSelfie(guest, "can't make a pack for you")
		f.assertReply(f.Admin, "/booth")
		f.assertReply(guest, f.submitBoothPhoto(testharness.NewSelfie(7)), "can't make a pack for you")
		f.assertReply(guest, "/delete")
		f.pressButton(guest, "confirm")
		f.assertEqual("sets", f.Telegram.CountStickerSets(), 0)
		f.assertReply(guest, testharness.EventCode)
		f.assertOneMessage(f.pressButton(guest, "agree"), "can't make a pack for you")
	})
}

func TestGuestCommandRepliesGoToTheirTopic(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		forum := f.Telegram.AddForum(-1005, "Guests")
		member := f.addUser(7).InTopic(forum, forum.AddTopic())
		f.assertReply(member, "/id@party_bot", "-1005")
		f.assertReply(member, "/delete@party_bot", "private chat")
		f.assertReply(member, "/help@party_bot", "QR code")
		f.assertNoReply(member, "/help@other_bot")
	})
}
