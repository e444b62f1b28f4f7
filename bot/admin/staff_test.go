package admin_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/bot/admin"
	"sticker-bot/internal/alert"
	"sticker-bot/internal/fake"
)

func (f fixture) getOwnerLink() string {
	f.t.Helper()
	link, err := f.App.Console.GetOwnerLink(f.t.Context())
	if err != nil {
		f.t.Fatal(err)
	}
	return link
}

func (f fixture) assertRole(user *fake.User, expected admin.Role) {
	f.t.Helper()
	if actual, err := f.App.Console.GetRole(f.t.Context(), user.ID); err != nil || actual != expected {
		f.t.Fatalf("user %d has role %d (%v), expected %d", user.ID, actual, err, expected)
	}
}

// createInvitation returns the /start command of a new link for the role in label.
func (f fixture) createInvitation(inviter *fake.User, label string) string {
	f.t.Helper()
	f.assertReply(inviter, "/staff")
	return buildStartCommand(f.assertOneMessage(f.pressLabel(inviter, label), "works once").Text)
}

func TestOwnerLinkWorksOnceAndSurvivesRestart(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		link, other := f.getOwnerLink(), f.addUser(2)
		f.Restart()
		assertEqual(t, "link after a restart", f.getOwnerLink(), link)
		f.assertReply(other, "/start owner_"+strings.Repeat("A", 26), "used or has expired")
		f.sendText(f.Admin, buildStartCommand(link), "now this bot's admin", "Step 1 of 3")
		f.assertReply(other, buildStartCommand(link), "used or has expired")
		f.assertRole(other, admin.RoleGuest)
		f.raiseAlerts(alert.Alert{Kind: alert.DiskFull})
		f.assertRole(f.Admin, admin.RoleAdmin)
		f.assertOneMessage(findMessages(f.Admin, "disk is full"))
		assertEqual(t, "link once there is an admin", f.getOwnerLink(), "")
		assertEqual(t, "log lines with the token", len(f.FindLogLines("owner_")), 0)
	}, "ADMIN_IDS=")
}

func TestOwnerLinkIsInvalidOnceAdminIsConfigured(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		link, user := f.getOwnerLink(), f.addUser(2)
		f.Restart("ADMIN_IDS=1")
		f.assertReply(user, buildStartCommand(link), "used or has expired")
		f.assertRole(user, admin.RoleGuest)
	}, "ADMIN_IDS=")
}

func TestInvitationIsSingleUseAndExpires(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		first, second := f.Telegram.AddUser(2, "Boris", "en"), f.addUser(3)
		invitation := f.createInvitation(f.Admin, "an admin")
		f.assertReply(f.Admin, invitation, "still unused")
		f.assertReply(first, invitation, "You're an admin")
		f.assertOneMessage(findMessages(f.Admin, "joined"), "Boris", "admin")
		f.assertReply(second, invitation, "used or has expired")

		invitation = f.createInvitation(first, "operator")
		f.stopFor(24 * time.Hour)
		f.assertReply(second, invitation, "used or has expired")

		invitation = f.createInvitation(first, "operator")
		f.assertReply(f.Admin, "/staff", "Boris: admin", "ADMIN_IDS")
		f.pressLabel(f.Admin, "Cancel unused links (1)")
		f.assertReply(second, invitation, "used or has expired")
		f.assertRole(second, admin.RoleGuest)
		f.assertTranslated(f.Admin)
	})
}

func TestInvitationIsNeverPostedInGroup(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		inGroup := f.Admin.InGroup(f.Telegram.AddGroup(-5, "Crew"))
		f.assertContains(f.pressButtonOn(inGroup, f.assertReply(inGroup, "/staff"), "an admin"), "private chat")
		assertEqual(t, "links in the group", len(findMessages(inGroup, "start=")), 0)
		f.assertOneMessage(f.Admin.ReceivedMessages(), "start=staff_")
	})
}

func TestOperatorSeesNoCostsAndChangesNothing(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		operator, crew := f.Telegram.AddUser(2, "Boris", "en"), f.Telegram.AddGroup(-5, "Crew")
		f.assertReply(operator, f.createInvitation(f.Admin, "operator"), "/booth")
		if commands := f.Telegram.ListCommands(operator.ID, "en"); !slices.Contains(commands, "booth") || slices.Contains(commands, "status") {
			t.Errorf("the operator's menu is %q", commands)
		}
		for _, command := range adminCommands {
			f.assertReply(operator, command, "for admins")
		}
		prompt := f.assertReply(f.Admin.InGroup(crew), "/set budget")
		f.assertContains(f.pressButtonOn(operator.InGroup(crew), prompt, "$250"), "for admins")
		operator.InGroup(crew).SendReply(prompt.ID, "999")

		f.assertReply(operator, "/booth", "booth is on")
		f.sendSelfie(operator, "18 or over")
		f.pressLabel(operator, "Yes", "code")
		synctest.Sleep(packDelay)
		f.assertOneMessage(findMessages(operator, "to print at"))
		assertEqual(t, "messages with an amount", len(findMessages(operator, "$")), 0)
		assertEqual(t, "budget", f.getActiveEvent().Budget, 0)
		assertEqual(t, "IsPaused", f.getActiveEvent().IsPaused, false)
	})
}

func TestRemovedAdminLosesAccessLinksAndAlerts(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		invited := f.Telegram.AddUser(2, "Boris", "en")
		f.assertReply(invited, f.createInvitation(f.Admin, "an admin"))
		invitation := f.createInvitation(invited, "an admin")
		f.assertReply(invited, "/alerts")
		list := f.assertReply(f.Admin, "/staff")
		invited.PressButtonOn(getLastMessage(invited).ID, findButton(list, "Remove Boris").Data)
		f.assertReply(invited, "/set name")
		f.assertRole(invited, admin.RoleAdmin)

		f.pressLabel(f.Admin, "Remove Boris", "removed")
		f.sendText(invited, "Renamed")
		f.assertIgnored(invited, "/status")
		f.assertReply(invited, invitation, "used or has expired")
		f.raiseAlerts(alert.Alert{Kind: alert.DiskFull})
		f.assertOneMessage(findMessages(f.Admin, "disk is full"))
		assertEqual(t, "alert count of the removed admin", len(findMessages(invited, "disk is full")), 0)
		assertEqual(t, "menu has /status", slices.Contains(f.Telegram.ListCommands(invited.ID, "en"), "status"), false)
		assertEqual(t, "event was renamed", f.getActiveEvent().Name == "Renamed", false)
	})
}
