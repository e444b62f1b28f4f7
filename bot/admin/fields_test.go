package admin_test

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"image/png"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/event"
	"sticker-bot/internal/fake"
	"sticker-bot/internal/job"
	"sticker-bot/internal/testharness"
	"sticker-bot/locales"
)

var logoColor = color.RGBA{R: 0x10, G: 0xC0, B: 0x30, A: 0xFF}

// newLogoImage returns a rectangle of logoColor on white.
func newLogoImage(width, height int) image.Image {
	logo := image.NewRGBA(image.Rect(0, 0, width, height))
	draw.Draw(logo, logo.Rect, image.White, image.Point{}, draw.Src)
	draw.Draw(logo, logo.Rect.Inset(height/4), image.NewUniform(logoColor), image.Point{}, draw.Src)
	return logo
}

func (f fixture) sendPNG(user *fake.User, content image.Image, expected ...string) {
	f.t.Helper()
	var file bytes.Buffer
	if err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&file, content); err != nil {
		f.t.Fatal(err)
	}
	f.assertReplies(collectReplies(user, replyDelay, func() { user.SendDocument("logo.png", "image/png", file.Bytes()) }), expected...)
}

func TestMenuSetsEveryFieldByMessageAndByButton(t *testing.T) {
	for _, language := range []locales.Language{locales.English, locales.Russian} {
		runFixture(t, func(t *testing.T, f fixture) {
			menu := f.assertReply(f.Admin, "/event")
			for _, field := range event.ListFields() {
				expected, label := f.getActiveEvent(), field.TranslateLabel(language)
				if err := field.Apply(&expected, field.Example, time.Now()); err != nil {
					t.Fatal(err)
				}
				f.pressButtonOn(f.Admin, menu, label)
				prompt := getLastMessage(f.Admin)
				f.assertContains(prompt.Text, field.TranslateHelp(language))
				f.assertReply(f.Admin, field.Example, "✅", label, "Olga")
				assertEqual(t, string(field.Name), field.FormatValue(f.getActiveEvent().Settings), field.FormatValue(expected.Settings))
				for _, button := range slices.Concat(prompt.Buttons[:len(prompt.Buttons)-1]...) {
					f.pressButtonOn(f.Admin, prompt, button.Label)
				}
			}
			assertEqual(t, "rejected choice count", len(findMessages(f.Admin, "❌")), 0)
			expected := f.getActiveEvent()
			f.Restart()
			if actual := f.getActiveEvent(); !reflect.DeepEqual(actual, expected) {
				t.Errorf("after a restart the event is %+v, expected %+v", actual, expected)
			}
			f.assertTranslated(f.Admin)
		}, "ADMIN_LANG="+string(language))
	}
}

func TestInvalidValueChangesNothingAndKeepsPromptOpen(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		f.assertReply(f.Admin, "/set mode red", "max_packs", "/event")
		f.assertReply(f.Admin, "/set budget lots", "not changed", "Example:\n$60")
		f.sendText(f.Admin, "70") // /set FIELD VALUE opens no prompt
		assertEqual(t, "budget", f.getActiveEvent().Budget, 0)

		f.assertReply(f.Admin, "/set budget", "automatic ($")
		f.assertReply(f.Admin, "€60", "not changed", "US dollars")
		f.assertReply(f.Admin, "60,50", "Budget: $60.50", "Before: automatic\n")
		assertEqual(t, "budget", f.getActiveEvent().Budget, job.FromDollars(60.5))
	})
}

func TestClosedPromptTakesNoAnswer(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		for name, closePrompt := range map[string]func(){
			"cancel":  func() { f.pressLabel(f.Admin, "Cancel") },
			"command": func() { f.sendText(f.Admin, "/status") },
			"timeout": func() { synctest.Sleep(time.Hour) },
		} {
			f.assertReply(f.Admin, "/set name")
			closePrompt()
			f.sendText(f.Admin, "Hello there")
			assertEqual(t, "name after "+name, f.getActiveEvent().Name, testharness.EventName)
		}
	})
}

func TestChangeIsAnnouncedInAdminChatWithItsAuthor(t *testing.T) {
	runFixture(t, func(_ *testing.T, f fixture) {
		crew := f.Telegram.AddGroup(-5, "Crew")
		f.assertReply(f.Admin, "/set max_packs 250", "Packs in total: 250")
		f.assertOneMessage(crew.Messages(), "Packs in total: 250", "Before: 1000", "Olga")
		f.assertReply(crew.AnonymousAdmin(), "/set max_packs 300", "Packs in total: 300", "an anonymous admin")
	}, "ADMIN_CHAT_ID=-5")
}

func TestListButtonsToggleWithinBounds(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		prompt := f.assertReply(f.Admin, "/set languages")
		f.assertContains(f.pressButtonOn(f.Admin, prompt, "✅ English"), "One must stay")
		f.pressButtonOn(f.Admin, prompt, "Русский")
		f.pressButtonOn(f.Admin, prompt, "Русский") // a double tap
		assertEqual(t, "languages are en, ru", slices.Equal(f.getActiveEvent().Languages, []string{"en", "ru"}), true)

		f.assertReply(f.Admin, "/set styles soft watercolor, with loose ink lines")
		prompt = f.assertReply(f.Admin, "/set styles")
		for _, style := range []string{"Chibi", "Clay", "Comic"} {
			f.pressLabel(f.Admin, style)
		}
		f.assertContains(f.pressButtonOn(f.Admin, prompt, "Pixel"), "The limit is 4")
		f.pressLabel(f.Admin, "✅ Clay")
		f.pressLabel(f.Admin, "Done", "Styles: soft watercolor, with loose ink lines · chibi · comic")
	})
}

func TestUndrawableTextIsRejectedByCharacter(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		const undrawable = "\U00016AD0" // Bassa Vah
		for _, command := range []string{"/set name Party ", "/set captions 👋 Hi ", "/event new Party "} {
			f.assertReply(f.Admin, command+undrawable, "can't draw these characters: "+undrawable)
		}
		assertEqual(t, "name", f.getActiveEvent().Name, testharness.EventName)
		f.assertReply(f.Admin, "/set name Party 🥳", "Name: Party 🥳", "emoji are left out")
		f.assertReply(f.Admin, "/event new Gala 🥳", "has started", "emoji are left out")
	})
}

func TestLogoUploadIsValidatedAndStartsNoJob(t *testing.T) {
	runFixture(t, func(t *testing.T, f fixture) {
		f.assertReply(f.Admin, "/set logo", "Send an image")
		f.assertReplies(collectReplies(f.Admin, replyDelay, func() { f.Admin.SendDocument("logo.pdf", "application/pdf", []byte("%PDF")) }), "PNG or JPEG")
		f.sendPNG(f.Admin, image.NewGray(image.Rect(0, 0, 3000, 3000)), "too large")
		f.sendPNG(f.Admin, image.NewGray(image.Rect(0, 0, 100_000, 1)), "too large")
		f.sendPNG(f.Admin, image.NewNRGBA64(image.Rect(0, 0, 2200, 2200)), "too large")
		f.sendPNG(f.Admin, image.NewNRGBA(image.Rect(0, 0, 64, 64)), "can't use that file")
		assertEqual(t, "logo", f.getActiveEvent().Logo, "")

		var photo bytes.Buffer
		if err := jpeg.Encode(&photo, newLogoImage(1280, 320), nil); err != nil {
			t.Fatal(err)
		}
		f.sendText(f.Admin, "/status")
		f.assertReplies(collectReplies(f.Admin, replyDelay, func() { f.Admin.SendPhotoWithCaption(photo.Bytes(), "/set logo") }), "✅")
		logo, err := f.App.Store.LoadLogo(f.getActiveEvent().Logo)
		if size, decodeErr := png.DecodeConfig(bytes.NewReader(logo.PNG)); err != nil || decodeErr != nil || size.Width != 1024 || size.Height != 256 {
			t.Errorf("the stored logo is %+v: %v, %v", size, err, decodeErr)
		}
		f.assertReply(f.Admin, "/status", "Packs: 0 of")
	})
}
