package store

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"sticker-bot/internal/alert"
	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
)

// requireValue returns a function that fails the test if err is not nil, and otherwise returns value.
func requireValue[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		requireNoError(t, err)
		return value
	}
}

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openTestStore(t testing.TB, directory string) *Store {
	t.Helper()
	s := requireValue(Open(t.Context(), directory, "Party"))(t)
	t.Cleanup(func() { s.Close() })
	return s
}

func reopenTestStore(t *testing.T, s *Store) *Store {
	t.Helper()
	requireNoError(t, s.Close())
	return openTestStore(t, s.directory)
}

// insertJob stores j, in event 1 unless it names another.
func insertJob(t testing.TB, s *Store, j job.Job) job.Job {
	t.Helper()
	j.EventID = max(j.EventID, 1)
	requireNoError(t, s.RunTransaction(t.Context(), func(tx *Tx) (err error) {
		j, err = tx.AddJob(t.Context(), j)
		return err
	}))
	return j
}

func changeJob(t testing.TB, s *Store, id job.ID, change func(*job.Job)) error {
	return s.RunTransaction(t.Context(), func(tx *Tx) error {
		_, err := tx.UpdateJob(t.Context(), id, change)
		return err
	})
}

// fillDistinctValues gives each field a different value, so that a missing or swapped column shows.
func fillDistinctValues(value reflect.Value, counter *int64) {
	*counter++
	switch {
	case value.Type() == reflect.TypeFor[time.Time]():
		value.Set(reflect.ValueOf(time.UnixMilli(*counter)))
	case value.Kind() == reflect.Struct:
		for _, field := range value.Fields() {
			fillDistinctValues(field, counter)
		}
	case value.Kind() == reflect.String:
		value.SetString(strings.Repeat("я'", int(*counter)))
	case value.Kind() == reflect.Bool:
		value.SetBool(true)
	case value.CanUint():
		value.SetUint(uint64(*counter))
	default:
		value.SetInt(*counter)
	}
}

func TestUpdateJobStoresEveryField(t *testing.T) {
	s := openTestStore(t, filepath.Join(t.TempDir(), "a directory #1 100% ü"))
	added := insertJob(t, s, job.Job{State: job.Received})
	var expected job.Job
	fillDistinctValues(reflect.ValueOf(&expected).Elem(), new(int64))
	expected.ID, expected.EventID, expected.State, expected.Usage = added.ID, added.EventID, job.Queued, job.Usage{}
	requireNoError(t, changeJob(t, s, added.ID, func(j *job.Job) { *j = expected }))
	if actual := requireValue(reopenTestStore(t, s).GetJob(t.Context(), added.ID))(t); actual != expected {
		t.Errorf("actual   %+v\nexpected %+v", actual, expected)
	}
}

func TestUpdateJobRejectsInvalidTransition(t *testing.T) {
	s := openTestStore(t, t.TempDir())
	j := insertJob(t, s, job.Job{State: job.Canceled})
	if err := changeJob(t, s, j.ID, func(j *job.Job) { j.State = job.Ready }); !errors.Is(err, ErrInvalidTransition) {
		t.Errorf("error is %v, expected ErrInvalidTransition", err)
	}
}

func TestOpenRejectsSecondProcess(t *testing.T) {
	s := openTestStore(t, t.TempDir())
	if _, err := Open(t.Context(), s.directory, "Party"); !errors.Is(err, ErrInUse) || !strings.Contains(err.Error(), "DATA_DIR") {
		t.Errorf("error is %v, expected ErrInUse naming DATA_DIR", err)
	}
	if inspection := requireValue(Inspect(t.Context(), s.directory))(t); !inspection.IsInUse || inspection.ActiveEvent.Name != "Party" {
		t.Errorf("inspection is %+v, expected IsInUse and the event", inspection)
	}
}

func TestOpenRejectsNewerDatabase(t *testing.T) {
	s := openTestStore(t, t.TempDir())
	requireNoError(t, errors.Join(s.execStatement(t.Context(), "PRAGMA user_version = 999"), s.Close()))
	if _, err := Open(t.Context(), s.directory, "Party"); err == nil || !strings.Contains(err.Error(), "newer") {
		t.Errorf("error is %v, expected it to name a newer version", err)
	}
}

func TestDamagedDatabaseIsReportedAndNothingIsDeleted(t *testing.T) {
	for name, damage := range map[string]func(path string, data []byte) error{
		"emptied":   func(path string, _ []byte) error { return os.Truncate(path, 0) },
		"deleted":   func(path string, _ []byte) error { return os.Remove(path) },
		"truncated": func(path string, data []byte) error { return os.Truncate(path, int64(len(data)/2)) },
		"overwritten": func(path string, data []byte) error {
			return os.WriteFile(path, bytes.Repeat([]byte("x"), len(data)), fileMode)
		},
		"pages zeroed": func(path string, data []byte) error {
			clear(data[len(data)/2:])
			return os.WriteFile(path, data, fileMode)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := openTestStore(t, t.TempDir())
			j := insertJob(t, s, job.Job{State: job.Queued, HasFiles: true})
			requireNoError(t, errors.Join(s.SavePhoto(j.ID, []byte("jpeg")), s.Close()))
			path := filepath.Join(s.directory, databaseFileName)
			requireNoError(t, damage(path, requireValue(os.ReadFile(path))(t)))
			damaged, _ := os.ReadFile(path)

			_, inspectErr := Inspect(t.Context(), s.directory)
			_, openErr := Open(t.Context(), s.directory, "Party")
			if !errors.Is(inspectErr, ErrCorrupt) || !errors.Is(openErr, ErrCorrupt) {
				t.Errorf("Inspect returned %v and Open %v, expected ErrCorrupt", inspectErr, openErr)
			}
			if actual, _ := os.ReadFile(path); !bytes.Equal(actual, damaged) {
				t.Error("bot.db was changed")
			}
			requireValue(s.LoadPhoto(j.ID))(t)
		})
	}
}

func TestInterruptedFirstStartIsNotReportedAsDamage(t *testing.T) {
	directory := t.TempDir()
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Open(canceled, directory, "Party"); !errors.Is(err, context.Canceled) {
		t.Fatalf("error is %v, expected context.Canceled", err)
	}
	openTestStore(t, directory)
}

func TestInspectDoesNotMigrate(t *testing.T) {
	directory := t.TempDir()
	requireNoError(t, os.CopyFS(directory, os.DirFS("testdata/format1")))
	inspection := requireValue(Inspect(t.Context(), directory))(t)
	actual, expected := requireValue(os.ReadFile(filepath.Join(directory, databaseFileName)))(t), requireValue(os.ReadFile("testdata/format1/bot.db"))(t)
	if !inspection.NeedsMigration || !bytes.Equal(actual, expected) {
		t.Errorf("NeedsMigration is %v, and bot.db is unchanged: %v; expected both", inspection.NeedsMigration, bytes.Equal(actual, expected))
	}
}

func TestCheckpointBlockedByReaderReturnsError(t *testing.T) {
	s := openTestStore(t, t.TempDir())
	insertJob(t, s, job.Job{State: job.Queued})
	requireNoError(t, s.execStatement(t.Context(), "PRAGMA busy_timeout = 0"))
	var blockedErr error
	requireNoError(t, s.scanRows(t.Context(), listSingleField[int], func(int) error {
		blockedErr = s.CheckpointWAL(t.Context())
		return nil
	}, "SELECT id FROM jobs"))
	if err := s.CheckpointWAL(t.Context()); blockedErr == nil || err != nil {
		t.Errorf("errors are %v during a read and %v after it, expected only the first", blockedErr, err)
	}
}

func TestRequestsAreCountedAndCrashedOnesStayCharged(t *testing.T) {
	const estimate, inFlight = 60_000, -1
	s := openTestStore(t, t.TempDir())
	j := insertJob(t, s, job.Job{State: job.Queued})
	for _, statusCode := range []int{0, 429, 402, 503, 400, inFlight} {
		record := job.RequestRecord{JobID: j.ID, Route: job.Route{Provider: job.Gemini}, StartedAt: time.Now(), Cost: estimate}
		record.ID = requireValue(s.BeginRequest(t.Context(), record, "2027-01-04"))(t)
		if record.StatusCode, record.Cost = statusCode, 1; statusCode != inFlight {
			requireValue(s.FinishRequest(t.Context(), record))(t)
		}
	}
	s = reopenTestStore(t, reopenTestStore(t, s))
	j = requireValue(s.GetJob(t.Context(), j.ID))(t)
	dailyCount := requireValue(s.GetDailyCount(t.Context(), job.Gemini, "2027-01-04"))(t)
	spent := requireValue(s.GetSpending(t.Context(), j.EventID, 0))(t).Spent
	if dailyCount != 4 || j.RequestCount != 4 || j.RateLimitedCount != 1 || spent != estimate+5 {
		t.Errorf("daily count %d, requests %d, 429s %d, spent %d; expected 4, 4, 1 and %d", dailyCount, j.RequestCount, j.RateLimitedCount, spent, estimate+5)
	}
}

func TestRequestInFlightSurvivesClockJumpAndRestoresItsReservation(t *testing.T) {
	s := openTestStore(t, t.TempDir())
	j := insertJob(t, s, job.Job{State: job.Queued, Layout: job.TwoSheets})
	record := job.RequestRecord{JobID: j.ID, StartedAt: time.Now(), Cost: 60_000}
	record.ID = requireValue(s.BeginRequest(t.Context(), record, "2027-01-04"))(t)
	inFlight := requireValue(s.GetSpending(t.Context(), j.EventID, j.ID))(t)
	requireNoError(t, s.DeleteRequestsBefore(t.Context(), time.Now().AddDate(1, 0, 0)))
	record.StatusCode, record.Cost = 429, 0
	requireValue(s.FinishRequest(t.Context(), record))(t)
	settled := requireValue(s.GetSpending(t.Context(), j.EventID, j.ID))(t)
	if inFlight != (job.Spending{Spent: 60_000, ReservedSheetCount: 1, HasReservation: true}) || settled != (job.Spending{ReservedSheetCount: 2, HasReservation: true}) {
		t.Errorf("spending is %+v in flight and %+v after a 429, expected 1 and 2 reserved sheets", inFlight, settled)
	}
}

func TestTotalsFollowJobsThroughTheirStates(t *testing.T) {
	s := openTestStore(t, t.TempDir())
	for _, final := range []job.Job{
		{State: job.Delivered}, {State: job.Delivered}, {State: job.Unclaimed}, {State: job.Ready},
		{State: job.Failed, FailureReason: job.FailureBadSheets}, {State: job.Failed, FailureReason: job.FailureNotImage},
	} {
		j := insertJob(t, s, job.Job{State: job.Ready})
		requireNoError(t, s.AddCost(t.Context(), j.ID, job.FromDollars(0.1)))
		requireNoError(t, changeJob(t, s, j.ID, func(j *job.Job) { j.State, j.FailureReason = final.State, final.FailureReason }))
	}
	requireNoError(t, s.RunTransaction(t.Context(), func(tx *Tx) error {
		_, err := tx.AddEvent(t.Context(), event.NewSettings("Another"))
		return err
	}))
	requireNoError(t, s.AddCost(t.Context(), insertJob(t, s, job.Job{EventID: 2, State: job.Delivered}).ID, 50))
	expected := Totals{JobCount: 6, PackCount: 3, ReadyCount: 1, FailedCount: 1, InvalidPhotoCount: 1, Cost: job.FromDollars(0.6)}
	if actual := requireValue(s.GetEventTotals(t.Context(), 1))(t); actual != expected {
		t.Errorf("actual   %+v\nexpected %+v", actual, expected)
	}
}

func TestFilesRoundTripAndOnlyOwnerCanReadThem(t *testing.T) {
	s := openTestStore(t, filepath.Join(t.TempDir(), "data"))
	image := bytes.Repeat([]byte("raw"), 5000)
	expected := []job.Sheet{
		{Number: 2, Style: "clay", Poses: []job.PoseIndex{0, 1}, IsCut: true, Stickers: []job.Sticker{{Pose: 1, WebP: []byte("webp")}}, Review: job.ReviewFailed},
		{Number: 10, Route: job.Route{Provider: job.OpenAI, Model: "model"}, ReplacesNumber: 2},
	}
	pack := job.Pack{{Pose: 1, Emoji: []string{"👍"}, WebP: []byte("webp")}}
	requireNoError(t, errors.Join(s.SavePhoto(7, []byte("jpeg")), s.SaveSheet(7, expected[1], image), s.SaveSheet(7, expected[0], nil), s.SavePack(7, pack),
		os.WriteFile(s.getJobPath(7, "3.sheet.part"), []byte("left by a crash"), fileMode)))
	if actual := requireValue(s.LoadSheets(7))(t); !reflect.DeepEqual(actual, expected) {
		t.Errorf("sheets are %+v, expected %+v", actual, expected)
	}
	if actual := requireValue(s.LoadSheetImage(7, 10))(t); !bytes.Equal(actual, image) {
		t.Errorf("image has %d bytes, expected the %d that were saved", len(actual), len(image))
	}
	if actual := requireValue(s.LoadPack(7))(t); !reflect.DeepEqual(actual, pack) {
		t.Errorf("pack is %+v, expected %+v", actual, pack)
	}
	requireNoError(t, filepath.WalkDir(s.directory, func(path string, entry fs.DirEntry, err error) error {
		if mode := requireValue(entry.Info())(t).Mode(); mode&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %v", path, mode)
		}
		return err
	}))
}

func TestAlertSurvivesRestartAndIsDeduplicated(t *testing.T) {
	s := openTestStore(t, t.TempDir())
	openOutbox := func() *Outbox { return requireValue(s.OpenOutbox(t.Context(), slog.New(slog.DiscardHandler)))(t) }
	warning := alert.Alert{Kind: alert.DailyQuotaWarning, DeduplicationKey: "today", UsedCount: 700}
	if !openOutbox().Raise(warning) {
		t.Error("a new alert was reported as a duplicate")
	}
	s = reopenTestStore(t, s)
	outbox := openOutbox()
	if actual := requireValue(outbox.WaitForAlert(t.Context()))(t); actual.UsedCount != 700 || outbox.Raise(warning) {
		t.Errorf("after a restart the alert is %+v, or it could be raised again", actual)
	}
	outbox.MarkSent(t.Context())
	if unsent := openOutbox().unsent; len(unsent) != 0 {
		t.Errorf("still unsent: %+v", unsent)
	}
}
