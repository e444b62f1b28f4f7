package app_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/store"
	"sticker-bot/internal/testharness"
)

const runbookDirectory = "../../docs/runbooks"

var (
	journalSearchPattern = regexp.MustCompile(`(?m)^journalctl -u sticker-bot [^|\n]*\| (.+)$`)
	shellBlockPattern    = regexp.MustCompile("(?s)```sh\n(.*?)```")
)

// runbookFaults injects the fault that each runbook with log searches is about.
var runbookFaults = map[string]func(*testharness.Harness){
	"rate-limit-429.md": func(h *testharness.Harness) { h.Gemini.SetLimits(fake.Limits{PerMinute: 4, PerDay: 8}) },
	"capacity.md":       func(h *testharness.Harness) { h.Gemini.SetLimits(fake.Limits{PerMinute: 5}) },
	"event-playbook.md": func(h *testharness.Harness) { h.Gemini.SetFault(injectFaultsInOrder(fake.FaultOutOfCredit)) },
	"billing-402.md": func(h *testharness.Harness) {
		h.Gemini.SetFault(injectFaultsInOrder(fake.FaultOutOfCredit))
		h.Admin.SendText("/set budget 1")
	},
	"generation-failing.md": func(h *testharness.Harness) {
		h.Gemini.SetFault(injectFaultsInOrder(fake.FaultUnavailable, fake.FaultRetiredModel))
		h.Gemini.SetReview(func(fake.ReviewRequest) fake.ReviewResponse { return fake.ReviewResponse{Fault: fake.FaultUnavailable} })
		h.Gemini.SetPainter(func(photo []byte, _ fake.Canvas) []byte {
			if bytes.Equal(photo, testharness.NewSelfie(105)) {
				return testharness.NewSheet(photo, 0)
			}
			return testharness.NewSheet(photo, 16)
		})
		h.Telegram.FailNext("createNewStickerSet", 1, fake.TelegramFault{Kind: fake.TelegramBadGateway})
	},
}

// injectFaultsInOrder gives each fault to two requests, and none to later ones.
func injectFaultsInOrder(faults ...fake.FaultKind) func(fake.ImageRequest) fake.ModelFault {
	return func(request fake.ImageRequest) fake.ModelFault {
		if index := (request.Number - 1) / 2; index < len(faults) {
			return faults[index]
		}
		return nil
	}
}

func readRunbook(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(runbookDirectory, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// requireProgram skips the test if name is not on PATH, or fails it when CI=true.
func requireProgram(t *testing.T, name string) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
}

func TestRunbookSearchesMatchLogOfTheirFault(t *testing.T) {
	requireProgram(t, "grep")
	entries, err := os.ReadDir(runbookDirectory)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		searches, injectFault := journalSearchPattern.FindAllStringSubmatch(readRunbook(t, entry.Name()), -1), runbookFaults[entry.Name()]
		if (len(searches) == 0) != (injectFault == nil) {
			t.Fatalf("%s has %d searches, expected searches exactly where a fault is listed", entry.Name(), len(searches))
		} else if injectFault == nil {
			continue
		}
		var log string
		testharness.Run(t, func(_ *testing.T, h *testharness.Harness) {
			injectFault(h)
			for id := range int64(20) {
				h.AdmitGuest(100 + id).SendPhoto(testharness.NewSelfie(100 + id))
			}
			synctest.Sleep(25 * time.Minute)
			log = h.Log()
		}, "IMAGE_RPD_LIMIT=20")
		for _, search := range searches {
			shell := exec.Command("sh", "-c", search[1])
			shell.Stdin = strings.NewReader(log)
			if output, err := shell.Output(); err != nil || len(bytes.TrimSpace(output)) == 0 {
				t.Errorf("%s: %s matched nothing (%v)", entry.Name(), search[1], err)
			}
		}
	}
}

func TestDatabaseRunbookRecoversDamagedFile(t *testing.T) {
	requireProgram(t, "sqlite3")
	testharness.Run(t, func(t *testing.T, h *testharness.Harness) {
		h.Gemini.SetFault(func(fake.ImageRequest) fake.ModelFault { return fake.FaultOutOfCredit })
		h.AdmitGuest(100).SendPhoto(testharness.NewSelfie(100))
		synctest.Sleep(time.Minute)
		h.Stop()
		runShell := func(script string) {
			shell := exec.Command("sh", "-ec", script)
			shell.Dir = h.DataDirectory
			if output, err := shell.CombinedOutput(); err != nil {
				t.Fatalf("%s: %v\n%s", script, err, output)
			}
		}
		runShell(`dd if=/dev/zero of=bot.db bs=4096 count=1 conv=notrunc \
			seek=$(sqlite3 bot.db "SELECT rootpage - 1 FROM sqlite_schema WHERE name = 'requests'")`)
		if _, err := store.Inspect(t.Context(), h.DataDirectory); !errors.Is(err, store.ErrCorrupt) {
			t.Fatalf("Inspect returned %v, expected ErrCorrupt", err)
		}

		runShell(shellBlockPattern.FindStringSubmatch(readRunbook(t, "database-damaged.md"))[1])
		h.Gemini.SetFault(nil)
		h.Start()
		if _, isDelivered := h.WaitForPack(100, time.Minute); !isDelivered {
			t.Error("the waiting photo got no pack after the recovery")
		}
	})
}
