package telegram_test

import (
	"io"
	"io/fs"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"sticker-bot/bot/telegram"
	"sticker-bot/internal/fake"
)

func TestDownloadFileHandlesLimitsAndFaults(t *testing.T) {
	unavailable := fake.TelegramFault{Kind: fake.TelegramFileUnavailable}
	for name, testCase := range map[string]struct {
		size        int
		method      string
		faultCount  int
		fault       fake.TelegramFault
		expectedErr error
	}{
		"at the limit":            {size: telegram.MaxDownloadBytes},
		"over the limit":          {size: telegram.MaxDownloadBytes + 1, expectedErr: telegram.ErrFileTooBig},
		"truncated twice":         {100, "download", 2, truncatedResponse, nil},
		"always truncated":        {100, "download", allCalls, truncatedResponse, telegram.ErrFileUnavailable},
		"temporarily unavailable": {100, "getFile", 3, unavailable, nil},
		"permanently unavailable": {100, "getFile", allCalls, unavailable, telegram.ErrFileUnavailable},
		"a long outage":           {100, "download", 50, badGateway, nil},
		"hung":                    {100, "download", 1, hungCall, nil},
	} {
		t.Run(name, func(t *testing.T) {
			runInEnvironment(t, func(t *testing.T, env *environment) {
				env.user.SendDocument("a", "image/heic", make([]byte, testCase.size))
				id := pollLastUpdate(t, env.Client).Message.Document.FileID
				env.server.FailNext(testCase.method, testCase.faultCount, testCase.fault)
				data, err := downloadFile(t.Context(), t, env.Client, id)
				assertErrorIs(t, err, testCase.expectedErr)
				if testCase.expectedErr == nil {
					assertEqual(t, "bytes", len(data), testCase.size)
				} else {
					env.assertElapsed(t, 0, 20*time.Second)
				}
			})
		})
	}
}

func TestDownloadFileFromLocalServerFailsImmediately(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, env *environment) {
		env.server.SeedFile("photo", []byte("an image"))
		env.server.SetLocalMode(true)
		_, err := downloadFile(t.Context(), t, env.Client, "photo")
		assertErrorIs(t, err, telegram.ErrLocalServer)
		env.assertElapsed(t, 0, 0)
	})
}

func TestDownloadFileReturnsDiskErrorWithoutRetry(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, env *environment) {
		env.server.SeedFile("photo", []byte("an image"))
		assertErrorIs(t, env.DownloadFile(t.Context(), "photo", filepath.Join(t.TempDir(), "missing", "photo")), fs.ErrNotExist)
		env.assertElapsed(t, 0, 0)
	})
}

func TestDownloadFileStopsEndlessBodyAtLimit(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, env *environment) {
		env.network.Handle(fake.TelegramHost, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				_, _ = io.WriteString(w, `{"ok":true,"result":{"file_path":"photos/a"}}`)
				return
			}
			for chunk := make([]byte, 1<<20); r.Context().Err() == nil; {
				_, _ = w.Write(chunk)
			}
		}))
		_, err := downloadFile(t.Context(), t, env.Client, "photo")
		assertErrorIs(t, err, telegram.ErrFileTooBig)
	})
}
