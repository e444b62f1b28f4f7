package e2e

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sticker-bot/internal/event"
	"sticker-bot/internal/fake"
	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
)

// getPercentile sorts durations and returns the one at percent, by the nearest-rank method.
func getPercentile(durations []time.Duration, percent int) time.Duration {
	slices.Sort(durations)
	return durations[(len(durations)*percent+99)/100-1]
}

// measureMedian returns the median of five results of measure.
func measureMedian(measure func() time.Duration) time.Duration {
	durations := make([]time.Duration, 5)
	for i := range durations {
		durations[i] = measure()
	}
	return getPercentile(durations, 50)
}

// measureReply returns the time from the admin's command to the next message of that kind.
func (e *environment) measureReply(command string, kind fake.MessageKind) time.Duration {
	sentAt := time.Now()
	e.admin.SendText(command)
	return e.waitForMessage(e.admin, func(m fake.Message) bool { return m.Kind == kind && m.SentAt.After(sentAt) }).SentAt.Sub(sentAt)
}

// BenchmarkReplies times a running bot's commands and pages with 100 and with 100,000 finished
// jobs, all within the three hours of the panel's chart. The baseline is /id, which reads no job.
func BenchmarkReplies(b *testing.B) {
	for _, jobCount := range []int{100, 100_000} {
		b.Run(fmt.Sprint("jobs=", jobCount), func(b *testing.B) {
			e := newEnvironment(b, "EVENT_MAX_PACKS=1000000", "WEB_ADDR="+findFreeAddress(b))
			populateStore(b, filepath.Join(e.directory, "data"), jobCount, 3*time.Hour)
			measureCommand := func(command string, kind fake.MessageKind) time.Duration {
				return measureMedian(func() time.Duration {
					time.Sleep(2100 * time.Millisecond) // Telegram's rate limit for one chat
					return e.measureReply(command, kind)
				})
			}
			bot := e.startBot()
			baseline := measureCommand("/id", fake.KindText)
			printResult := func(name string, duration time.Duration) {
				fmt.Printf("%7d jobs  %-18s %7.1f ms  %6.1f x /id\n", jobCount, name, duration.Seconds()*1e3, float64(duration)/float64(baseline))
			}
			printResult("/id", baseline)
			printResult("start-up", measureMedian(func() time.Duration {
				time.Sleep(time.Second)
				bot.kill()
				bot = e.startBot()
				return e.measureReply("/id", fake.KindText)
			}))
			for command := range strings.SplitSeq("/start,/help,/status,/pause,/resume,/retry,/economy,/booth,/delete,/report,"+
				"/event,/set color teal,/find 50,/find Annabel,/staff,/wall,/gallery", ",") {
				printResult(command, measureCommand(command, fake.KindText))
			}
			printResult("/report's CSV", measureCommand("/report", fake.KindDocument))
			printResult("/qr", measureCommand("/qr", fake.KindDocument))
			for _, path := range []string{"/", "/metrics", "/healthz"} {
				printResult("GET "+path, measureMedian(func() time.Duration {
					startedAt := time.Now()
					_, err := e.fetchPanelPage(path)
					requireNoError(b, err)
					return time.Since(startedAt)
				}))
			}
		})
	}
}

// BenchmarkCommands times whole processes. The baseline is --version.
func BenchmarkCommands(b *testing.B) {
	e := newEnvironment(b)
	e.writeFile("me.jpg", newSelfie(1))
	e.writeFile("small.png", paintSheet(2, 700))
	e.writeFile("large.png", paintSheet(4, 4096))
	sheet := paintSheet(3, 2048)
	e.writeFile("sheet.png", sheet)
	e.gemini.SetPainter(func([]byte, fake.Canvas) []byte { return sheet })
	var baseline time.Duration
	for _, commandLine := range []string{
		"--version", "check", "plan --guests 80 --minutes 60", "plan --guests 100000 --minutes 600 --tier 3",
		"cut small.png -o DIR", "cut sheet.png -o DIR", "cut large.png -o DIR", "pack me.jpg -o DIR",
	} {
		duration := measureMedian(func() time.Duration {
			startedAt := time.Now()
			e.assertRun(e.newProcess(strings.Fields(strings.Replace(commandLine, "DIR", b.TempDir(), 1))...), 0)
			return time.Since(startedAt)
		})
		if baseline == 0 {
			baseline = duration
		}
		fmt.Printf("%-45s %7.0f ms  %6.1f x --version\n", commandLine, duration.Seconds()*1e3, float64(duration)/float64(baseline))
	}
}

// paintSheet returns a transparent PNG of size by size pixels, with rowCount rows and as many columns.
func paintSheet(rowCount, size int) []byte {
	return fake.PaintSheet(newSelfie(5), fake.Canvas{RowCount: rowCount, ColumnCount: rowCount, Size: size})
}

// populateStore adds jobCount delivered jobs, spread over the last period. It copies one real row
// in SQL, because each of the store's own transactions would wait for the disk.
func populateStore(b *testing.B, directory string, jobCount int, period time.Duration) {
	s, err := store.Open(b.Context(), directory, event.DefaultName)
	requireNoError(b, err)
	activeEvent, err := s.GetActiveEvent(b.Context())
	requireNoError(b, err)
	acceptedAt := time.Now().Add(-period)
	requireNoError(b, s.RunTransaction(b.Context(), func(tx *store.Tx) error {
		_, err := tx.AddJob(b.Context(), job.Job{
			EventID: activeEvent.ID, State: job.Delivered, SourceChannel: job.ChannelTelegram, Channel: job.ChannelTelegram, StickerCount: 16,
			AcceptedAt: acceptedAt, PackedAt: acceptedAt.Add(time.Minute), FinishedAt: acceptedAt.Add(time.Minute),
		})
		return err
	}))
	requireNoError(b, s.Close())

	database, err := sql.Open("sqlite", filepath.Join(directory, "bot.db"))
	requireNoError(b, err)
	defer database.Close()
	_, err = database.Exec(fmt.Sprintf(`CREATE TEMP TABLE copies AS
			WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < %d) SELECT jobs.* FROM jobs, n;
		UPDATE copies SET id = rowid + 1, guest_id = rowid, allowance_key = rowid,
			accepted_at = accepted_at + rowid * %[2]d, packed_at = packed_at + rowid * %[2]d, finished_at = finished_at + rowid * %[2]d;
		INSERT INTO jobs SELECT * FROM copies;
		UPDATE job_usage SET request_count = 1;
		INSERT INTO requests (job_id, provider, day, started_at, is_in_flight, error_kind, status_code)
			SELECT id, 'gemini', '', accepted_at, 0, iif(id %% 10, '', 'minute_limit'), iif(id %% 10, 200, 429) FROM jobs`,
		jobCount, period.Milliseconds()/int64(jobCount)))
	requireNoError(b, err)
}
