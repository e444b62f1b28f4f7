package bot_test

import (
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/job"
	"sticker-bot/internal/testharness"
	"sticker-bot/pipeline"
)

var durationPattern = regexp.MustCompile(`(\d+) (hour|minute|second)`)

func parseTimeLeft(text string) (left time.Duration) {
	for _, part := range durationPattern.FindAllStringSubmatch(text, -1) {
		n, _ := strconv.Atoi(part[1])
		left += time.Duration(n) * map[string]time.Duration{"hour": time.Hour, "minute": time.Minute, "second": time.Second}[part[2]]
	}
	return left
}

func TestStatusMessageIsAccurateWithFewEdits(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		var guests []*fake.User
		for id := range int64(60) {
			guests = append(guests, f.AdmitGuest(10+id))
		}
		f.sendSelfie(f.admitGuest(7)) // so that the provider's speed is known
		synctest.Sleep(2 * time.Minute)
		for _, guest := range guests {
			guest.SendPhoto(testharness.NewSelfie(guest.ID))
		}
		synctest.Sleep(15 * time.Minute)

		sampleCount, inaccurateCount, maxEditCount := 0, 0, 0
		for _, guest := range guests {
			status, delivered := f.assertOneMessage(findMessages(guest, "Done")), f.assertOneMessage(findMessages(guest, setLinkPrefix)).SentAt
			maxEditCount = max(maxEditCount, len(status.History)-1)
			for at := status.SentAt; delivered.Sub(at) > 20*time.Second; at = at.Add(time.Second) {
				next := slices.IndexFunc(status.History, func(r fake.Revision) bool { return r.EditedAt.After(at) })
				actualTimeLeft := delivered.Sub(at)
				if sampleCount++; (parseTimeLeft(status.History[next-1].Text) - actualTimeLeft).Abs() > actualTimeLeft/3 {
					inaccurateCount++
				}
			}
		}
		t.Logf("error above a third in %d of %d samples; at most %d edits", inaccurateCount, sampleCount, maxEditCount)
		if inaccurateCount > sampleCount/20 || maxEditCount > 30 {
			t.Fail()
		}
		f.assertEqual("flood waits", f.Telegram.CountRateLimitErrors(), 0)
		f.assertTranslated(guests[len(guests)-1])
	}, "GEMINI_RPM=5", "GEMINI_IMAGE_MODEL=gemini-nano-banana-3")
}

func TestHeldJobShowsDelayInOneStatusMessage(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		f.Gemini.SetLimits(fake.Limits{PerDay: 10, ExternalUsedToday: 10})
		guest := f.admitGuest(7)
		status := f.sendSelfie(guest, "will come later", "about 8 hours")
		f.Restart()
		synctest.Sleep(8*time.Hour + time.Minute)
		f.assertOneMessage(findMessages(guest, setLinkPrefix))
		closed := f.assertOneMessage(findMessages(guest, "Done"))
		f.assertEqual("the status message", closed.ID, status.ID)
		f.assertEqual("messages", len(guest.ReceivedMessages()), 5)
		if edits := len(closed.History); edits > 60 {
			t.Errorf("%d edits in 8 hours, expected at most 60", edits)
		}
		f.assertTranslated(guest)
	})
}

func TestRestartDuringStatusSendLeavesOneStatusMessage(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		guest := f.admitGuest(7)
		f.Telegram.FailNext("sendMessage", 1, fake.TelegramFault{Delay: 2 * time.Second})
		actual := f.collectReplies(guest, packDelay, func() {
			guest.SendPhoto(testharness.NewSelfie(7))
			synctest.Sleep(time.Second)
			f.Restart()
		})
		f.assertEqual("status, sticker and link", len(actual), 3)
		f.assertOneMessage(actual[:1], "Done")
	})
}

func TestDeletedStatusMessageDoesNotBlockDelivery(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		guest := f.admitGuest(7)
		guest.DeleteMessage(f.sendSelfie(guest).ID)
		synctest.Sleep(packDelay)
		f.assertOneMessage(findMessages(guest, setLinkPrefix))
	})
}

func TestDelayedSetIsSentAsMessagesOnce(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		guest := f.admitGuest(7)
		f.Telegram.FailNext("createNewStickerSet", 1, fake.TelegramFault{Kind: fake.TelegramFloodWait, RetryAfter: 5 * time.Minute})
		f.sendSelfie(guest)
		synctest.Sleep(time.Minute)
		f.assertEqual("stickers sent as messages", len(findMessagesOfKind(guest, fake.KindSticker)), 18)
		f.Restart()
		synctest.Sleep(5 * time.Minute)
		f.assertOneMessage(findMessages(guest, "one by one"))
		f.assertOneMessage(findMessages(guest, setLinkPrefix))
		f.assertEqual("stickers", len(findMessagesOfKind(guest, fake.KindSticker)), 19)
		f.assertEqual("image requests", len(f.Gemini.Requests()), 2)
	})
}

func TestShortSetDelaySendsNoExtraStickers(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		guest := f.admitGuest(7)
		f.Telegram.FailNext("createNewStickerSet", 1, fake.TelegramFault{Kind: fake.TelegramFloodWait, RetryAfter: 20 * time.Second})
		f.sendSelfie(guest)
		synctest.Sleep(time.Minute)
		f.assertOneMessage(findMessagesOfKind(guest, fake.KindSticker))
	})
}

func TestOccupiedSetNameIsReplaced(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		guest := f.admitGuest(7)
		f.Telegram.FailNext("createNewStickerSet", 1, fake.TelegramFault{Kind: fake.TelegramNameOccupied})
		f.sendSelfie(guest)
		synctest.Sleep(5 * time.Minute)
		f.assertEqual("sets", len(f.Telegram.ListStickerSets()), 1)
		f.assertOneMessage(findMessages(guest, setLinkPrefix), f.Telegram.ListStickerSets()[0].Name)
	})
}

func TestPackIsRedeliveredAfterUnblock(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		guest := f.admitGuest(7)
		f.sendSelfie(guest)
		guest.BlockBot()
		synctest.Sleep(time.Hour)
		f.assertEqual("unreachable", len(f.FindLogLines("STAGE_SUMMARY", "reason=unreachable")), 1)
		f.assertEqual("alerts", len(f.FindAlerts("")), 0)
		guest.UnblockBot()
		synctest.Sleep(replyDelay)
		f.assertOneMessage(findMessages(guest, setLinkPrefix))
		f.assertEqual("stale status messages", len(findMessages(guest, "Drawing")), 0)
		f.assertEqual("sets", len(f.Telegram.ListStickerSets()), 1)
		f.assertEqual("image requests", len(f.Gemini.Requests()), 2)
	})
}

func TestFailedDownloadRequestsPhotoAgain(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		guest := f.admitGuest(7)
		f.Telegram.FailNext("getFile", 100, fake.TelegramFault{Kind: fake.TelegramFileUnavailable})
		f.assertOneMessage(f.collectReplies(guest, time.Minute, func() { guest.SendPhoto(testharness.NewSelfie(7)) }), "Telegram didn't pass")
	})
}

func TestDeliverPackClassifiesPermanentErrors(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		channel, j := f.newChannel(), f.addFailedJob(f.admitGuest(7))
		for expected, loadPack := range map[job.FailureReason]func() (job.Pack, error){
			job.FailureInternal: func() (job.Pack, error) { return nil, fs.ErrNotExist },
			job.FailurePublish: func() (job.Pack, error) {
				return job.Pack{{WebP: []byte("x"), Emoji: []string{"no emoji"}}}, nil
			},
		} {
			if err := channel.DeliverPack(t.Context(), pipeline.Delivery{Job: j, Event: f.getActiveEvent(), LoadPack: loadPack}); !errors.Is(err, expected) {
				t.Errorf("actual %v, expected %v", err, expected)
			}
		}
	})
}

var positionPattern = regexp.MustCompile(`number (\d+) in line`)

func TestShownPositionNeverRisesUnderRateLimits(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		f.Gemini.SetLimits(fake.Limits{PerMinute: 3})
		f.Gemini.SetNoise(fake.Noise{Seed: 1, RateLimitRate: 0.2})
		var guests []*fake.User
		for id := range int64(25) {
			guests = append(guests, f.AdmitGuest(10+id))
			guests[id].SendPhoto(testharness.NewSelfie(10 + id))
		}
		synctest.Sleep(20 * time.Minute)
		for _, guest := range guests {
			maxPosition, history := len(guests), f.assertOneMessage(findMessages(guest, "Done")).History
			for _, revision := range history {
				if match := positionPattern.FindStringSubmatch(revision.Text); match != nil {
					position, _ := strconv.Atoi(match[1])
					if position > maxPosition {
						t.Fatalf("guest %d: position %d after at most %d in %v", guest.ID, position, maxPosition, history)
					}
					maxPosition = position
				} else if strings.Contains(revision.Text, "Drawing") {
					maxPosition = 0
				}
			}
		}
	})
}
