package cli

import "testing"

func TestPlanPrintsWaitsCostAndWarnings(t *testing.T) {
	runInEnvironment(t, func(_ *testing.T, e *environment) {
		e = e.withVariables("TELEGRAM_BOT_TOKEN=", "GEMINI_API_KEY=")
		e.assertRun("plan --guests 80 --minutes 120 --price 0.06", 0,
			"Median wait  27 s", "160 (2.00 a pack), 16% of the day's 1000", "Cost         $9.60", "Budget       $", "midnight Pacific")
		e.assertRun("plan --guests 1500 --minutes 10 --rpm 150", 0, "AI_MAX_PARALLEL_IMAGES=auto", "the day runs out", "EVENT_MAX_PACKS")
		e.assertRun("plan --guests 400 --minutes 5 --rpm 150 --parallel 9", 0, "Set          AI_MAX_PARALLEL_IMAGES=auto", "median wait 27 s")
		e.assertRun("plan --guests 40 --minutes 0.5 --rpm 20 --call 10 --models 1", 0, "Worst wait   1 min")
		e.assertRun("plan --guests 38 --minutes 0.5 --rpm 22 --call 10", 0, "for each of 2 models", "Worst wait   12 s")
		e.withVariables("EVENT_BUDGET_USD=6").assertRun("plan --guests 200 --minutes 60 --price 0.06", 0, "Budget       $6.00", "raise EVENT_BUDGET_USD")
		e.assertNoImageRequest()
	})
}

func TestPlanRejectsInvalidFlags(t *testing.T) {
	runInEnvironment(t, func(_ *testing.T, e *environment) {
		for flags, expected := range map[string]string{
			"--minutes 5":                        "--guests",
			"--guests 5":                         "--minutes",
			"--guests 5 --minutes NaN":           "--minutes",
			"--guests 5 --minutes 5 --tier 4":    "--tier",
			"--guests 5 --minutes 5 --models 99": "--models",
			"--guests 5 --minutes 5 --call 0":    "--call",
			"--guests 5 --minutes 5 --budget -1": "positive",
		} {
			e.assertRun("plan "+flags, 2, expected)
		}
	})
}
