package cli

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sticker-bot/internal/config"
	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
	"sticker-bot/locales"
	"sticker-bot/pipeline"
	"sticker-bot/providers"
	"sticker-bot/providers/router"
	"sticker-bot/quota"
)

const (
	maxPlanGuests  = 100_000
	maxPlanMinutes = 30 * 24 * 60
	maxPlanModels  = 10
	// firstTierOpenAIRate is the images a minute on OpenAI's first tier.
	firstTierOpenAIRate = 20
)

// tierSpendLimits holds the dollars that each of Gemini's tiers allows in ten minutes.
var tierSpendLimits = map[int]float64{1: 10, 2: 50, 3: 200}

// planFlags describes the guests and the limits. A zero field is taken from the settings.
type planFlags struct {
	guestCount, tier, modelCount, requestsPerMinute, requestsPerDay, maxParallel int
	minutes, spendLimit, latencySeconds, sheetPrice, budget                      float64
}

func (p Process) newPlanCommand() *cobra.Command {
	command := &cobra.Command{Use: "plan --guests N --minutes M", Short: "Predict a crowd's waits, requests and cost"}
	var f planFlags
	flags := command.Flags()
	flags.IntVar(&f.guestCount, "guests", 0, "`N` guests, one pack each")
	flags.Float64Var(&f.minutes, "minutes", 0, "they arrive evenly over `M` minutes")
	flags.IntVar(&f.tier, "tier", 0, "Gemini's tier `T`: 1, 2 or 3 allow $10, $50 or $200 in ten minutes (default 1, if no limit is known)")
	flags.Float64Var(&f.spendLimit, "spend", 0, "`DOLLARS` allowed in ten minutes, instead of --tier")
	flags.IntVar(&f.modelCount, "models", 0, "`N` models (default: those in GEMINI_IMAGE_MODEL or OPENAI_IMAGE_MODEL)")
	flags.IntVar(&f.requestsPerMinute, "rpm", 0, "`N` requests a minute for each model (default GEMINI_RPM or OPENAI_RPM)")
	flags.IntVar(&f.requestsPerDay, "rpd", 0, "`N` requests a day (default IMAGE_RPD_LIMIT)")
	flags.IntVar(&f.maxParallel, "parallel", 0, "`N` requests at once (default AI_MAX_PARALLEL_IMAGES)")
	flags.Float64Var(&f.latencySeconds, "call", router.DefaultLatency.Seconds(), "`SECONDS` that one sheet takes")
	flags.Float64Var(&f.sheetPrice, "price", 0, "`DOLLARS` that one sheet costs (default: the first model's list price)")
	flags.Float64Var(&f.budget, "budget", 0, "the event's budget in `DOLLARS` (default EVENT_BUDGET_USD)")
	command.RunE = func(*cobra.Command, []string) error {
		if err := f.validate(); err != nil {
			return err
		}
		return p.runWithConfig(config.RequireNoKeys, func(cfg config.Config) error {
			record := event.Event{Settings: event.NewSettings(cfg.EventVariables.ResolveName())}
			if err := event.ApplyVariables(&record, nil, cfg.EventVariables); err != nil {
				return err
			}
			p.printPlan(f.fillDefaults(cfg, record.Settings), cfg, record.Settings)
			return nil
		})
	}
	return command
}

func (f planFlags) validate() error {
	isInRange := func(value, minValue, maxValue float64) bool { return value >= minValue && value <= maxValue } // false for NaN
	switch {
	case !isInRange(float64(f.guestCount), 1, maxPlanGuests):
		return usageError(fmt.Sprintf("--guests must be from 1 to %d", maxPlanGuests))
	case !isInRange(f.minutes, math.SmallestNonzeroFloat64, maxPlanMinutes):
		return usageError(fmt.Sprintf("--minutes must be above 0, and at most %d", maxPlanMinutes))
	case f.tier != 0 && tierSpendLimits[f.tier] == 0:
		return usageError("--tier must be 1, 2 or 3")
	case !isInRange(float64(f.modelCount), 0, maxPlanModels):
		return usageError(fmt.Sprintf("--models must be from 1 to %d", maxPlanModels))
	case !isInRange(f.latencySeconds, 0.1, 600):
		return usageError("--call must be from 0.1 to 600 seconds")
	case min(f.requestsPerMinute, f.requestsPerDay, f.maxParallel) < 0 ||
		!isInRange(f.spendLimit, 0, 1e6) || !isInRange(f.budget, 0, 1e6) || !isInRange(f.sheetPrice, 0, 100):
		return usageError("limits and prices must be positive numbers")
	default:
		return nil
	}
}

func (f planFlags) fillDefaults(cfg config.Config, settings event.Settings) planFlags {
	primary, routes := cfg.ListAccounts()[0], cfg.ListRoutes()
	maxSheetPrice := job.FromDollars(f.sheetPrice)
	for _, route := range routes {
		maxSheetPrice = max(maxSheetPrice, providers.EstimateSheetPrice(route.Route))
	}
	f.budget = cmp.Or(f.budget, settings.ResolveBudget(maxSheetPrice).Dollars())
	f.sheetPrice = cmp.Or(f.sheetPrice, providers.EstimateSheetPrice(routes[0].Route).Dollars())
	f.modelCount = cmp.Or(f.modelCount, len(primary.Models))
	f.requestsPerMinute = cmp.Or(f.requestsPerMinute, primary.RequestsPerMinute)
	f.spendLimit = cmp.Or(f.spendLimit, tierSpendLimits[f.tier])
	if f.maxParallel == 0 {
		slotCount := cfg.WorkerSlots * max(cfg.SheetsPerPack, 1)
		f.maxParallel = min(cmp.Or(cfg.MaxParallelImages, slotCount), cmp.Or(slotCount, cfg.MaxParallelImages))
	}
	hasLimit := f.requestsPerMinute > 0 || f.spendLimit > 0
	if primary.Provider == job.Gemini {
		f.requestsPerDay = cmp.Or(f.requestsPerDay, cfg.DailyImageLimit)
		if !hasLimit {
			f.spendLimit = tierSpendLimits[1]
		}
	} else if !hasLimit {
		f.requestsPerMinute = firstTierOpenAIRate
	}
	return f
}

func (f planFlags) buildScenario(cfg config.Config) router.Scenario {
	scenario := router.Scenario{
		GuestCount: f.guestCount, ArrivalPeriod: time.Duration(f.minutes * float64(time.Minute)), Layout: job.Layout(cfg.SheetsPerPack),
		RouteCount: f.modelCount, RequestsPerMinute: f.requestsPerMinute, IsRateConfigured: cfg.ListAccounts()[0].RequestsPerMinute > 0,
		MaxParallelRequests: f.maxParallel, Latency: time.Duration(f.latencySeconds * float64(time.Second)),
	}
	if f.spendLimit > 0 {
		scenario.RequestsPerSpendWindow = int(min(max(f.spendLimit/f.sheetPrice, 1), math.MaxInt32))
	}
	return scenario
}

func (f planFlags) describeAssumptions() string {
	var limits []string
	if f.requestsPerMinute > 0 {
		limits = append(limits, fmt.Sprintf("%d requests a minute for each of %d models", f.requestsPerMinute, f.modelCount))
		if f.modelCount == 1 {
			limits[0] = fmt.Sprintf("%d requests a minute", f.requestsPerMinute)
		}
	}
	if f.spendLimit > 0 {
		limits = append(limits, fmt.Sprintf("$%g in ten minutes", f.spendLimit))
	}
	concurrency := "automatic concurrency"
	if f.maxParallel > 0 {
		concurrency = fmt.Sprintf("%d requests at once", f.maxParallel)
	}
	return fmt.Sprintf("%s; %s; %g s and $%.3f a sheet; no fallback", strings.Join(limits, " and "), concurrency, f.latencySeconds, f.sheetPrice)
}

func (p Process) printPlan(f planFlags, cfg config.Config, settings event.Settings) {
	printRow := func(name, format string, args ...any) {
		fmt.Fprintf(p.Stdout, "%-13s%s\n", name, fmt.Sprintf(format, args...))
	}
	formatWait := func(wait time.Duration) string {
		return locales.English.FormatCompactDuration(wait + pipeline.FinishDuration)
	}
	scenario := f.buildScenario(cfg)
	result := scenario.SimulateLoad()

	printRow("Crowd", "%d guests in %g min", f.guestCount, f.minutes)
	printRow("Assuming", "%s", f.describeAssumptions())
	printRow("Median wait", "%s", formatWait(result.MedianWait))
	printRow("Worst wait", "%s", formatWait(result.MaxWait))
	requests := fmt.Sprintf("%d (%.2f a pack)", result.RequestCount, float64(result.RequestCount)/float64(f.guestCount))
	if f.requestsPerDay > 0 {
		requests += fmt.Sprintf(", %d%% of the day's %d", result.RequestCount*100/f.requestsPerDay, f.requestsPerDay)
	}
	printRow("Requests", "%s", requests)
	printRow("Cost", "%s", job.FromDollars(f.sheetPrice*float64(result.RequestCount)))
	reviewedPrice := f.sheetPrice + providers.ReviewPriceEstimate.Dollars()
	printRow("Budget", "%s; with reviews this crowd needs %.0f%% of it", job.FromDollars(f.budget), 100*reviewedPrice*float64(result.RequestCount)/f.budget)
	printRow("Day resets", "%s here (midnight Pacific)", quota.NextReset(time.Now()).Format("15:04 MST"))

	scenario.MaxParallelRequests = 0
	switch auto := scenario.SimulateLoad(); {
	case f.maxParallel == 0:
		printRow("Concurrency", "AI_MAX_PARALLEL_IMAGES=auto, as it is now: up to %d requests at once", result.PeakParallelCount)
	case auto.MedianWait < result.MedianWait*10/11 || auto.MaxWait < result.MaxWait*10/11:
		printRow("Set", "AI_MAX_PARALLEL_IMAGES=auto, without WORKER_SLOTS: median wait %s, worst %s, %d requests",
			formatWait(auto.MedianWait), formatWait(auto.MaxWait), auto.RequestCount)
	default:
		printRow("Concurrency", "%d requests at once are enough", f.maxParallel)
	}

	switch {
	case f.requestsPerDay > 0 && f.guestCount > f.requestsPerDay:
		printRow("Warning", "the day runs out: %d packs or more wait for the reset, on top of these waits; add a fallback or raise the tier", f.guestCount-f.requestsPerDay)
	case f.requestsPerDay > 0 && result.RequestCount > f.requestsPerDay:
		printRow("Warning", "the day runs out, and the last packs wait for the reset; with SHEETS_PER_PACK=1 it lasts")
	}
	if coveredCount := int(f.budget / reviewedPrice); coveredCount < min(f.guestCount, settings.MaxPacks) {
		printRow("Warning", "the budget covers at most %d packs; raise EVENT_BUDGET_USD", coveredCount)
	}
	if f.guestCount > settings.MaxPacks {
		printRow("Warning", "EVENT_MAX_PACKS=%d turns %d guests away", settings.MaxPacks, f.guestCount-settings.MaxPacks)
	}
}
