package fake

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"io"
	"mime/multipart"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gen2brain/webp"
)

// tgRawClient calls a Telegram without the SDK, so that it can send requests that the SDK cannot build.
type tgRawClient struct {
	*Telegram
	t       *testing.T
	network *Network
	user    *User
}

func runWithRawClient(t *testing.T, test func(w tgRawClient)) {
	synctest.Test(t, func(t *testing.T) {
		w := tgRawClient{Telegram: NewTelegram("42:secret", "Party_bot"), t: t, network: NewNetwork()}
		w.network.Handle(TelegramHost, w.Telegram)
		w.user = w.AddUser(1, "Anna", "en").MarkStarted()
		test(w)
	})
}

// callMethod takes fields as name=value and attachments as @name=content. A later field overrides an earlier one.
func (w tgRawClient) callMethod(method string, fields ...string) string {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for _, field := range fields {
		name, value, _ := strings.Cut(field, "=")
		if name, isFile := strings.CutPrefix(name, "@"); isFile {
			part, _ := form.CreateFormFile(name, name)
			_, _ = io.WriteString(part, value)
		} else {
			_ = form.WriteField(name, value)
		}
	}
	form.Close()
	resp, err := w.network.Client().Post("https://"+TelegramHost+"/bot42:secret/"+method, form.FormDataContentType(), &body)
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	reply, _ := io.ReadAll(resp.Body)
	return string(reply)
}

func (w tgRawClient) assertResponse(phrase, method string, fields ...string) {
	w.t.Helper()
	if reply := w.callMethod(method, fields...); !strings.Contains(reply, phrase) {
		w.t.Errorf("%s %.80q: actual %.300s, expected %s", method, fields, reply, phrase)
	}
}

const tgOK = `"ok":true`

func TestTelegramValidatesMessages(t *testing.T) {
	for _, c := range [][]string{
		{tgOK, "text=" + strings.Repeat("я", 4096)},
		{"message is too long", "text=" + strings.Repeat("я", 4097)},
		{"message text is empty", "text= \n"},
		{"UTF-8", "text=\xff"},
		{"unsupported parse_mode", "parse_mode=HTML", "text=a"},
		{"object expected as reply markup", "reply_markup=null"},
		{"Array of Arrays", `reply_markup={"inline_keyboard":null}`},
		{"Array of Arrays", `reply_markup={"inline_keyboard":[null]}`},
		{tgOK, `reply_markup={"inline_keyboard":[]}`},
		{"Text buttons are unallowed", `reply_markup={"inline_keyboard":[[{"text":"a"}]]}`},
		{"BUTTON_DATA_INVALID", `reply_markup={"inline_keyboard":[[{"text":"a","callback_data":"` + strings.Repeat("x", 65) + `"}]]}`},
		{"invalid button style", `reply_markup={"inline_keyboard":[[{"text":"a","callback_data":"a","style":"red"}]]}`},
		{"reply markup is too long", `reply_markup={"inline_keyboard":[[` + strings.Repeat(`{"text":"a","callback_data":"a"},`, 8) + `{}]]}`},
		{"message thread not found", "message_thread_id=1"},
		{"chat not found", "chat_id=9"},
	} {
		runWithRawClient(t, func(w tgRawClient) {
			w.assertResponse(c[0], "sendMessage", append([]string{"chat_id=1", "text=a"}, c[1:]...)...)
		})
	}
	runWithRawClient(t, func(w tgRawClient) {
		w.user.SendText("mine")
		w.assertResponse(tgOK, "sendMessage", "chat_id=1", "text=a")
		w.assertResponse("message is not modified", "editMessageText", "chat_id=1", "message_id=2", "text=a")
		w.assertResponse("message can't be edited", "editMessageText", "chat_id=1", "message_id=1", "text=b")
		w.assertResponse("caption is too long", "sendDocument", "chat_id=1", "@document=a", "caption="+strings.Repeat("a", 1025))
		w.assertResponse("file must be non-empty", "sendDocument", "chat_id=1", "@document=")
		w.assertResponse("IMAGE_PROCESS_FAILED", "sendPhoto", "chat_id=1", "@photo=a")
		time.Sleep(49 * time.Hour)
		w.assertResponse("message can't be deleted", "deleteMessage", "chat_id=1", "message_id=2")
		w.user.DeleteMessage(2)
		w.assertResponse("message to edit not found", "editMessageText", "chat_id=1", "message_id=2", "text=b")
	})
}

func encodeBlankImage(t *testing.T, width, height int, encode func(io.Writer, image.Image) error) string {
	var file strings.Builder
	if err := encode(&file, image.NewNRGBA(image.Rect(0, 0, width, height))); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func encodeStickerList(n int, emoji ...string) string {
	list, _ := json.Marshal(emoji)
	one := fmt.Sprintf(`{"sticker":"attach://s","format":"static","emoji_list":%s}`, list)
	return "stickers=[" + strings.TrimSuffix(strings.Repeat(one+",", n), ",") + "]"
}

func TestTelegramValidatesSets(t *testing.T) {
	lossy := func(w io.Writer, m image.Image) error { return webp.Encode(w, m) }
	lossless := func(w io.Writer, m image.Image) error { return webp.Encode(w, m, webp.Options{Lossless: true}) }
	asPNG, asWebP := encodeBlankImage(t, 512, 30, png.Encode), encodeBlankImage(t, 30, 512, lossy)
	validFields := []string{"user_id=1", "name=a_1_by_party_BOT", "title=Pack", encodeStickerList(1, "😂"), "@s=" + asPNG}
	for _, c := range [][]string{
		{tgOK, encodeStickerList(50, "❤️", "🤦", "👍🏽", "🇵🇹", "1️⃣", "👨‍👩‍👧", "🤷‍♀️")},
		{tgOK, "@s=" + asWebP},
		{tgOK, "@s=" + encodeBlankImage(t, 512, 30, lossless)},
		{"STICKER_PNG_DIMENSIONS", "@s=" + encodeBlankImage(t, 511, 30, lossy)},
		{"STICKER_PNG_DIMENSIONS", "@s=" + encodeBlankImage(t, 512, 513, png.Encode)},
		{"STICKER_PNG_NOPNG", "@s=" + asWebP[:len(asWebP)-9]},
		{"file is too big", "@s=" + asPNG + strings.Repeat("x", 512<<10)},
		{"file must be non-empty", "@s="},
		{"at least 1", encodeStickerList(0)},
		{"too many", encodeStickerList(51, "😂")},
		{"invalid sticker emojis", encodeStickerList(1)},
		{"invalid sticker emojis", encodeStickerList(1, strings.Split(strings.Repeat("😂", 21), "")...)},
		{"expected a Unicode emoji", encodeStickerList(1, "😂🤣")},
		{"expected a Unicode emoji", encodeStickerList(1, "a")},
		{"invalid sticker set name", "name=1a_by_party_bot"},
		{"invalid sticker set name", "name=a__by_party_bot"},
		{"invalid sticker set name", "name=a_by_other_bot"},
		{"invalid sticker set name", "name=" + strings.Repeat("a", 60) + "_by_party_bot"},
		{"title must be non-empty", "title=\u2800 "},
		{"user not found", "user_id=2"},
		{"USER_IS_BOT", "user_id=42"},
	} {
		runWithRawClient(t, func(w tgRawClient) { w.assertResponse(c[0], "createNewStickerSet", append(validFields, c[1:]...)...) })
	}
	runWithRawClient(t, func(w tgRawClient) {
		w.assertResponse(tgOK, "createNewStickerSet", append(validFields, "title="+strings.Repeat("я", 70))...)
		w.assertResponse(`"title":"`+strings.Repeat("я", 64)+`"`, "getStickerSet", "name=A_1_by_party_bot")
		w.assertResponse("already occupied", "createNewStickerSet", validFields...)
		w.assertResponse(tgOK, "deleteStickerSet", validFields[1])
		w.assertResponse("STICKERSET_INVALID", "getStickerSet", validFields[1])
		w.assertResponse("created sticker set not found", "createNewStickerSet", validFields...)
		w.assertResponse(tgOK, "getStickerSet", validFields[1])
		w.assertResponse(`"document":`, "sendSticker", "chat_id=1", "@sticker="+asPNG)
		w.assertResponse(`"sticker":`, "sendSticker", "chat_id=1", "@sticker="+asWebP)
	})
}

func TestTelegramValidatesSetEdits(t *testing.T) {
	runWithRawClient(t, func(w tgRawClient) {
		const setName = "a_by_party_bot"
		w.AddUser(2, "Bo", "en").MarkStarted()
		w.SeedStickerSet(StickerSet{Name: setName, OwnerID: 1, Stickers: make([]Sticker, tgMaxSetStickerCount-1)})
		uploadFields := []string{"user_id=1", "sticker_format=static", "@sticker=" + encodeBlankImage(t, 512, 30, png.Encode)}
		uploadFile := func() string {
			var response struct {
				Result struct {
					FileID string `json:"file_id"`
				}
			}
			_ = json.Unmarshal([]byte(w.callMethod("uploadStickerFile", uploadFields...)), &response)
			return response.Result.FileID
		}
		assertAdd := func(expected, userID, reference string) {
			t.Helper()
			w.assertResponse(expected, "addStickerToSet", "user_id="+userID, "name="+setName, `sticker={"sticker":"`+reference+`","format":"static","emoji_list":["😂"]}`)
		}
		w.assertResponse("user not found", "uploadStickerFile", append(uploadFields, "user_id=3")...)
		w.assertResponse("invalid sticker format", "uploadStickerFile", append(uploadFields, "sticker_format=")...)
		w.assertResponse("STICKER_PNG_NOPNG", "uploadStickerFile", append(uploadFields, "@sticker=a")...)

		fileID := uploadFile()
		assertAdd("there is no sticker in the request", "1", "attach://dropped")
		assertAdd("STICKERSET_INVALID", "2", fileID)
		assertAdd(tgOK, "1", fileID)
		assertAdd(tgOK, "1", fileID)
		assertAdd("STICKERS_TOO_MUCH", "1", uploadFile())
		w.assertResponse(`"document":`, "sendSticker", "chat_id=1", "sticker="+fileID)
		w.assertResponse("STICKER_INVALID", "deleteStickerFromSet", "sticker="+fileID)

		set, _ := w.GetStickerSet(setName)
		w.assertResponse(tgOK, "deleteStickerFromSet", "sticker="+set.Stickers[0].FileID)
		w.assertResponse("STICKERSET_NOT_MODIFIED", "deleteStickerFromSet", "sticker="+set.Stickers[0].FileID)
	})
}

func TestTelegramValidatesDescriptions(t *testing.T) {
	runWithRawClient(t, func(w tgRawClient) {
		w.assertResponse("BOT_DESC_INVALID", "setMyDescription", "description="+strings.Repeat("я", 513))
		w.assertResponse("BOT_SHARETEXT_INVALID", "setMyShortDescription", "short_description="+strings.Repeat("я", 121))
		w.assertResponse("invalid language code", "setMyDescription", "description=a", "language_code=pt-BR")
	})
}

func TestTelegramPrivacyModeFiltersGroupMessages(t *testing.T) {
	runWithRawClient(t, func(w tgRawClient) {
		group := w.AddGroup(-1, "Admins")
		member := w.user.InGroup(group)
		w.assertResponse(tgOK, "sendMessage", "chat_id=-1", "text=question")
		group.PostFromOtherBot()
		member.SendText("/id")
		member.SendReply(2, "reply to a user")
		w.assertResponse(`"result":[]`, "getUpdates")
		member.SendText("/id@Party_bot")
		member.SendReply(1, "reply to the bot")
		if count := w.CountPendingUpdates(); count != 2 {
			t.Errorf("%d updates, expected 2", count)
		}
	})
}

func TestTelegramEnforcesRates(t *testing.T) {
	for name, c := range map[string]struct {
		chat         func(i int64) int64
		interval     time.Duration
		allowedCount int64
	}{
		"chat":    {func(int64) int64 { return 1 }, 0, 5},
		"group":   {func(int64) int64 { return -1 }, time.Second, 20},
		"overall": {func(i int64) int64 { return i + 1 }, 0, 30},
	} {
		t.Run(name, func(t *testing.T) {
			runWithRawClient(t, func(w tgRawClient) {
				w.AddGroup(-1, "Admins")
				send := func(i int64, expected string) {
					w.AddUser(i+1, "Guest", "en").MarkStarted()
					w.assertResponse(expected, "sendMessage", fmt.Sprint("chat_id=", c.chat(i)), "text=a")
				}
				for i := range c.allowedCount {
					send(i, tgOK)
					time.Sleep(c.interval)
				}
				send(c.allowedCount, `"retry_after":`)
				w.assertResponse(`"retry_after":`, "editMessageText", fmt.Sprint("chat_id=", c.chat(0)), "message_id=1", "text=b")
				time.Sleep(40 * time.Second)
				send(c.allowedCount, tgOK)
			})
		})
	}
}

func TestTelegramCountsFilesInFlight(t *testing.T) {
	runWithRawClient(t, func(w tgRawClient) {
		w.FailNext("sendDocument", 1, TelegramFault{Delay: 10 * time.Second})
		fields := []string{"chat_id=1", "@document=a"}
		for i := range 100 {
			fields = append(fields, fmt.Sprint("@extra", i, "=a"))
		}
		go w.assertResponse(tgOK, "sendDocument", fields...)
		synctest.Wait()
		w.assertResponse(tgOK, "sendMessage", "chat_id=1", "text=a")
		w.assertResponse(`"retry_after":60`, "sendDocument", fields[:2]...)
		time.Sleep(8 * time.Second)
		w.assertResponse(tgOK, "sendDocument", fields[:2]...)
	})
}

func TestTelegramFiltersExpiresAndInterruptsUpdates(t *testing.T) {
	runWithRawClient(t, func(w tgRawClient) {
		const none = `"result":[]`
		confirm := func() { w.assertResponse(none, "getUpdates", "offset=999999999") }
		w.user.SendText("/start code")
		w.assertResponse(`"length":6`, "getUpdates")
		w.assertResponse("/start code", "getUpdates", `allowed_updates=["message"]`)
		confirm()
		w.user.BlockBot()
		group := w.AddGroup(-1, "Admins")
		w.user.InGroup(group).SendText("chatter")
		w.assertResponse(none, "getUpdates")

		group.AnonymousAdmin().SendText("/pause@Party_bot")
		w.assertResponse(`"sender_chat":{"id":-1`, "getUpdates")
		time.Sleep(25 * time.Hour)
		start := time.Now()
		w.assertResponse(none, "getUpdates", "timeout=600")
		if elapsed := time.Since(start); elapsed != 50*time.Second {
			t.Errorf("a long poll lasted %v", elapsed)
		}

		go w.assertResponse("terminated by other getUpdates request", "getUpdates", "timeout=30")
		synctest.Wait()
		go w.assertResponse("terminated by setWebhook", "getUpdates", "timeout=30")
		synctest.Wait()
		w.SetWebhook("https://example.org")
		synctest.Wait()
		w.assertResponse("while webhook is active", "getUpdates")
		w.assertResponse(tgOK, "deleteWebhook")

		w.user.SendAlbum([]byte("a"), []byte("b"))
		w.user.SendVideo()
		w.user.SendVoice()
		reply := w.callMethod("getUpdates")
		for field, n := range map[string]int{"media_group_id": 2, `"video":`: 1, `"voice":`: 1} {
			if strings.Count(reply, field) != n {
				t.Errorf("expected %d of %s in %s", n, field, reply)
			}
		}
	})
}

func TestTelegramWaitReturnsOnChange(t *testing.T) {
	runWithRawClient(t, func(w tgRawClient) {
		w.SetLatency(time.Minute)
		go w.assertResponse(tgOK, "sendMessage", "chat_id=1", "text=a")
		waitResult := make(chan error)
		go func() {
			waitResult <- w.WaitUntil(w.t.Context(), func() bool { return len(w.user.ReceivedMessages()) == 1 })
		}()
		start := time.Now()
		err := w.WaitForChat(w.t.Context(), 1, func(messages []Message) bool { return len(messages) == 1 })
		if err != nil || <-waitResult != nil || time.Since(start) != time.Minute {
			t.Errorf("the wait returned after %v with %v", time.Since(start), err)
		}
	})
}
