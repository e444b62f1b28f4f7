package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"sticker-bot/internal/job"
)

// copyFormat1Directory returns a copy of testdata/format1 on which statements have run.
func copyFormat1Directory(t testing.TB, statements string) string {
	t.Helper()
	directory := t.TempDir()
	requireNoError(t, os.CopyFS(directory, os.DirFS("testdata/format1")))
	db := requireValue(openDatabase(filepath.Join(directory, databaseFileName), ""))(t)
	_, err := db.ExecContext(t.Context(), statements)
	requireNoError(t, errors.Join(err, db.Close()))
	return directory
}

func TestMigrationGivesBoothJobNoProviderAddedAfterIt(t *testing.T) {
	for changedAt, expected := range map[int64]job.ProviderSet{0: job.NewProviderSet(job.Gemini, job.OpenAI), 1 << 32: job.NewProviderSet(job.Gemini)} {
		s := openTestStore(t, copyFormat1Directory(t, fmt.Sprintf("UPDATE settings SET value = '0b7a0ab34183 %d' WHERE name = 'notice'", changedAt)))
		if j := requireValue(s.GetJobByClaimCode(t.Context(), "TNCNSM7A"))(t); j.AllowedProviders != expected {
			t.Errorf("with a notice changed at %d, AllowedProviders is %v, expected %v", changedAt, j.AllowedProviders.ListProviders(), expected.ListProviders())
		}
	}
}

func TestMigrationKeepsJobsOfEventNameWithInvisibleCharacter(t *testing.T) {
	s := openTestStore(t, copyFormat1Directory(t, "UPDATE jobs SET event = 'Par\u200ety' WHERE event = 'Autumn Fair'"))
	e := requireValue(s.GetActiveEvent(t.Context()))(t)
	if totals := requireValue(s.GetEventTotals(t.Context(), e.ID))(t); totals.JobCount != 4 {
		t.Errorf("event %q has %d jobs, expected 4", e.Name, totals.JobCount)
	}
}

func TestMigrationKeepsPendingDeletionAndItsSet(t *testing.T) {
	s := openTestStore(t, copyFormat1Directory(t, "UPDATE jobs SET removal = 'asked', guest = 0, origin = '' WHERE slug = 'sprv3ky4depvxseq'"))
	row := requireValue(s.GetTelegramJobBySetNamePrefix(t.Context(), "sprv3ky4depvxseq"))(t)
	if j := requireValue(s.GetJob(t.Context(), row.JobID))(t); j.Deletion != job.DeletionPending || row.SetState != SetCreated {
		t.Errorf("Deletion is %q and SetState %q, expected a pending deletion of a created set", j.Deletion, row.SetState)
	}
}

// BenchmarkOpen100000Jobs times the start that migrates from format 1, and a later one.
func BenchmarkOpen100000Jobs(b *testing.B) {
	const addJobs = `CREATE TEMP TABLE copies AS
		WITH RECURSIVE numbers (number) AS (SELECT 1000 UNION ALL SELECT number + 1 FROM numbers WHERE number < 100999)
		SELECT jobs.*, number FROM numbers, jobs WHERE slug = 'sprv3ky4depvxseq';
		UPDATE copies SET id = number, guest = number, guest_key = number, origin = number, slug = 's' || number;
		ALTER TABLE copies DROP COLUMN number;
		INSERT INTO jobs SELECT * FROM copies;
		INSERT INTO guests SELECT guest, 'en', '"Winter Party" "PARTY7" false', '4eed57048adb', '4eed57048adb', 1, '', '', 0, 0 FROM copies`
	var laterStartDuration time.Duration
	for b.Loop() {
		b.StopTimer()
		directory := copyFormat1Directory(b, addJobs)
		b.StartTimer()
		requireNoError(b, openTestStore(b, directory).Close())
		b.StopTimer()
		startedAt := time.Now()
		openTestStore(b, directory)
		laterStartDuration = time.Since(startedAt)
		b.StartTimer()
	}
	b.ReportMetric(laterStartDuration.Seconds(), "s/later-start")
}
