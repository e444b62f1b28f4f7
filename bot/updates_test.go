package bot_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/testharness"
)

func TestRepeatedUpdatesAreAppliedOnce(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		guest := f.admitGuest(7)
		f.replayUpdates(func() { guest.SendPhoto(testharness.NewSelfie(7)) })
		synctest.Sleep(packDelay)
		f.assertJobCount(1)
		f.assertEqual("messages", len(guest.ReceivedMessages()), 5)

		f.replayUpdates(func() { f.Admin.SendText("/economy") })
		f.assertOneMessage(f.Admin.ReceivedMessages(), "Economy is on")
		if !f.getActiveEvent().IsEconomy {
			t.Error("economy was switched twice")
		}
		f.replayUpdates(func() { f.Admin.SendText("/qr new") })
		f.assertOneMessage(findMessages(f.Admin, "Code:"), f.getActiveEvent().Code)
	})
}

func TestFullDiskStillAllowsReplies(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		guest := f.admitGuest(7)
		for _, table := range []string{"jobs", "guests", "admissions", "events", "telegram_users", "telegram_updates", "settings", "alerts"} {
			for _, operation := range []string{"INSERT", "UPDATE"} {
				f.queryInt(fmt.Sprintf("CREATE TRIGGER full_%s_%s BEFORE %[2]s ON %[1]s BEGIN SELECT RAISE(FAIL, 'disk is full'); END; SELECT 1", table, operation))
			}
		}
		f.sendSelfie(guest, "can't take photos")
		f.assertReply(f.addUser(8), testharness.EventCode, "can't save")
		f.assertEqual("alerts", len(f.FindAlerts("disk is full")), 1)
		f.assertReply(f.Admin, "/pause", "DATA_DIR")
		f.assertReply(f.Admin, "/status", "Packs")
		f.assertEqual("unconfirmed updates", f.Telegram.CountPendingUpdates(), 0)
	})
}

func TestMessageFloodDoesNotDelayGuests(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		guest, spammer := f.admitGuest(7), f.admitGuest(8)
		before := f.Telegram.CountCalls("sendMessage")
		for id := range int64(500) {
			f.addUser(100 + id).SendText("hello")
			spammer.SendText("hello")
		}
		synctest.Sleep(time.Second)
		guest.SendPhoto(testharness.NewSelfie(7))
		if elapsed, _ := f.WaitForPack(7, time.Minute); elapsed > testharness.DefaultModelLatency+time.Second {
			t.Errorf("the guest waited %v", elapsed)
		}
		spammer.SendPhoto(testharness.NewSelfie(8))
		if _, served := f.WaitForPack(8, packDelay); !served {
			t.Error("a photo was dropped after its sender exceeded the reply limit")
		}
		synctest.Sleep(time.Hour)
		if sent := f.Telegram.CountCalls("sendMessage") - before; sent > 70 {
			t.Errorf("1000 messages got %d replies, expected at most 70", sent)
		}
		f.assertEqual("flood waits", f.Telegram.CountRateLimitErrors(), 0)
	})
}

func TestInvalidFilesAreRateLimited(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		spammer := f.admitGuest(7)
		for range 200 {
			spammer.SendDocument("a.txt", "text/plain", []byte("a list"))
			synctest.Sleep(200 * time.Millisecond)
		}
		f.assertJobCount(20)
		synctest.Sleep(2 * time.Minute)
		f.sendSelfie(spammer, "Drawing")
	})
}
